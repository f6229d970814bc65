"""These tests give SRNE's figures the extreme errors that an untrained network can make."""

import pytest

from askfit.studies.srne.figures import plot_fronts, plot_numeric_loss
from tables.pages import PUBLISHED


def populations_with(usual, odd):
    """Draw Figure 5(a) with one odd MSE among the usual ones."""
    fronts = PUBLISHED.table("srne_fronts").assign(mse=usual)
    fronts.loc[fronts["generation"].idxmax(), "mse"] = odd
    return plot_fronts(fronts, PUBLISHED.table("srne_summary"), scale="").axes[0]


@pytest.mark.parametrize(("error", "only_infinite"), [(float("inf"), True), (2.0, False)])
def test_an_axis_with_no_finite_error_shows_no_scale(error, only_infinite):
    labels = populations_with(float("inf"), error).get_yticklabels()
    assert ([label.get_text() for label in labels] == ["infinite"]) == only_infinite


def test_an_extreme_error_does_not_flatten_the_fronts():
    axes = populations_with(20.0, 1e16)
    assert axes.get_ylim()[1] < 100 and "or more" in axes.texts[0].get_text()


def test_an_extreme_first_error_is_neither_clipped_nor_flattens_the_numeric_loss():
    history = PUBLISHED.table("srne_history").assign(value=20.0, low=19.0, high=21.0)
    history.loc[history["generation"] == 0, "high"] = 1e16
    whole, enlarged = plot_numeric_loss(history, scale="").axes
    assert whole.get_ylim()[1] > 1e16 and enlarged.get_ylim()[1] < 100
