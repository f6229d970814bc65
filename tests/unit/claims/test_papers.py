"""Runs made to come out as a paper says, and the other way round, through the real summaries."""

import numpy as np
import pandas as pd
import pytest

from askfit.claims.quosr import quosr_claims
from askfit.claims.rule import COLUMNS, judged
from askfit.claims.srne import srne_claims
from askfit.quosr.tables import summarise_quosr
from askfit.srne.equations import UNSEEN
from askfit.srne.history import summarise_history
from askfit.srne.tables import summarise_srne
from support.configs import load_config


def quosr_table(settings):
    """With the guard, asking gains 0.3. Without it, asking loses."""
    scores = {"uniform": 0.4, "normal": 0.4, "origin": 0.35, "query": 0.7, "query_as_printed": 0.2}
    scores |= dict.fromkeys(settings.ablations, 0.4)
    scores |= {f"{arm}_as_printed": 0.3 for arm in settings.ablations}
    rows = [
        {"arm": arm, "regressor": regressor, "protocol": protocol, "points": points, "case": case}
        | dict.fromkeys(["solved", "r2", "isclose", "skeleton_match"], score - behind + case / 100)
        for arm, score in scores.items()
        for regressor, protocol in [("symbolicgpt", "paper"), ("nesymres", "beam")]
        for points, behind in {3: 0.15, 15: 0.01 if arm == "query" else 0.14, 30: 0}.items()
        for case in range(2)
    ]
    cases = pd.DataFrame(rows).assign(test_set="generated", seed=0, seen=True, distinct_x=1)
    variance = pd.DataFrame(
        {"arm": arm, "step": step} | dict.fromkeys(["value", "low", "high"], sign / (1 + step))
        for arm, sign in {"query": 1, "query_as_printed": -1}.items()
        for step in range(10)
    )
    tables = {"quosr_summary": summarise_quosr(cases), "quosr_variance": variance}
    return judged(quosr_claims(tables, settings, "made up"))


def test_each_of_quosrs_claims_is_read_with_the_guard_and_without(paper):
    table = quosr_table(paper.quosr).set_index("claim")
    guarded, printed = (table.filter(like=f"{w} the guard", axis=0) for w in ("with", "without"))
    assert len(guarded) == len(printed) == (len(table) - 1) / 2
    # On one row the paper's own method loses.
    odd = "Table 2: NeSymReS's share solved, Query minus Origin, "
    assert list(guarded.query("verdict != 'holds'").index) == [odd + "with the guard"]
    assert list(printed.query("verdict != 'does not hold'").index) == [odd + "without the guard"]
    gain = table.loc["Introduction: relative gain in mean R² over Uniform, with the guard"]
    assert (gain["claimed"], gain["measured"]) == ("0.11", pytest.approx(0.3 / 0.405))
    assert table["verdict"].iloc[0] == "holds"


def srne_table(settings, loss):
    """`srne` ends with this loss on every metric. Its founders and its rivals have 30."""
    last = settings.evolve.generations
    arms = [("srne", "greedy", last), ("ce_only", "greedy", last), ("best_founder", "greedy", None)]
    arms += [(arm, "greedy", None) for arm in ("symbolicgpt", "nesymres", "symformer")]
    arms += [("symformer", "fitted", None), ("pysr", "search", None)]
    rows = [
        {"arm": arm, "protocol": protocol, "generation": generation, "test_set": test_set}
        | dict.fromkeys(["ce", "ted", "mse", "nmse", "one_minus_r2"], loss if arm == "srne" else 30)
        for arm, protocol, generation in arms
        for test_set in ["evolution", "held_out", "benchmark"]
    ]
    cases = pd.DataFrame(rows).assign(seed=0, case=0, target=UNSEEN[0], valid=1, exact=1)
    curve = pd.DataFrame({"generation": np.arange(last + 1), "pareto": not loss})
    course = np.where(curve["generation"] < 100, 30, loss)
    curve = curve.assign(ce=course, validation_ce=course, mse=course, invalid=float(loss > 0))
    times = {"arm": ["srne", "pysr"], "testing_seconds": [1 + loss, 1e4], "cases": 125}
    times |= dict.fromkeys(["pretraining_seconds", "evolution_seconds", "break_even"], 1e4 * loss)
    tables = {
        "srne_summary": summarise_srne(cases),
        "srne_history": summarise_history({"srne": [curve]}),
        "srne_fronts": pd.DataFrame([dict.fromkeys(["ce", "mse", "nmse"], loss)]),
        "srne_times": pd.DataFrame(times),
    }
    return judged(srne_claims(tables, settings, "made up"))


def test_srnes_claims_hold_if_evolution_ends_perfect_and_none_does_if_it_harms(paper):
    perfect, harmed = srne_table(paper.srne, 0), srne_table(paper.srne, 50)
    assert list(perfect.columns) == COLUMNS and perfect["claim"].is_unique
    before_evolving = ["Figure 3: CE at generation 0", "Figure 4: MSE at generation 21"]
    assert list(perfect.query("verdict != 'holds'")["claim"]) == before_evolving
    assert set(harmed["verdict"]) == {"does not hold"}


def test_a_small_networks_times_are_inconclusive():
    table = srne_table(load_config("paper", {"srne.model.width": 64}).srne, 0)
    timed = table["claim"].str.contains("seconds|faster|break even")
    assert list(table.loc[timed, "verdict"]) == ["inconclusive"] * 4
    assert table["scale"].str.contains(r"width 64 and 8 blocks \(paper 512").all()
