"""Test the wrapper around Operon."""

import numpy as np
import pytest

from askfit.expr.program import evaluate
from askfit.studies.benchmark import operon
from askfit.studies.benchmark.settings import OperonBudget
from askfit.studies.common.data.exchange import read_formula

BUDGET = OperonBudget(evaluations=5000, population=100, optimizer_iterations=5, max_length=12)
X = np.linspace(-3, 3, 30)


def case_of(y):
    return {"case": 0, "seed": 1, "x": X[:, None].tolist(), "y": y.tolist(), "noise_sd": 0.0}


@pytest.mark.parametrize("y", [np.log(np.abs(X - 0.5)) + X**2, 1e-8 * X, 0 * X + 3, 0 * X])
def test_the_text_computes_what_operon_predicts(y):
    model = operon.fit(case_of(y), BUDGET)
    for tree in (member["tree"] for member in model.pareto_front_):
        ours = evaluate(read_formula(operon.formula_text(model, tree)), X[:, None])
        theirs = model.evaluate_model(tree, X[:, None])
        np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(y).max())


def test_a_search_is_reproducible():
    first, second = operon.search_all([case_of(X * np.sin(X))] * 2, BUDGET)
    assert first | {"cpu_seconds": 0} == second | {"cpu_seconds": 0}
