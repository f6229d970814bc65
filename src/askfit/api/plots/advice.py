"""Where to measure next."""

from itertools import combinations
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.plots import parts
from askfit.api.plots.parts import FAINT, FIT, draw_curve, draw_points, label_of
from askfit.api.style import save, styled
from askfit.engine.dataset import Dataset
from askfit.engine.suggest.box import Box, Range
from askfit.engine.suggest.committee import Advice

RANGE_COLOUR = "#F4F4F4"
MOST_PAIRS, PANELS_ACROSS = 6, 3


@styled
def plot_advice(data: Dataset, advice: Advice, box: Box, path: Path) -> None:
    """The data and the next points: with the formulas that fit, or for each pair of inputs."""
    draw = _in_one if data.variables == 1 else _in_pairs
    save(draw(data, advice, box.suited_to(data.X)), [path], parts.DPI)


def _in_one(data: Dataset, advice: Advice, box: Box) -> Figure:
    figure = Figure((6.4, 3.8))
    axes, (span,) = figure.subplots(), box.ranges
    _set_scale(axes, "x", span, data, 0)
    axes.axvspan(span.low, span.high, color=RANGE_COLOUR, zorder=0)
    draw_points(axes, data.x, data.y, data, label="Data")
    for place, curve in enumerate(advice.curves):
        label = None if place else "Formulas that fit"
        draw_curve(axes, advice.grid, curve, data.y, color=FAINT, lw=1, label=label)
    for place, (x,) in enumerate(advice.X):
        axes.axvline(x, color=FIT, linestyle="--", label=None if place else "Measure next")
    if advice.outliers:
        parts.mark_outliers(axes, advice.outliers.x, advice.outliers, "Set aside")
    parts.add_legend(axes)
    axes.set_xlabel(label_of(*data.x_columns), parse_math=False)
    axes.set_ylabel(label_of(data.y_column), parse_math=False)
    return figure


def _in_pairs(data: Dataset, advice: Advice, box: Box) -> Figure:
    """With many inputs, each is shown once, beside its neighbour."""
    pairs = list(combinations(range(data.variables), 2))
    if len(pairs) > MOST_PAIRS:
        pairs = [(i, (i + 1) % data.variables) for i in range(0, data.variables, 2)]
    across = min(len(pairs), PANELS_ACROSS)
    down = -(-len(pairs) // across)
    figure = Figure((0.8 + 3.4 * across, 0.4 + 3.2 * down))
    for place, pair in enumerate(pairs, start=1):
        axes = figure.add_subplot(down, across, place)
        first, second = (box.ranges[index] for index in pair)
        for which, index in zip("xy", pair, strict=True):
            _set_scale(axes, which, box.ranges[index], data, index)
            getattr(axes, f"set_{which}label")(label_of(data.x_columns[index]), parse_math=False)
        axes.fill_between(first[:2], second.low, second.high, color=RANGE_COLOUR, zorder=0)
        draw_points(axes, *data.X[:, pair].T, label="Data")
        axes.plot(*advice.X[:, pair].T, "*", color=FIT, ms=11, label="Measure next")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _set_scale(axes: Axes, which: str, span: Range, data: Dataset, index: int) -> None:
    set_scale = getattr(axes, f"set_{which}scale")
    if span.knee and span.low > 0 and (data.X[:, index] > 0).all():
        set_scale("log")
    elif span.knee:
        set_scale("symlog", linthresh=span.knee)
