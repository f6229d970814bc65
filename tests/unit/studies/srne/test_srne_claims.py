"""These tests judge made-up runs, which come out as the paper says or the other way round."""

import numpy as np
import pandas as pd
import pytest

from askfit.studies.common.claims import COLUMNS, claims_table
from askfit.studies.srne.claims import srne_claims
from askfit.studies.srne.corpus import UNSEEN
from askfit.studies.srne.tables import summarise_history, summarise_srne, tabulate_fronts
from support.configs import load_config

OTHERS_LOSS = 0.5  # This is the loss of the initial networks, the control and the baselines.
BASELINES = "The three neural baselines have a mean TED of 6 to 16 on the unseen equations."
WAIT = "In every trial, all networks write valid equations at once within 21 generations."


def judged(settings, loss, pareto=True, extras=True):
    """Judge a run in which `srne_pareto` reaches this loss on every metric by generation 100."""
    last = settings.evolve.generations
    arms = [("srne_pareto", "greedy", last), ("founder", "greedy", None), ("pysr", "search", None)]
    arms += [(arm, "greedy", None) for arm in ("symbolicgpt", "nesymres", "symformer")]
    arms += [("symformer", "fitted", None)] + [("ce_pareto_control", "greedy", last)] * extras
    metrics = ["ce", "ted", "mse", "nmse", "one_minus_r2"]
    rows = [
        {"arm": arm, "protocol": protocol, "generation": generation, "test_set": test_set}
        | dict.fromkeys(metrics, loss if arm == "srne_pareto" else OTHERS_LOSS)
        for arm, protocol, generation in arms
        for test_set in ["evolution", "held_out", "novel", "benchmark"]
    ]
    cases = pd.DataFrame(rows).assign(seed=0, case=0, target=UNSEEN[0], valid=1, exact=1)
    curve = pd.DataFrame({"generation": np.arange(last + 1), "pareto": pareto})
    course = np.where(curve["generation"] < 100, OTHERS_LOSS, loss)
    curve = curve.assign(ce=course, validation_ce=course, mse=course, invalid=float(loss > 0))
    curves = {"srne_pareto": [curve]} | {"srne": [curve.assign(pareto=not loss)]}
    front = pd.DataFrame([dict.fromkeys(metrics, loss)])
    tests = pd.DataFrame({"family": ["table1", "table2"], "effect": np.sign(loss - OTHERS_LOSS)})
    tables = {
        "srne_summary": summarise_srne(cases),
        "srne_history": summarise_history(curves if extras else {"srne_pareto": [curve]}),
        "srne_fronts": front.assign(test_front=True, arm="srne_pareto", generation=last),
        "srne_tests": tests.assign(arm="srne_pareto", protocol="greedy", p_bonferroni=1e-9),
        "srne_times": pd.DataFrame({"arm": ["srne_pareto"], "break_even": 1e4 * loss}),
    }
    table = claims_table(srne_claims(tables, settings, "made up"))
    assert list(table.columns) == COLUMNS and table["claim"].is_unique
    return table.set_index("claim")


@pytest.mark.parametrize(("loss", "verdict"), [(0, "holds"), (0.9, "does not hold")])
def test_every_claim_that_can_be_tested_can_hold_and_can_fail(paper, loss, verdict):
    verdicts = judged(paper.srne, loss)["verdict"]
    assert verdicts.pop(BASELINES) == "not tested"
    assert list(verdicts) == [verdict] * 15


@pytest.mark.parametrize("loss", [0, 0.9])
def test_nothing_that_rests_on_evolution_is_judged_if_pareto_selection_never_ran(paper, loss):
    table = judged(paper.srne, loss, pareto=False).drop([BASELINES, WAIT])
    assert set(table["verdict"]) == {"inconclusive"}
    assert set(table["reason"]) == {"Pareto selection ran in only 0% of the generations."}


def test_a_small_networks_times_are_not_tested():
    table = judged(load_config("paper", {"srne.model.width": 64}).srne, 0)
    assert list(table.filter(like="less time", axis=0)["verdict"]) == ["not tested"]
    assert table.drop(BASELINES)["scale"].str.contains("width 64 and depth 8").all()


def test_two_claims_wait_for_the_extras(paper):
    table = judged(paper.srne, 0, extras=False)
    waiting = table[table["reason"].str.contains("srne_extras")]
    assert list(waiting["source"]) == ["Figure 2", "Conclusion"]
    assert set(waiting["verdict"]) == {"not tested"}


def test_trials_of_different_lengths_have_different_fronts():
    losses = dict.fromkeys(["ce", "mse", "ted", "nmse"], (3, 2, 1))
    networks = pd.DataFrame({"generation": [10, 10, 99]} | losses)
    fronts = tabulate_fronts(networks.assign(arm="srne_pareto", role="front"))
    assert list(fronts["meta_front"]) == list(fronts["test_front"]) == [False, True, True]
