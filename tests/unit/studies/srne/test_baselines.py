"""These tests cover the neural baselines, and the count of benchmarks in their corpus."""

from dataclasses import replace

import numpy as np
import pytest

from askfit.nets.equations.decoding import greedy
from askfit.nets.layers import as_points
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.regressors import new_symbolicgpt, train_regressor
from askfit.studies.srne.baselines import evaluate_baseline, tabulate_overlap
from askfit.studies.srne.symformer import (
    VOCABULARY,
    decode_equations,
    split_constants,
    train_symformer,
)
from support.configs import load_config
from support.networks import CPU

TINY = load_config("tiny", {"baselines.symformer.model": {"width": 16, "encoder_width": 16}})
TRAINING = TINY.quosr.pretrain.model_copy(update={"epochs": 20, "learning_rate": 0.005})


def lines(slopes, form="C*x1+C"):
    x = np.random.default_rng(0).uniform(-3, 3, (len(slopes), 30, 1))
    constants = np.stack([slopes, np.full(len(slopes), -1.5)], axis=1)
    return Corpus.of([form] * len(x), [form] * len(x), x, constants)


LINES = lines(np.linspace(0.2, 0.9, 256))
CASES = Corpus.of(["", ""], ["0.5*x1-1", "0.7*x1-2"], LINES.x[:2], x_score=2 * LINES.x[:2])


@pytest.fixture(scope="module")
def symformer():
    return train_symformer(LINES, LINES, TINY.baselines.symformer.model, TRAINING, Run(0, CPU))[0]


def test_a_constant_is_an_exponent_and_a_mantissa():
    tokens, mantissas = split_constants(np.array([0.17, -1.7, 0.017, 0]))
    assert VOCABULARY.decode(tokens) == "e0 e1 e-1 e-10"
    assert mantissas == pytest.approx([0.17, -0.17, 0.17, 0])


@pytest.mark.parametrize("slope", [0.3, 0.8])
def test_symformer_reads_constants_from_the_data(symformer, slope):
    case = lines([slope])
    ((_, constants),) = decode_equations(symformer, as_points(case.x, case.y)[0], 1, greedy)
    assert constants[0] == pytest.approx(slope, abs=0.12)
    assert constants[1] == pytest.approx(-1.5, abs=0.3)


def test_fitting_makes_symformer_exact_and_the_truth_changes_nothing(symformer):
    table = evaluate_baseline(symformer, CASES, 3, (8, 5), 0)
    assert table["exact"].tolist() == [False, False, True, True]
    assert table["ted"].tolist()[2:] == [0, 0]
    relabelled = evaluate_baseline(symformer, replace(CASES, form=CASES.form[::-1]), 3, (8, 5), 0)
    assert relabelled["predicted"].tolist() == table["predicted"].tolist()


def test_without_fitting_every_constant_of_a_skeleton_is_one():
    network = new_symbolicgpt(TINY.quosr.model, Run(0, CPU))
    train_regressor(network, LINES, LINES, TRAINING, Run(0, CPU))
    table = evaluate_baseline(network, CASES, 3, (3, 2), 0)
    assert table["predicted"].tolist()[:2] == ["1*x1+1"] * 2
    assert table["exact"].tolist() == [False, False, True, True]


def test_overlap_counts_equal_functions_and_skeletons_that_could_be():
    forms = ["x1*(x1*x1+x1+1)", "C*x1**3+C*x1**2+C*x1", "C*x1+C"]
    corpus = Corpus.of(forms, forms, LINES.x[:3], np.full((3, 3), 0.5))
    table = tabulate_overlap({"mine": [corpus, corpus]}, 3)
    assert table["equal"].tolist() == [2, 0, 0, 0, 0]
    assert table["skeleton_fits"].tolist() == [4, 0, 0, 0, 0]
