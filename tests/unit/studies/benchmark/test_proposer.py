import numpy as np
import pytest
import torch

from askfit.errors import AskfitError
from askfit.nets.training import Run
from askfit.search.univariate.forms import form_key, read_form
from askfit.search.univariate.proposer import WEIGHTS, Proposer, load_proposer, table_features
from askfit.studies.benchmark.corpus import Draws
from askfit.studies.benchmark.training import train_proposer
from askfit.studies.benchmark.weights import MAX_BYTES, export_weights
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.corpus import held_out_rows

X = np.linspace(0.5, 3, 25)


def test_a_saved_proposer_scores_as_its_network_did(tiny, tmp_path):
    draws = Draws(tiny.engine.corpus, tiny.quosr.corpus, 0)
    corpus, cpu = Corpus.concatenate(list(draws.rows(0))), torch.device("cpu")
    matcher, _ = train_proposer(corpus, draws.counts(), tiny.engine.proposer, Run(0, cpu))
    matcher.save(tmp_path / "proposer.safetensors", {})
    loaded = Proposer.load(tmp_path / "proposer.safetensors")
    with torch.no_grad():
        table = matcher.table(torch.from_numpy(table_features(X, np.sin(X))))
        logits = matcher.embed(torch.arange(len(loaded.keys))) @ table
    expected = (logits + torch.from_numpy(loaded.log_shares)).log_softmax(dim=0)
    np.testing.assert_allclose(loaded.log_chances(X, np.sin(X)), expected, atol=2e-3)
    assert dict(zip(loaded.keys, loaded.counts, strict=True)) == draws.counts()


def test_features_ignore_units_and_order():
    y = np.exp(-X) * np.sin(9 * X) + 0.3
    np.testing.assert_allclose(
        table_features(1e9 * X[::-1], 1e-7 * y[::-1]), table_features(X, y), atol=1e-4
    )


def test_the_shipped_network_names_the_true_form_more_often_than_the_prior(paper):
    proposer, cases = load_proposer(), held_out_rows(paper.quosr.corpus, 0, "unit", 60)
    places = {key: place for place, key in enumerate(proposer.keys)}
    truths = np.array([places.get(form_key(read_form(text)), -1) for text in cases.target])
    tables = zip(cases.x[..., 0], cases.y, strict=True)
    guesses = [proposer.log_chances(x, y).argmax() for x, y in tables]
    assert np.mean(truths == guesses) > np.mean(truths == proposer.counts.argmax()) + 0.25


def test_the_shipped_weights_are_within_the_limit():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) <= MAX_BYTES


def test_weights_past_the_limit_replace_nothing(tmp_path):
    (tmp_path / "large").write_bytes(bytes(MAX_BYTES + 1))
    (tmp_path / "shipped").write_text("old")
    with pytest.raises(AskfitError, match="may hold 10"):
        export_weights({tmp_path / "shipped": tmp_path / "large"})
    assert (tmp_path / "shipped").read_text() == "old"
