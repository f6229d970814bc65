"""Runs made to come out as a paper says, and the other way round, through the real summaries."""

import numpy as np
import pandas as pd
import pytest

from askfit.studies.common.claims import claims_table
from askfit.studies.quosr.claims import quosr_claims
from askfit.studies.quosr.tables import summarise_quosr
from support.configs import load_config


def quosr_table(settings, moved=0.5):
    """With the guard, asking gains 0.3. Without it, asking loses."""
    scores = {"uniform": 0.4, "normal": 0.4, "origin": 0.35, "query": 0.7, "query_unguarded": 0.2}
    scores |= dict.fromkeys(settings.ablations, 0.6)
    scores |= {f"{arm}_unguarded": 0.3 for arm in settings.ablations}
    rows = [
        {"arm": arm, "regressor": regressor, "protocol": protocol, "points": points, "case": case}
        | dict.fromkeys(["solved", "r2", "isclose", "skeleton_match"], score - behind + case / 100)
        for arm, score in scores.items()
        for regressor, protocol in [("symbolicgpt", "paper"), ("nesymres", "beam")]
        for points, behind in {3: 0.15, 15: 0.03 if arm == "query" else 0.14, 30: 0}.items()
        for case in range(2)
    ]
    cases = pd.DataFrame(rows).assign(test_set="generated", seed=0, seen=True, distinct_x=1)
    variance = pd.DataFrame(
        {"arm": arm, "metric": metric, "step": step}
        | dict.fromkeys(["value", "low", "high"], sign / (1 + step) - sign)
        for arm, sign in {"query": 1, "query_unguarded": -1}.items()
        for step in range(10)
        for metric in ["change", "later_change"]
    )
    listening = pd.DataFrame({"arm": ["query", "query_unguarded"], "metric": "moved"})
    variance = pd.concat([variance, listening.assign(value=moved, low=moved, high=moved)])
    tables = {"quosr_summary": summarise_quosr(cases), "quosr_variance": variance}
    return claims_table(quosr_claims(tables, settings, "made up"))


def test_each_of_quosrs_claims_is_read_with_the_guard_and_without(paper):
    table = quosr_table(paper.quosr).set_index("claim")
    guarded, unguarded = (table.filter(like=f"{w} the guard", axis=0) for w in ("with", "without"))
    assert len(guarded) == len(unguarded) == (len(table) - 11) / 2  # the rest are of the baselines
    other_cases = table.index.str.match("Table 2: ")
    assert set(table.loc[other_cases, "verdict"]) == {"inconclusive"}
    guarded, unguarded = (rows.query("verdict != 'inconclusive'") for rows in (guarded, unguarded))
    assert len(guarded) == len(unguarded) == 31
    assert set(guarded["verdict"]) == {"holds"}
    held = ["Figure 3: gain in mean R² after step 4, without the guard"]
    assert list(unguarded.query("verdict == 'holds'").index) == held
    gain = table.loc["Introduction: relative gain in mean R² over Uniform, with the guard"]
    assert (gain["claimed"], gain["measured"]) == ("0.11", pytest.approx(0.3 / 0.405))
    assert table["verdict"]["Figure 2: mean R², Uniform minus Origin"] == "holds"


@pytest.mark.parametrize("moved", [0.05, np.nan])
def test_no_claim_about_queries_is_judged_unless_they_depend_on_the_answers(paper, moved):
    table = quosr_table(paper.quosr, moved)
    about_queries = table["claim"].str.contains("the guard")
    assert set(table.loc[about_queries, "verdict"]) == {"inconclusive"}
    assert "holds" in set(table.loc[~about_queries, "verdict"])


def test_what_any_design_would_pass_is_not_judged(paper):
    table = quosr_table(paper.quosr)
    idle = table["claim"].str.match("Table 1: (share solved|mean R²) with |Figure 3: .* up to step")
    assert list(table.loc[idle, "verdict"]) == ["inconclusive"] * 26


def test_an_ablations_difference_needs_a_second_seed():
    table = quosr_table(load_config("paper", {"quosr.ablation_seeds": 1}).quosr)
    differences = table["claim"].str.contains("Query minus the same")
    assert list(table.loc[differences, "verdict"]) == ["inconclusive"] * 28
