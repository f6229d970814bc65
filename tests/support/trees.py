"""Hypothesis strategies that generate random expression trees."""

from hypothesis import strategies as st

from askfit.expr.operators import OPERATORS
from askfit.expr.tree import C, apply, number, variable

numbers = st.sampled_from([-1.5, -1, 0.5, 2, 3, 4]).map(number)
any_leaf = st.one_of(st.sampled_from([variable(0), variable(1), C]), numbers)


def trees(leaves=any_leaf, operators=None):
    """Return a strategy for trees with these leaves and operators, by default all operators."""
    operators = operators or [name for name, operator in OPERATORS.items() if operator.arity]

    def grow(children):
        return st.one_of(
            st.builds(apply, st.just(name), *[children] * OPERATORS[name].arity)
            for name in operators
        )

    return st.recursive(leaves, grow, max_leaves=8)
