"""`askfit.load_network` opens each kind of checkpoint, and gives what its study would get."""

import numpy as np
import pytest
import sympy
import torch

import askfit
from askfit.errors import AskfitError
from askfit.expr.program import evaluate
from askfit.nets.equations.decoding import write_texts
from askfit.nets.layers import as_points
from askfit.nets.queries.policies import PointerNet, PolicyNet
from askfit.search.univariate.proposer import WEIGHTS
from askfit.studies import trained as module
from askfit.studies.srne.corpus import read_prefix
from support.configs import ROOT
from support.networks import equations, trained

RELEASED = ROOT / "tests/support/release_1/files"
X = np.linspace(-2.9, 3, 12)


def test_srne_writes_the_equations_that_its_study_scores(tmp_path):
    trained().save(path := tmp_path / "srne.safetensors", {"seed": 4})
    network, cases = askfit.load_network(path), equations("held_out", 8)
    trees = list(map(read_prefix, write_texts(trained(), as_points(cases.x, cases.y))))
    assert network.settings == {"seed": 4} and len(set(filter(None, trees))) > 1
    for tree, x, y in zip(trees, cases.x, cases.y, strict=True):
        formula = network.formula(x, y)
        assert (formula is None) == (tree is None)
        if tree:
            (expected,) = evaluate(tree, np.array([[0.7]]))
            assert float(formula.subs("x", 0.7)) == pytest.approx(expected)


def test_a_tower_of_powers_does_not_hang(tmp_path, monkeypatch):
    trained().save(path := tmp_path / "srne.safetensors", {})
    monkeypatch.setattr(module, "write_texts", lambda *_, **__: ["add x pow 4 pow 4 pow 4 4"])
    assert askfit.load_network(path).formula(X, X) == sympy.Symbol("x") + sympy.oo


@pytest.mark.parametrize("name", ["equation", "set_transformer", "symformer", "curve"])
def test_a_released_checkpoint_opens_without_using_the_callers_random_numbers(name):
    state = torch.get_rng_state()
    network = askfit.load_network(RELEASED / f"{name}.safetensors")
    assert isinstance(network.formula(X, X**2), sympy.Expr | None)
    assert torch.equal(state, torch.get_rng_state())


def test_a_population_needs_a_member():
    path = RELEASED / "population.safetensors"
    with pytest.raises(ValueError, match="`member` should be from 0 to"):
        askfit.load_network(path)
    first, second = (askfit.load_network(path, member).module for member in (0, 1))
    assert first.members == second.members == 1


def test_the_proposer_finds_a_formula():
    formula = askfit.load_network(WEIGHTS / "proposer.safetensors").formula(X, 3 * np.exp(X / 2))
    assert float(formula.subs(*formula.free_symbols, 4)) == pytest.approx(3 * np.exp(2))


@pytest.mark.parametrize("kind", [PolicyNet, PointerNet])
def test_a_policy_suggests_the_points_that_it_measures_in_its_study(kind, tmp_path):
    torch.manual_seed(0)
    policy = PolicyNet(8, 3.0) if kind is PolicyNet else PointerNet(8)
    for parameter in policy.parameters():
        torch.nn.init.normal_(parameter)
    policy.save(path := tmp_path / "policy.safetensors", {})
    (expected,) = policy.design(lambda x: np.sin(x[..., 0]), 1, 7, 3.0, 0)
    network, x = askfit.load_network(path), np.empty((0, 1))
    for _ in range(7):
        x = np.concatenate([x, network.suggest(x, np.sin(x[:, 0]), total=7)])
    np.testing.assert_allclose(x, expected, atol=1e-5)


def test_the_policy_for_several_variables_suggests_what_askfit_suggest_does():
    network, x = askfit.load_network(WEIGHTS / "error_policy.safetensors"), np.empty((0, 3))
    for _ in range(3):
        x = np.concatenate([x, network.suggest(x, np.exp(x).sum(axis=1), 3)])
    expected = askfit.suggest(x[:6], np.exp(x[:6]).sum(axis=1), [(-3, 3)] * 3, 3, strategy="quosr")
    np.testing.assert_allclose(x[6:], expected, atol=1e-9)


def test_quosr_suggests_a_step_that_depends_on_the_seed_and_the_responses():
    network = askfit.load_network(RELEASED / "query.safetensors")
    first = network.suggest(X, X)
    assert first.shape == (network.module.per_step, 1)
    assert np.array_equal(first, network.suggest(X, X))
    assert not np.array_equal(first, network.suggest(X, X, seed=1))
    assert not np.array_equal(first, network.suggest(X, -X))


def test_bad_input_is_refused():
    query, net = (askfit.load_network(RELEASED / f"{n}.safetensors") for n in ("query", "equation"))
    for call, message in [
        (lambda: query.suggest(10 * X, X), "measures x between -3 and 3"),
        (lambda: query.suggest(X, X, n=0), "n should be"),
        (lambda: net.formula(X, X[1:]), "x should have shape"),
        (lambda: net.formula(X, X * np.nan), "needs 4 points"),
        (lambda: askfit.load_network(ROOT / "README.md"), "is not a checkpoint"),
        (lambda: query.suggest(X, X, seed=None), "seed should be"),
        (lambda: askfit.load_network("none.safetensors"), "Cannot read"),
    ]:
        with pytest.raises(AskfitError, match=message):
            call()
