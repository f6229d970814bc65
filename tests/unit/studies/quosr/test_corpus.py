"""These tests cover generating the QUOSR corpus and measuring it under a design."""

import json
from dataclasses import asdict

import numpy as np
import pytest

from askfit.expr.parser import parse
from askfit.nets.tokens import CHARACTERS, PREFIX, SYMBOLS
from askfit.studies.common.data.corpus import Corpus, write_dataset
from askfit.studies.common.data.designs import fixed_design
from askfit.studies.common.data.exchange import external_rows
from askfit.studies.quosr.corpus import _to_skeleton, held_out_rows, measure, training_rows


@pytest.fixture(scope="module")
def cases(paper):
    return held_out_rows(paper.quosr.corpus, 0, "generated", 200)


def all_shards(settings, shards):
    settings = settings.model_copy(update={"shards": shards})
    return Corpus.concatenate([c for s in range(shards) for c in training_rows(settings, 0, s)])


def test_the_number_of_shards_does_not_change_the_corpus(tiny):
    np.testing.assert_equal(*(asdict(all_shards(tiny.quosr.corpus, n)) for n in (1, 3)))


def test_splits_share_no_function(tiny):
    splits = [held_out_rows(tiny.quosr.corpus, 0, name, 24) for name in ("validation", "generated")]
    first_constants = np.concatenate(
        [c.constants[:, 0] for c in [*splits, all_shards(tiny.quosr.corpus, 1)]]
    )
    assert len(set(first_constants)) == len(first_constants)


def test_test_rows_are_bounded_and_scored_outside_the_measured_range(cases):
    assert np.abs(cases.y).max() <= 1000
    assert np.abs(cases.x).max() <= 3 <= np.abs(cases.x_score).min()
    assert -5 <= cases.x_score.min() < -4.9 and 4.9 < cases.x_score.max() <= 5


def test_a_straight_line_is_the_commonest_skeleton(cases):
    skeletons, counts = np.unique(cases.target, return_counts=True)
    assert skeletons[counts.argmax()] == "C*x1+C"


@pytest.mark.parametrize("notation", [CHARACTERS, SYMBOLS, PREFIX])
def test_every_skeleton_survives_its_tokens(cases, notation):
    for skeleton in cases.target:
        tokens = notation.vocabulary.encode(notation.write(skeleton))
        assert notation.read(notation.vocabulary.decode(tokens)) == parse(skeleton)


def test_every_design_gets_the_same_functions_even_at_a_pole(paper, tmp_path):
    rows = [{"EQ": "2/x1", "Skeleton": "C/x1", "XT": xt, "YT": [0]} for xt in ([4, 5], [3, 4, 5])]
    (tmp_path / "t").write_text("\n".join(map(json.dumps, rows)))
    write_dataset(tmp_path / "d", [external_rows(tmp_path / "t")], {})
    (normal,) = measure([tmp_path / "d"], fixed_design("normal"), paper.quosr.corpus, 0)
    (at_pole,) = measure([tmp_path / "d"], lambda *_: np.zeros((2, 30, 1)), paper.quosr.corpus, 0)
    np.testing.assert_allclose(normal.y, 2 / normal.x[..., 0])
    assert at_pole.y.shape == (2, 30) and np.isinf(at_pole.y).all()


@pytest.mark.parametrize("exponent", [6, 9, 12, 64, 216])
def test_every_high_exponent_becomes_one_that_has_a_token(exponent):
    skeleton = _to_skeleton(f"x1**{exponent}", np.random.default_rng(0))
    assert skeleton in [f"x1**{power}+C" for power in range(2, 7)]
