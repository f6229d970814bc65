"""Runs made to come out as a paper says, and the other way round, through the real summaries."""

import numpy as np
import pandas as pd
import pytest

from askfit.studies.common.claims import COLUMNS, claims_table
from askfit.studies.quosr.claims import quosr_claims
from askfit.studies.quosr.tables import summarise_quosr
from askfit.studies.srne.claims import POSITIVE_CONTROL, srne_claims
from askfit.studies.srne.corpus import UNSEEN
from askfit.studies.srne.tables import summarise_history, summarise_srne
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


def srne_table(settings, loss, pareto=True, control_gain=(-0.5, -1, -0.1), others=30):
    """`srne_pareto` ends with this loss on every metric. Its founders and rivals have `others`."""
    last = settings.evolve.generations
    arms = [(arm, "greedy", last) for arm in ("srne_pareto", "ce_pareto_control")]
    arms += [("founder", "greedy", None)]
    arms += [(arm, "greedy", None) for arm in ("symbolicgpt", "nesymres", "symformer")]
    arms += [("symformer", "fitted", None), ("pysr", "search", None)]
    rows = [
        {"arm": arm, "protocol": protocol, "generation": generation, "test_set": test_set}
        | dict.fromkeys(
            ["ce", "ted", "mse", "nmse", "one_minus_r2"], loss if arm == "srne_pareto" else others
        )
        for arm, protocol, generation in arms
        for test_set in ["evolution", "held_out", "novel", "benchmark"]
    ]
    cases = pd.DataFrame(rows).assign(seed=0, case=0, target=UNSEEN[0], valid=1, exact=1)
    curve = pd.DataFrame({"generation": np.arange(last + 1), "pareto": pareto})
    course = np.where(curve["generation"] < 100, 30, loss)
    curve = curve.assign(ce=course, validation_ce=course, mse=course, invalid=float(loss > 0))
    times = {"arm": ["srne_pareto", "pysr"], "testing_seconds": [1 + loss, 3e4], "cases": 125}
    times |= dict.fromkeys(["pretraining_seconds", "evolution_seconds", "break_even"], 1e4 * loss)
    front = dict.fromkeys(["ce", "mse", "nmse", "ted", "test_ce"], loss)
    tables = {
        "srne_summary": summarise_srne(cases),
        "srne_history": summarise_history(
            {"srne_pareto": [curve], "srne": [curve.assign(pareto=pareto and (course < 50))]}
        ),
        "srne_fronts": pd.DataFrame([front]).assign(test_front=True, arm="srne_pareto"),
        "srne_tests": pd.DataFrame(
            {"test_set": ["unseen", "benchmark"], "family": ["table1", "table2"]}
        ).assign(protocol="greedy", effect=np.sign(loss - 30), p_bonferroni=1e-9),
        "srne_times": pd.DataFrame(times),
    }
    if control_gain:
        row = dict(zip(["value", "low", "high"], control_gain, strict=True))
        row |= {"arm": POSITIVE_CONTROL, "versus": f"{POSITIVE_CONTROL}_founder"}
        control = pd.DataFrame([row]).assign(test_set="held_out", metric="ted")
        tables["srne_summary"] = pd.concat([tables["srne_summary"], control])
    return claims_table(srne_claims(tables, settings, "made up"))


def test_srnes_claims_hold_if_evolution_ends_perfect_and_not_if_it_harms(paper):
    perfect, harmed = srne_table(paper.srne, 0), srne_table(paper.srne, 50)
    assert list(perfect.columns) == COLUMNS and perfect["claim"].is_unique
    of_rivals = perfect["claim"].str.contains("of (?:SymbolicGPT|Symformer|NeSymReS)")
    assert list(perfect.loc[of_rivals, "verdict"]) == ["inconclusive"] * 12
    perfect, harmed = (
        table[~of_rivals].set_index("claim")["verdict"] for table in (perfect, harmed)
    )
    founders = "Figure 2: share of networks with an invalid equation at generation 0"
    assert list(perfect.index[perfect != "holds"]) == [
        founders,
        "Figure 3: training CE at generation 0",
        "Figure 3: change in training CE",  # it cannot be false
        "Figure 4: training MSE at generation 21",
        "Figure 4: change in training MSE",  # and this hardly
    ]
    assert all("PySR" in claim and "SRNE" not in claim for claim in harmed.index[harmed == "holds"])
    assert list(harmed.index[harmed == "inconclusive"]) == [
        *harmed.index[harmed.index.str.startswith("Figure 2")],  # its switch was seldom on
        "Figure 3: change in training CE",
        "Figure 4: change in training MSE",
    ]


@pytest.mark.parametrize(("loss", "verdict"), [(0, "holds"), (2, "does not hold")])
def test_a_lead_that_no_network_could_reach_is_judged_by_its_sign(paper, loss, verdict):
    table = srne_table(paper.srne, loss, others=1).set_index("claim")
    lead = table.loc["Table 2: mean tree edit distance, SRNE minus PySR"]
    assert (lead["claimed"], lead["verdict"]) == ("< 0", verdict)


@pytest.mark.parametrize("loss", [0, 50])
def test_nothing_that_rests_on_evolution_is_judged_if_pareto_selection_never_ran(paper, loss):
    judged_anyway = srne_table(paper.srne, loss, pareto=False).query("verdict != 'inconclusive'")
    assert judged_anyway["claim"].str.contains("generation 0|of PySR").all()


def test_a_small_networks_times_are_inconclusive():
    table = srne_table(load_config("paper", {"srne.model.width": 64}).srne, 0)
    timed = table["claim"].str.contains("seconds|faster|break even")
    assert list(table.loc[timed, "verdict"]) == ["inconclusive"] * 6
    assert table["scale"].str.contains(r"width 64 and 8 blocks \(paper 512").all()


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [((-0.5, -1, -0.1), "does not hold"), ((-0.5, -1, 0.1), "inconclusive"), ((), "inconclusive")],
)
def test_no_conclusion_is_judged_until_the_positive_control_improves(paper, gain, verdict):
    table = srne_table(paper.srne, 50, control_gain=gain)
    conclusions = table[table["claim"].str.startswith("Conclusion")]
    assert list(conclusions["verdict"]) == [verdict] * 12
