"""Test that the coverage experiment can detect wrong intervals."""

from askfit.studies.benchmark.coverage import evaluate_intervals


def test_intervals_that_are_too_narrow_lower_the_measured_coverage(monkeypatch):
    assert evaluate_intervals("equal", 14, 0)["covered"].mean() > 0.8
    monkeypatch.setattr("askfit.fit.intervals.profile.t_factor", lambda dof: 0.3)
    assert evaluate_intervals("equal", 14, 0)["covered"].mean() < 0.5
