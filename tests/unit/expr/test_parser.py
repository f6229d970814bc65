"""The parser reads back what `to_text` writes, and refuses anything that is not a formula."""

import pytest
from hypothesis import given

from askfit.expr.parser import COMMON_FUNCTIONS, CORPUS, FormulaError, parse
from askfit.expr.text import to_text
from askfit.expr.tree import X, apply, number
from support.trees import trees


@given(trees())
def test_text_gives_the_same_tree_back(tree):
    folded = parse(to_text(tree))  # a negated number becomes a negative one
    assert parse(to_text(folded)) == folded
    if not any(node.op == "neg" and node.args[0].op == "num" for node in tree.walk()):
        assert folded == tree


def test_signs_bind_as_in_python():
    square = apply("pow", X, number(2))
    assert parse("x1+-2*x1**2") == apply("add", X, apply("mul", number(-2), square))
    assert parse("-x1**2") == apply("neg", square)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a formula"),
        ("sin(x1", "not a formula"),
        ("zeta(x1)", "calls zeta"),
        ("y+1", "unknown name 'y'"),
        ("sin(x1, 2)", "one argument"),
        ("x1 < 2", "only numbers"),
        ("True", "unknown name 'True'"),
        ("1e999", "too large"),
        ("sin(" * 150 + "x1" + ")" * 150, "nested"),
        ("x1+" * 9000, "longer"),
    ],
    ids=lambda value: value[:20],
)
def test_other_text_is_refused(text, message):
    with pytest.raises(FormulaError, match=message):
        parse(text)


def test_text_is_never_executed(tmp_path):
    with pytest.raises(FormulaError):
        parse(f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "equivalent"),
    [
        ("np.log10(+x1)", "log(x1)/log(10)"),
        ("Max(x1, 2, 3)", "max(max(x1, 2), 3)"),
        ("Heaviside(x1, 1)*heaviside(x1)", "step(x1)*step(x1)"),
    ],
)
def test_common_functions_are_rewritten_in_the_kernels_operators(text, equivalent):
    assert parse(text, CORPUS._replace(functions=COMMON_FUNCTIONS)) == parse(equivalent)


def test_a_step_with_another_value_at_zero_is_refused():
    with pytest.raises(FormulaError, match="1 at zero"):
        parse("Heaviside(x1, 0.5)", CORPUS._replace(functions=COMMON_FUNCTIONS))
