"""Runs made to come out as a paper says, and the other way round, through the real summaries."""

import numpy as np
import pandas as pd
import pytest

from askfit.studies.common.claims import COLUMNS, claims_table
from askfit.studies.srne.claims import POSITIVE_CONTROL, srne_claims
from askfit.studies.srne.corpus import UNSEEN
from askfit.studies.srne.tables import summarise_history, summarise_srne
from support.configs import load_config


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
