"""These tests judge made-up runs, which come out as the paper says or the other way round."""

import numpy as np
import pandas as pd
import pytest

from askfit.studies.common.claims import claims_table
from askfit.studies.quosr.claims import quosr_claims
from askfit.studies.quosr.tables import summarise_quosr
from support.configs import load_config

CASES = 2
NEVER_TESTED = ["one cycle", "NeSymReS", "solves 50.41%"]  # The last needs the paper's test set.


def judged(settings, sign, moved=0.5, ablation_seeds=3):
    """Judge a run in which every effect that the paper claims has this sign."""
    scores = {"uniform": 0.4, "normal": 0.4, "origin": 0.4 - sign / 20, "query": 0.4 + sign * 0.3}
    scores |= dict.fromkeys(settings.ablations, 0.4)
    rows = [
        {"arm": arm, "regressor": regressor, "protocol": protocol}
        | {"points": points, "case": case, "seed": seed}
        | dict.fromkeys(
            ["solved", "r2", "isclose", "skeleton_match"], score - sign * behind + case / 100
        )
        for arm, score in scores.items()
        for regressor, protocol in [("symbolicgpt", "paper"), ("nesymres", "beam")]
        for points, behind in {3: 0.15, 15: 0.03, 30: 0}.items()
        for case in range(CASES)
        for seed in range(ablation_seeds if arm in settings.ablations else settings.seeds)
    ]
    cases = pd.DataFrame(rows).assign(test_set="generated", seen=True, distinct_x=1)
    latent = [("change", 9, -sign), ("later_change", 9, -sign), ("early_minus_late", 4, -sign)]
    latent += [("near_extrema", 0, sign), ("agreement_gain", 0, sign), ("moved", 0, moved)]
    variance = pd.DataFrame(latent, columns=["metric", "step", "value"])
    variance = variance.eval("low = value\nhigh = value")
    tables = {
        "quosr_summary": summarise_quosr(cases),
        "quosr_variance": variance.assign(arm="query", n=CASES * ablation_seeds),
    }
    table = claims_table(quosr_claims(tables, settings, "made up")).set_index("claim")
    is_untested = table.index.str.contains("|".join(NEVER_TESTED))
    assert list(table.loc[is_untested, "verdict"]) == ["not tested"] * len(NEVER_TESTED)
    return table[~is_untested]


@pytest.fixture(scope="module")
def settings():
    return load_config("paper", {"quosr.seeds": 3}).quosr


@pytest.mark.parametrize(("sign", "verdict"), [(1, "holds"), (-1, "does not hold")])
def test_every_claim_that_can_be_tested_can_hold_and_can_fail(settings, sign, verdict):
    table = judged(settings, sign)
    assert list(table["verdict"]) == [verdict] * 13
    gain = table.query("source == 'Introduction'").squeeze()
    assert (gain["claimed"], gain["measured"]) == ("0.11", pytest.approx(sign * 0.3 / 0.405))


@pytest.mark.parametrize("moved", [0.05, np.nan])
def test_no_claim_about_queries_is_judged_unless_they_depend_on_the_responses(settings, moved):
    verdicts = judged(settings, 1, moved)["verdict"]
    assert verdicts.pop(verdicts.filter(like="Fine-tuning on uniform").index.item()) == "holds"
    assert set(verdicts) == {"inconclusive"}


def test_an_ablations_difference_needs_a_second_seed(settings):
    untested = judged(settings, 1, ablation_seeds=1).query("verdict == 'not tested'")
    assert list(untested["source"]) == ["Figure 4", *["Table 1"] * 4]
