"""The oracle for GPUs must agree with the kernel. It is plain torch, so it runs on the CPU too."""

import numpy as np
import pytest
import torch

from askfit.expr.operators import OPERATORS
from askfit.expr.program import Functions
from askfit.expr.tree import C, X, apply
from askfit.nets.queries.oracle import DeviceOracle, as_oracle, differentiable_oracle
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.features import draw_features
from support.networks import CPU


def assert_same_responses(functions, x):
    expected = as_oracle(functions)(x)
    torch.testing.assert_close(DeviceOracle(functions, CPU)(x), expected, equal_nan=True)


@pytest.fixture(scope="module")
def corpus(paper):
    return held_out_rows(paper.quosr.corpus, 0, "oracle", 200)


def test_it_responds_like_the_kernel_on_both_corpora_poles_included(corpus):
    for cases in (corpus, draw_features(20, 30, 3.0, seed=0)):
        x = torch.from_numpy(cases.x).float()
        x[:, 0] = 0
        rows = np.arange(len(cases)).repeat(2)[::-1]
        assert_same_responses(cases.functions[rows], x[rows.copy()])


def test_it_has_every_operator():
    arguments = [apply("mul", C, X), X]
    trees = [apply(name, *arguments[: op.arity]) for name, op in OPERATORS.items() if op.arity]
    x = torch.tensor([-2, -0.5, 0, 0.5, 2, torch.nan]).expand(len(trees), -1)[..., None]
    assert_same_responses(Functions.of(trees, np.full((len(trees), 1), 0.7)), x)


@pytest.mark.parametrize("forms", [["x1", "2.5"], ["x1*x2", "exp(100*x2)"]])
def test_it_takes_bare_leaves_several_variables_and_huge_responses(forms):
    assert_same_responses(Functions.of(forms), torch.tensor([[[1.0, 2.0]], [[3.0, 4.0]]]))


def test_its_gradients_are_the_clipped_slopes(corpus):
    gradients = []
    for oracle in (
        DeviceOracle(corpus.functions, CPU, 10),
        differentiable_oracle(corpus.functions, 10),
    ):
        x = torch.from_numpy(corpus.x).float().requires_grad_()
        oracle(x).sum().backward()
        gradients.append(x.grad)
    assert gradients[1].abs().max() == 10
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
