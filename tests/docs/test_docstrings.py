"""What a reader meets in the code has been explained."""

import ast

from support.configs import ROOT


def test_every_function_and_class_that_another_module_imports_has_a_docstring():
    imports = {
        (node.module, alias.name)
        for path in [*ROOT.glob("src/**/*.py"), *ROOT.glob("workflow/**/*.py")]
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("askfit.")
        for alias in node.names
    }
    bare = [
        f"{module}.{node.name}"
        for module in {module for module, _ in imports}
        for node in ast.parse(source_of(module)).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
        and (module, node.name) in imports
        and not ast.get_docstring(node)
    ]
    assert len(imports) > 300 and not bare


def source_of(module):
    path = ROOT / "src" / module.replace(".", "/")
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
