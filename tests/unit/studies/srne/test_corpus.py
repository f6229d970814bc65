"""These tests cover the generation of SRNE's datasets, and the scoring of equations."""

import numpy as np
import pytest

from askfit.expr.parser import parse
from askfit.studies.srne import corpus
from askfit.studies.srne.corpus import BENCHMARKS, read_prefix, to_prefix
from askfit.studies.srne.scoring import score_equations
from support.networks import SMALL, equations, overlap


@pytest.mark.parametrize("text", ["", "add x", "x x", "sin", "add x <start>", "sin x 2"])
def test_only_one_complete_tree_is_an_equation(text):
    assert read_prefix(text) is None


def test_targets_are_the_equations_that_made_the_data():
    rows = equations("train", 1000)
    assert [to_prefix(parse(form)) for form in rows.form] == rows.target.tolist()
    assert np.abs(rows.y).max() <= 1000
    assert np.mean([len(target.split()) for target in rows.target]) == pytest.approx(3.2, abs=0.2)


@pytest.mark.parametrize("split", ["train", "validation", "evolution", "held_out", "novel"])
def test_no_expression_equivalent_to_a_benchmark_is_generated(split, monkeypatch):
    equivalents = ["sin mul exp x x", "add log pow mul x x 2 x"]
    benchmarks = [*BENCHMARKS, *map(read_prefix, equivalents)]
    draw_equation = corpus.draw_equation

    def often_a_benchmark(rng):
        return (
            benchmarks[rng.integers(len(benchmarks))] if rng.random() < 0.5 else draw_equation(rng)
        )

    monkeypatch.setattr(corpus, "draw_equation", often_a_benchmark)
    assert overlap(corpus.generate(SMALL.corpus, 0, split, 50).form, BENCHMARKS) == 0


def test_novel_functions_were_never_learned_from():
    sizes = {"train": SMALL.corpus.train, "validation": SMALL.corpus.validation, "evolution": 500}
    learned = [form for split, size in sizes.items() for form in equations(split, size).form]
    assert overlap(equations("held_out", 200).form, learned) > 0
    assert overlap(corpus.generate(SMALL.corpus, 0, "novel", 200, evolution=500).form, learned) == 0


def test_the_number_of_shards_does_not_change_the_corpus():
    sharded = SMALL.corpus.model_copy(update={"shards": 2})
    x = np.concatenate([corpus.generate(sharded, 0, "train", 9, shard).x for shard in (0, 1)])
    assert np.array_equal(x, equations("train", 9).x)


def test_scores_of_right_wrong_undefined_and_missing_equations():
    texts = ["x1*(x1*x1+x1+1)", "x1**4", "log(x1)", None, "log(x1**4*exp(x1))"]
    trees = [parse(text) if text else None for text in texts]
    table = score_equations(equations("benchmark", 1), trees, 3)
    assert table["valid"].tolist() == [True, True, False, False, True]
    assert table["exact"].tolist() == [True, False, False, False, True]
    assert table["ted"].tolist()[:4] == [0, 8, 9, 5]
    assert np.isinf(table["nmse"]).tolist() == [False, False, True, True, False]
