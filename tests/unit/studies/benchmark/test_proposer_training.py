"""Test that the proposer's checkpoint computes what its torch network did."""

import numpy as np
import torch

from askfit.nets.training import Run
from askfit.search.univariate.proposer import Proposer, table_features
from askfit.studies.benchmark.corpus import Draws
from askfit.studies.benchmark.training import train_proposer
from askfit.studies.common.data.corpus import Corpus

X = np.linspace(0.5, 3, 25)


def test_a_saved_proposer_scores_as_its_network_did(tiny, tmp_path):
    draws = Draws(tiny.engine.corpus, tiny.quosr.corpus, 0)
    corpus, cpu = Corpus.concatenate(list(draws.rows(0))), torch.device("cpu")
    network, _ = train_proposer(corpus, draws.counts(), tiny.engine.proposer, Run(0, cpu))
    network.save(tmp_path / "proposer.safetensors", {})
    loaded = Proposer.load(tmp_path / "proposer.safetensors")
    with torch.no_grad():
        table = network.table(torch.from_numpy(table_features(X, np.sin(X))))
        logits = network.embed(torch.arange(len(loaded.keys))) @ table
    expected = (logits + torch.from_numpy(loaded.log_frequencies)).log_softmax(dim=0)
    np.testing.assert_allclose(loaded.log_chances(X, np.sin(X)), expected, atol=2e-3)
    assert dict(zip(loaded.keys, loaded.counts, strict=True)) == draws.counts()


def test_features_ignore_units_and_order():
    y = np.exp(-X) * np.sin(9 * X) + 0.3
    np.testing.assert_allclose(
        table_features(1e9 * X[::-1], 1e-7 * y[::-1]), table_features(X, y), atol=1e-4
    )
