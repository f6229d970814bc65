"""These tests apply the outlier rule to constructed residuals, with no fit and no search."""

import numpy as np
import pytest
from scipy import stats

from askfit.dataset import Dataset
from askfit.fit.outliers import ROBUST, SINGLE_OUTLIER, Residuals, spikes

ROWS = 40
X = np.arange(ROWS) * np.pi / 10
NOISE = np.random.default_rng(0).standard_normal(ROWS)


def residuals_of(y, left_out=(), x=X, sigma=None):
    """Return the residuals from the least-squares line through the rows that are not left out."""
    kept = ~np.isin(np.arange(len(y)), left_out)
    jacobian = np.column_stack([np.ones(len(y)), x])
    curve = jacobian @ np.linalg.lstsq(jacobian[kept], y[kept])[0]
    data = Dataset.of(x, y, sigma)
    order = data.lines - 1
    return Residuals.of(data, kept[order], curve[order], jacobian[order])


def rows_in(mask):
    return np.flatnonzero(mask).tolist()


def shifted(y, shifts):
    """Return a copy of y with each shift added to its row."""
    y = y.copy()
    y[list(shifts)] += list(shifts.values())
    return y


def with_studentized_residual(y, row, t):
    """Move one row to t standard errors of prediction from the line through the others."""
    x, others = np.delete(X, row), np.delete(y, row)
    line = stats.linregress(x, others)
    stderr = line.stderr * np.sqrt(x.var() * (len(x) + 1) + (X[row] - x.mean()) ** 2)
    return shifted(y, {row: line.intercept + line.slope * X[row] + t * stderr - y[row]})


@pytest.mark.parametrize(("rule", "nats"), [(SINGLE_OUTLIER, 4.6), (ROBUST, 3.7)])
@pytest.mark.parametrize("row", [0, 17])
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_row_is_an_outlier_just_over_the_threshold_and_not_just_under_it(rule, nats, row, sign):
    # The threshold is the Student's t that is as rare as a normal z with z**2/2 = log(rows) + nats.
    z = np.sqrt(2 * (np.log(ROWS) + nats))
    threshold = sign * stats.t(ROWS - 3).isf(stats.norm.sf(z))
    for factor, expected in [(1.01, [row]), (0.99, [])]:
        y = with_studentized_residual(NOISE, row, factor * threshold)
        assert rows_in(residuals_of(y, [row]).outliers(rule)) == expected


def test_only_a_row_that_was_left_out_can_be_an_outlier():
    y = shifted(NOISE, {17: 30})
    assert rows_in(residuals_of(y, [5, 17]).outliers(SINGLE_OUTLIER)) == [17]
    assert rows_in(residuals_of(y).outliers(SINGLE_OUTLIER)) == []


def test_a_distant_row_is_a_suspect_and_plain_noise_has_none():
    assert rows_in(residuals_of(shifted(NOISE, {17: 8})).distant(2)) == [17]
    assert not np.any(residuals_of(NOISE).suspects(2))


def test_a_row_that_pulls_the_line_to_itself_is_a_suspect_by_its_leverage():
    residuals = residuals_of(NOISE, x=shifted(X, {ROWS - 1: 200}))
    assert (rows_in(residuals.distant(2)), rows_in(residuals.influential(2))) == ([], [ROWS - 1])


@pytest.mark.parametrize("rule", [SINGLE_OUTLIER, ROBUST])
def test_three_neighbours_on_one_side_are_a_peak_and_three_scattered_rows_are_outliers(rule):
    for rows, expected in [([16, 17, 18], []), ([5, 17, 30], [5, 17, 30])]:
        y = shifted(NOISE, dict.fromkeys(rows, 12))
        assert rows_in(residuals_of(y, rows).outliers(rule)) == expected


def test_a_shoulder_on_the_same_side_protects_a_row_from_the_lone_rule_only():
    def outliers(shoulder, rule):
        y = shifted(NOISE, {17: 15, 18: shoulder - NOISE[18]})
        return rows_in(residuals_of(y, [17]).outliers(rule))

    assert outliers(3, SINGLE_OUTLIER) == []
    assert outliers(-3, SINGLE_OUTLIER) == outliers(3, ROBUST) == [17]


def test_one_stray_replicate_is_an_outlier():
    y = shifted(NOISE, {17: 12})
    residuals = residuals_of(y, [17], x=np.repeat(X[:10], 4))
    assert residuals.data.lines[residuals.outliers(SINGLE_OUTLIER)].tolist() == [18]


def test_too_few_rows_have_no_outlier():
    y = shifted(NOISE, {2: 1e4})
    assert rows_in(residuals_of(y[:6], [2], x=X[:6]).outliers(SINGLE_OUTLIER)) == [2]
    assert rows_in(residuals_of(y[:5], [2], x=X[:5]).outliers(SINGLE_OUTLIER)) == []


def test_a_row_within_its_sigma_is_no_outlier_however_closely_the_others_agree():
    y = shifted(0.01 * NOISE, {17: 1})
    assert rows_in(residuals_of(y, [17]).outliers(SINGLE_OUTLIER)) == [17]
    assert rows_in(residuals_of(y, [17], sigma=np.ones(ROWS)).outliers(SINGLE_OUTLIER)) == []


def test_smooth_residuals_are_systematic_and_noise_is_not():
    assert residuals_of(X**2 + 0.1 * NOISE).are_systematic()
    assert not residuals_of(X + NOISE).are_systematic()
    points = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    noise = np.random.default_rng(1).standard_normal(200)
    assert residuals_of(points.prod(axis=1), x=points).are_systematic()
    assert not residuals_of(noise, x=points).are_systematic()


def test_where_the_formula_is_wrong_only_a_spike_is_an_outlier():
    y, last = X**2 / 10, ROWS - 1
    steep_end = residuals_of(shifted(y, {last: 12}), [last], sigma=np.full(ROWS, 1e-3))
    assert rows_in(residuals_of(shifted(y, {17: 30}), [17]).outliers(ROBUST, True)) == [17]
    assert rows_in(steep_end.outliers(ROBUST)) == [last]
    assert rows_in(steep_end.outliers(ROBUST, unless_systematic=True)) == []
    assert rows_in(steep_end.outliers(SINGLE_OUTLIER)) == []


def test_a_spike_sticks_out_from_both_neighbours_and_a_step_does_not():
    y = shifted(X + 0.1 * NOISE, {10: 5, 25: -9})
    assert (rows_in(spikes(y, 5)), rows_in(spikes(y, 1))) == ([10, 25], [25])
    assert rows_in(spikes(X + 20 * (X > 5), 5)) == []


@pytest.mark.parametrize(
    ("rows", "lone", "robust"), [(6, 1, 1), (14, 1, 4), (15, 2, 4), (59, 2, 17), (1000, 50, 300)]
)
def test_the_number_of_rows_that_may_be_excluded_grows_with_the_table(rows, lone, robust):
    assert (SINGLE_OUTLIER.max_excluded(rows), ROBUST.max_excluded(rows)) == (lone, robust)
