"""Test that every network in the package does its job, and that exporting respects the size limit.

Each network is compared with copies of itself in which the entries of every tensor are shuffled.
Those have the same architecture and the same distribution of weights, but have learned nothing.
"""

import numpy as np
import pytest
import torch

import askfit
from askfit.arrays import load_arrays, save_arrays
from askfit.errors import AskfitError
from askfit.nets.queries.query_net import QueryNet
from askfit.search.univariate.forms import form_key, read_form
from askfit.search.univariate.proposer import WEIGHTS, load_proposer
from askfit.studies.benchmark.training import MAX_BYTES, export_weights
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.query_training import Contrastive

SHUFFLES = 3


@pytest.fixture(scope="module")
def cases(paper):
    return held_out_rows(paper.quosr.corpus, 0, "unit", 60)


def shuffled_copies(name, folder):
    arrays, header = load_arrays(WEIGHTS / name, "checkpoint")
    description = {key: header[key] for key in ("network", "shape") if key in header}
    for seed in range(SHUFFLES):
        rng, path = np.random.default_rng(seed), folder / f"{seed}-{name}"
        shuffled = {
            key: rng.permutation(array.ravel()).reshape(array.shape)
            for key, array in arrays.items()
            if array.dtype.kind == "f"
        }
        save_arrays(path, "checkpoint", arrays | shuffled, {}, **description)
        yield path


def test_these_tests_cover_every_shipped_file():
    tested = {"proposer.safetensors", "adaptive.safetensors", "policy.safetensors"}
    tested.add("error_policy.safetensors")  # test_online.py compares it with an untrained one.
    assert {path.name for path in WEIGHTS.iterdir()} == tested


def test_the_proposer_that_fit_uses_names_the_true_form(cases, tmp_path):
    keys = load_proposer().keys
    truths = np.array([form_key(read_form(text)) for text in cases.target])

    def accuracy(proposer):
        tables = zip(cases.x[..., 0], cases.y, strict=True)
        return np.mean(truths == [keys[proposer.log_chances(x, y).argmax()] for x, y in tables])

    controls = [
        accuracy(load_proposer(p)) for p in shuffled_copies("proposer.safetensors", tmp_path)
    ]
    controls.append(np.mean(truths == keys[load_proposer().counts.argmax()]))  # The prior alone.
    assert accuracy(load_proposer()) > max(controls) + 0.25


def test_the_policy_that_suggest_uses_locates_a_step(tmp_path):
    def median_distance(model):
        """Return how near the nearest of ten queries comes to a step, in the median over steps."""
        distances = []
        for step in np.random.default_rng(0).uniform(5, 95, 20):
            x = np.array([0.0, 100.0])
            while len(x) < 10:
                y = np.tanh((x - step) / 1.5)
                x = np.append(x, askfit.suggest(x, y, (0, 100), 1, strategy="quosr", model=model))
            distances.append(np.abs(x - step).min())
        return np.median(distances)

    controls = [median_distance(path) for path in shuffled_copies("adaptive.safetensors", tmp_path)]
    controls.append(100 / 9 / 4)  # An even grid comes within a quarter of its spacing.
    assert median_distance(model=None) < min(controls) / 3


@torch.no_grad()
def test_the_papers_query_network_tells_functions_apart(cases, tmp_path):
    def info_nce(path):
        network = QueryNet.load(path, torch.device("cpu"))
        torch.manual_seed(0)
        loss, _ = Contrastive(network, cases).rollout(np.arange(len(cases)))
        return loss.item()

    controls = [info_nce(path) for path in shuffled_copies("policy.safetensors", tmp_path)]
    controls.append(np.log(2 * len(cases) - 1))  # This is the loss of matching at random.
    assert info_nce(WEIGHTS / "policy.safetensors") < min(controls) / 2


def test_the_shipped_weights_are_within_the_limit():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) <= MAX_BYTES


def test_weights_past_the_limit_replace_nothing(tmp_path):
    (tmp_path / "large").write_bytes(bytes(MAX_BYTES + 1))
    (tmp_path / "shipped").write_text("old")
    with pytest.raises(AskfitError, match="may hold 10"):
        export_weights({tmp_path / "shipped": tmp_path / "large"})
    assert (tmp_path / "shipped").read_text() == "old"
