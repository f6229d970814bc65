import pytest

from askfit.studies.srne.figures import plot_fronts, plot_numeric_loss
from tables.pages import PUBLISHED


@pytest.mark.parametrize(("error", "only_infinite"), [(float("inf"), True), (2.0, False)])
def test_an_axis_with_no_finite_error_shows_no_scale(error, only_infinite):
    tables = PUBLISHED.tables("srne")
    fronts = tables["srne_fronts"].assign(mse=float("inf"))
    fronts.loc[fronts.index[-1], "mse"] = error
    labels = plot_fronts(fronts, tables["srne_summary"]).axes[0].get_yticklabels()
    assert ([label.get_text() for label in labels] == ["infinite"]) == only_infinite


def test_an_extreme_error_does_not_flatten_the_fronts():
    tables = PUBLISHED.tables("srne")
    fronts = tables["srne_fronts"].assign(mse=20.0)
    fronts.loc[fronts.index[-1], "mse"] = 1e16
    axes = plot_fronts(fronts, tables["srne_summary"]).axes[0]
    assert axes.get_ylim()[1] < 100 and "or more" in axes.texts[0].get_text()


def test_an_extreme_interval_does_not_flatten_the_numeric_loss():
    history = PUBLISHED.tables("srne")["srne_history"].assign(value=20.0, low=19.0, high=1e16)
    assert plot_numeric_loss(history).axes[0].get_ylim()[1] < 100
