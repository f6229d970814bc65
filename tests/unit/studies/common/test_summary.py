"""These tests cover the bootstrap intervals and the summary table."""

import numpy as np
import pandas as pd
import pytest

from askfit.studies.common.statistics import COLUMNS, difference, estimate, summarise

RNG = np.random.default_rng(0)
NOISE = RNG.standard_normal((1, 400, 1))


def width(result):
    return result.high - result.low


def test_the_interval_of_a_mean_has_the_textbook_width():
    assert width(estimate(NOISE)) == pytest.approx(2 * 1.96 * NOISE.std() / 20, rel=0.1)


def test_the_interval_of_a_median_has_the_textbook_width():
    result = estimate(NOISE, "median")
    assert result.low < np.median(NOISE) == result.value < result.high
    assert width(result) == pytest.approx(2 * 1.96 * 1.253 / 20, rel=0.3)


def test_more_samples_of_the_same_equations_do_not_narrow_it():
    assert estimate(NOISE.repeat(25, axis=2)) == pytest.approx(estimate(NOISE))


def test_seeds_that_disagree_widen_it():
    assert width(estimate(NOISE + np.arange(3)[:, None, None])) > 1


def test_pairing_removes_what_the_equations_share():
    assert difference(NOISE + 0.01, NOISE) == pytest.approx((0.01, 0.01, 0.01))


def test_seeds_are_paired_only_when_the_arms_share_them():
    values = NOISE + np.arange(3)[:, None, None]
    assert difference(values, values, same_seeds=True) == (0, 0, 0)
    assert width(difference(values, values)) > 1


def test_failures_count_in_a_median():
    assert estimate(np.array([0, np.inf, np.inf]).reshape(1, 3, 1), "median") == (np.inf, 0, np.inf)


def cases():
    rows = [
        {"arm": arm, "test_set": "t", "seed": 0, "equation": case, "case": case, "score": score}
        for arm, scores in {"a": [1, 1, 0, 1], "b": [0, 1, 0, 0]}.items()
        for case, score in enumerate(scores)
    ]
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


def test_a_summary_has_each_arm_and_the_paired_difference():
    table = summarise(cases(), {"score": "mean"}, [("a", "b")])
    assert list(table.columns) == COLUMNS
    assert table[["arm", "versus", "value", "n"]].fillna("").to_numpy().tolist() == [
        ["a", "", 0.75, 4],
        ["b", "", 0.25, 4],
        ["a", "b", 0.5, 4],
    ]
    assert table["low"].iloc[-1] == 0  # a is never behind b on the same case


def test_a_missing_score_cannot_leave_the_denominator():
    table = cases().astype({"score": float})
    table.loc[0, "score"] = np.nan
    with pytest.raises(ValueError, match="no score"):
        summarise(table, {"score": "mean"}, [])


def test_arms_that_share_seeds_are_compared_on_those_that_both_have():
    table = pd.concat([cases(), cases().query("arm == 'b'").assign(seed=1, score=1)])
    paired = summarise(table, {"score": "mean"}, [("a", "b")], same_seeds=["a", "b"]).iloc[-1]
    assert (paired["value"], paired["n"]) == (0.5, 4)


def test_arms_are_paired_at_the_same_generation_or_with_an_arm_that_has_none():
    a, b = (cases().query(f"arm == '{arm}'") for arm in "ab")
    arms = [
        a.assign(generation=5),
        a.assign(generation=9),
        b.assign(generation=5),
        b.assign(arm="c"),
    ]
    comparisons = [("a", "b"), ("a", "c"), ("c", "a")]
    table = summarise(pd.concat(arms), {"score": "mean"}, comparisons, ["generation"])
    pairs = table.dropna(subset="versus")[["generation", "versus"]].to_numpy().tolist()
    assert pairs == [[5, "b"], [5, "c"], [9, "c"], [5, "a"], [9, "a"]]
