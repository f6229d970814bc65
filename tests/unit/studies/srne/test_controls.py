"""These tests cover the label leak, the gradient control and the table of wall times."""

import copy
import re

import pandas as pd
import pytest

from askfit.nets.training import Run
from askfit.studies.srne.evolution.trial import scoring_cost, train_gradient_control
from askfit.studies.srne.leaky import demonstrate_leak
from askfit.studies.srne.tables import TrainingTime, tabulate_times
from support.configs import ROOT
from support.networks import CPU, SMALL, equations, trained


def test_the_leak_scores_perfectly_without_data_and_cannot_decode():
    data = equations("train", 1000), equations("validation", 100)
    tests = {"benchmark": equations("benchmark", 1)}
    cases, _ = demonstrate_leak(*data, tests, SMALL.model, SMALL.pretrain, 3, Run(0, CPU))
    scores = cases.groupby("protocol")[["exact", "ce"]].mean()
    assert scores["exact"].to_dict() == {"leaked": 1, "leaked_noise": 1, "greedy": 0}
    assert scores["ce"]["leaked"] < 0.05 and scores["ce"]["greedy"] > 3
    assert cases["regressor"].str.contains("INVALID").all()


def test_only_its_own_script_imports_the_leak():
    files = [*(ROOT / "src").rglob("*.py"), *(ROOT / "workflow").rglob("*.py")]
    importing = re.compile(r"^\s*(from|import) .*\bleaky\b", re.M)
    importers = {f"{p.parent.name}/{p.name}" for p in files if importing.search(p.read_text())}
    assert importers == {"srne/run_leaky.py"}


def test_more_sgd_starts_from_the_best_initial_network_and_spends_a_trials_compute():
    untrained = copy.deepcopy(trained())
    untrained.head.weight.data.zero_()
    networks, cases = [untrained, copy.deepcopy(trained())], equations("evolution", 20)
    data = equations("train", 1000), cases, equations("validation", 100)
    network, curve = train_gradient_control(networks, *data, SMALL.pretrain, 50, 0)
    assert network is networks[1]
    cost = scoring_cost(network, 30, 4.2)
    assert 1 / 3 < cost < 2 / 3
    pairs = curve["step"].max() * SMALL.pretrain.batch_size
    assert pairs == pytest.approx(50 * 2 * 20 * cost, rel=0.07)


def test_the_papers_times_give_its_break_even():
    seconds = {"pysr": 25892.41 / 125, "srne": 3.76 / 125, "pretrained": 1000}
    cases = pd.DataFrame(
        {"arm": arm, "protocol": "any", "test_set": "benchmark", "case": case, "seconds": each}
        for arm, each in seconds.items()
        for case in range(125)
    )
    times = {"srne": TrainingTime(10412.5, 64644.87), "pretrained": TrainingTime(1)}
    table = tabulate_times(cases, times)
    break_even = table.set_index("arm")["break_even"]
    assert break_even["srne"] == 363 and break_even.drop("srne").isna().all()
