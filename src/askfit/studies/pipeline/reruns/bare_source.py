"""A module's source without what cannot change a result, for the digest of a job's code.

Left out are comments, docstrings, formatting, the annotations of functions, log lines, progress
and the wording of errors. So a log line must have no effect but to log.
"""

import ast
import re
import sys
from collections.abc import Iterable

# Modules and packages that only report, check or store. No digest covers them.
# Settings reach a job as values, which its recipe holds.
PLUMBING = re.compile(
    r"askfit\.(errors|files|progress|nets\.gpu_check|[\w.]+\.settings"
    r"|studies\.pipeline\.(config|folders|jobs|reruns|startup))(\.|$)"
)
_REPORTERS = {"log", "logger", "logging", "progress", "warnings"}
_REPORTS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "update"}
_MAKERS_OF_REPORTERS = {"Progress", "logging.getLogger"}


def is_plumbing(module: str) -> bool:
    """Whether this dotted name lies in a module that no digest covers."""
    return bool(PLUMBING.match(module))


def bare_tree(source: bytes) -> ast.Module:
    """The module's syntax, without what cannot change a result."""
    tree = _Stripper().visit(ast.parse(source))
    used = names_used([tree])
    for statement in tree.body:  # a log line may have brought an import with it
        if isinstance(statement, ast.Import | ast.ImportFrom):
            statement.names = [name for name in statement.names if _matters(statement, name, used)]
    tree.body = [statement for statement in tree.body if getattr(statement, "names", True)]
    return tree


def names_used(nodes: Iterable[ast.AST]) -> set[str]:
    """Every plain name that stands anywhere in these nodes."""
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _matters(statement: ast.Import | ast.ImportFrom, name: ast.alias, used: set[str]) -> bool:
    """An unused name of askfit's may still be passed on to another module."""
    if getattr(statement, "level", 0) or name.name == "*":
        return True
    module = getattr(statement, "module", None) or name.name
    harmless = is_plumbing(module) or module.partition(".")[0] in sys.stdlib_module_names
    return not harmless or (name.asname or name.name.partition(".")[0]) in used


def _only_reports(call: ast.expr) -> bool:
    if any(isinstance(part, ast.NamedExpr) for part in ast.walk(call)):
        return False
    match call:
        case ast.Call(ast.Attribute(ast.Name(reporter), verb)):
            return reporter in _REPORTERS and verb in _REPORTS
        case ast.Call(ast.Name("print"), keywords=keywords):
            return all(k.arg != "file" or ast.unparse(k.value) == "sys.stderr" for k in keywords)
    return False


def _sets_up_a_reporter(target: ast.expr, value: ast.expr) -> bool:
    made = isinstance(value, ast.Call) and ast.unparse(value.func) in _MAKERS_OF_REPORTERS
    return made or (isinstance(target, ast.Name) and target.id == "__version__")


class _Stripper(ast.NodeTransformer):
    """A visit that returns None removes its node."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) or _only_reports(node.value) else node

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_If(self, node: ast.If) -> ast.AST | None:
        self.generic_visit(node)
        acts = any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(node.test))
        return node if node.body or node.orelse or acts else None

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        target, value = node.targets[0], node.value
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs = zip(target.elts, value.elts, strict=False)
            for place in reversed([i for i, p in enumerate(pairs) if _sets_up_a_reporter(*p)]):
                del target.elts[place], value.elts[place]
        return None if _sets_up_a_reporter(target, value) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc.args = [
                argument
                for argument in node.exc.args
                if not isinstance(argument, ast.JoinedStr | ast.Constant)
            ]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node
