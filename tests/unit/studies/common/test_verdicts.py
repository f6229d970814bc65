"""These tests cover the rule that gives each claim its verdict."""

from math import inf, nan

import pytest

from askfit.studies.common.claims import (
    NEGATIVE,
    POSITIVE,
    Claim,
    Measured,
    all_of,
    at_least,
    at_most,
    differs_by,
    early_minus_late,
    verdict,
)


@pytest.mark.parametrize(
    ("threshold", "measured", "expected"),
    [
        (at_least(0.5), (0.48, 0.46, 0.50), "holds"),
        (at_least(0.5), (0.48, 0.44, 0.52), "inconclusive"),
        (at_least(0.5), (0.40, 0.36, 0.44), "does not hold"),
        (at_most(10), (10.9, nan, nan), "holds"),
        (at_most(10), (11.1, nan, nan), "does not hold"),
        (at_most(0), (0, 0, 1e-9), "holds"),
        (at_most(0), (inf, inf, inf), "does not hold"),
        (at_most(0), (0.5, 0, inf), "inconclusive"),
        (differs_by(0.1), (0.07, 0.051, 0.09), "holds"),
        (differs_by(0.1), (0.03, 0.01, 0.049), "does not hold"),
        (differs_by(-0.1), (-0.07, -0.09, -0.051), "holds"),
        (differs_by(-0.1), (0.07, 0.051, 0.09), "does not hold"),
        (POSITIVE, (0.01, -0.01, 0.03), "inconclusive"),
        (POSITIVE, (0.02, 0, 0.03), "inconclusive"),
        (NEGATIVE, (0, 0, 0), "does not hold"),
        (NEGATIVE, (-1, -2, nan), "inconclusive"),
        (POSITIVE, (), "not tested"),
    ],
)
def test_the_whole_interval_must_lie_on_one_side_of_the_threshold(threshold, measured, expected):
    claim = Claim("Table 1", "A claim.", "A score", threshold, Measured(*measured))
    assert verdict(claim)[0] == expected
    assert verdict(claim._replace(untested="No weights.")) == ("not tested", "No weights.")
    if measured:
        assert verdict(claim._replace(idle_mechanism="Idle.")) == ("inconclusive", "Idle.")


def test_a_claim_of_several_parts_holds_only_if_they_all_do():
    holds, unclear, fails, missing = (
        Claim("Table 1", "A claim.", "A gain", POSITIVE, Measured(*measured))
        for measured in [(2, 1, 3), (0, -1, 1), (-2, -3, -1), ()]
    )
    assert all_of([holds, holds]) is holds
    assert all_of([holds, missing]) is missing
    assert all_of([holds, missing, unclear]) is unclear
    assert all_of([unclear, fails, holds]) is fails


def test_arithmetic_keeps_the_bounds_in_order():
    first, second = Measured(2, 1, 4), Measured(10, 9, 12)
    assert first.times(-1) == (-2, -4, -1)
    assert first.over(second) == pytest.approx((0.2, 0.1, 0.4))
    assert second.minus(first) == (8, 5, 11)
    assert early_minus_late(first, second, Measured(11, 11, 11)) == (7, 3, 12)
