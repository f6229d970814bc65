"""A module's source without what cannot change a result, for the digest of a job's code.

Only comments, docstrings, formatting, the literal text of messages and askfit's version number are
left out. Everything else counts, since a needless rerun costs less than a stale result.
"""

import ast

_LOGGERS = {"log", "logger", "logging", "warnings"}
_LOG_METHODS = {"debug", "info", "warning", "warn", "error", "exception", "critical"}


def bare_tree(source: bytes) -> ast.Module:
    """Return the module's syntax tree, without docstrings and the text of messages."""
    return _Stripper().visit(ast.parse(source))


def _takes_a_message(call: ast.Call) -> bool:
    match call.func:
        case ast.Attribute(ast.Name(owner), method):
            return owner in _LOGGERS and method in _LOG_METHODS
        case ast.Name("print"):
            files = [ast.unparse(option.value) for option in call.keywords if option.arg == "file"]
            return files in ([], ["sys.stderr"])
    return False


def _without_text(argument: ast.expr) -> ast.expr:
    """An f-string keeps the expressions in its braces, since those can have effects."""
    match argument:
        case ast.Constant(str()):
            return ast.Constant("")
        case ast.JoinedStr(parts):
            computed = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
            return ast.Tuple(computed) if computed else ast.Constant("")
    return argument


class _Stripper(ast.NodeTransformer):
    """A visit that returns None removes its node."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        if isinstance(node.value, ast.Constant):
            return None
        if isinstance(node.value, ast.Call) and _takes_a_message(node.value):
            node.value.args[:1] = map(_without_text, node.value.args[:1])
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call) and ast.unparse(node.exc.func).endswith("Error"):
            node.exc.args[:1] = map(_without_text, node.exc.args[:1])
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        is_version = [ast.unparse(target) for target in node.targets] == ["__version__"]
        return None if is_version and isinstance(node.value, ast.Constant) else node
