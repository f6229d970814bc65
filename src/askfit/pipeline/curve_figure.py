"""Draw all of a run's curves in one figure: the finished ones, and those that `curves` writes."""

import io
import math
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.errors import AskfitError
from askfit.pipeline.comparison import COLOURS
from askfit.pipeline.curves import LIVE_TABLE
from askfit.studies.common.figures import set_title

# For each unit of progress, these are the columns of the training and of the validation loss.
LOSSES = {"step": ("loss", "validation_loss"), "generation": ("ce", "validation_ce")}
PANELS_PER_ROW = 3


def read_curves(results: Path) -> dict[Path, pd.DataFrame]:
    """Return each job's curve, under a name such as `srne/pretrained/seed0`."""
    live, finished = results / "curves", results / "tables/curves"
    files = {path.parent.relative_to(live): path for path in live.rglob(LIVE_TABLE)}
    files |= {
        path.relative_to(finished).with_suffix(""): path for path in finished.rglob("[!.]*.csv")
    }
    curves = {}
    for name, path in sorted(files.items()):
        whole_lines = path.read_text(encoding="utf-8").rpartition("\n")[0]  # It may be growing.
        if "\n" in whole_lines:
            curves[name] = pd.read_csv(io.StringIO(whole_lines))
    if not curves:
        raise AskfitError(f"{results} has no curves yet, since nothing has started to train.")
    return curves


@styled
def plot_curves(curves: dict[Path, pd.DataFrame], title: str) -> Figure:
    """Draw a panel for each kind of network and of progress, with a colour for each arm."""
    panels: dict[tuple[str, str], dict[str, list[pd.DataFrame]]] = defaultdict(dict)
    for name, curve in curves.items():
        network, arm = name.parts[0], name.parts[min(1, len(name.parts) - 1)]
        for unit in LOSSES.keys() & set(curve.columns):
            panels[network, unit].setdefault(arm, []).append(curve)
    columns = min(len(panels), PANELS_PER_ROW)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(max(4 * columns, 6), 0.6 + 3 * rows))
    for index, ((network, unit), arms) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, index)
        _draw_arms(axes, arms, unit)
        is_evolution = unit == "generation"
        axes.set_title(f"{network}, evolution" if is_evolution else network, fontsize=9)
        axes.set(xlabel=unit.capitalize(), ylabel="Lowest CE" if is_evolution else "Loss")
    set_title(figure, title, "Lines are training losses, and dotted lines validation losses.")
    return figure


def _draw_arms(axes: Axes, arms: dict[str, list[pd.DataFrame]], unit: str) -> None:
    training, validation = LOSSES[unit]
    for (arm, seeds), colour in zip(arms.items(), cycle([*COLOURS, "#882255", "#999933", "grey"])):
        for index, curve in enumerate(seeds):
            label = None if index else f"{arm} (INVALID)" if arm == "leaky" else arm
            axes.plot(curve[unit], curve[training], color=colour, linewidth=0.8, label=label)
            validated = curve.dropna(subset=validation)
            axes.plot(validated[unit], validated[validation], ":", color=colour, linewidth=1.2)
    axes.legend(fontsize=7)
