"""Draw the study's figure from its summary table."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.catalogue import ArmStyle, ordered_like
from askfit.studies.common.claims import where
from askfit.studies.common.figures import set_title, shared_legend
from askfit.studies.online.settings import CONTROL_SUFFIX, POLICY_ARM
from askfit.studies.quosr import arms as quosr

STYLES = {
    "uniform": quosr.style_of("uniform"),
    "latin_hypercube": ArmStyle("Latin hypercube", "#56B4E9", "s"),
    "best_fixed": ArmStyle("Best fixed design", "#009E73", "^"),
    "committee": ArmStyle("Committee", "#E69F00", "*"),
    POLICY_ARM: ArmStyle("Learned policy", "#332288", "D"),
    "query": quosr.style_of("query")._replace(label="Query (our variant)"),
}


def style_of(arm: str) -> ArmStyle:
    """Return how an arm is drawn. A query network looks as it does in QUOSR's study."""
    return STYLES.get(arm) or quosr.style_of(arm)


@styled
def plot_recovery(summary: pd.DataFrame, focus_points: int, preset: str) -> Figure:
    """Plot the generated laws recovered against the budget, and each arm's gain from adapting."""
    rows = where(summary, subset="generated", metric="recovered")
    arms = ordered_like(STYLES, (a for a in rows["arm"] if not a.endswith(CONTROL_SUFFIX)))
    figure = Figure((9, 4.2))
    curves, gains = figure.subplots(1, 2, width_ratios=[1.15, 1])
    for arm in arms:
        rates, style = where(rows, arm=arm, versus=None).sort_values("points"), style_of(arm)
        line = {"color": style.colour, "marker": style.marker, "label": style.label}
        curves.plot(rates["points"], rates["value"], **line)
        curves.fill_between(
            *rates[["points", "low", "high"]].T.values, color=style.colour, alpha=0.1
        )
    budgets = sorted({int(points) for points in rows["points"].dropna()})
    curves.set(xscale="log", xlabel="Points measured", ylim=(-0.03, 1.03))
    curves.set_xticks(budgets, map(str, budgets))
    curves.set(ylabel="Fraction of the laws recovered", title="Recovery")
    curves.minorticks_off()
    _draw_gains(gains, where(rows, points=focus_points), arms)
    gains.set(xlabel="Difference in the fraction recovered", title=f"At {focus_points} points")
    laws, noise = where(rows, arm="uniform", versus=None)[["n", "noise"]].iloc[0]
    scale = f"{laws:g} generated laws of 2 to 4 variables, {noise:.0%} noise, preset {preset}."
    set_title(figure, "Where asking pays", scale, "Intervals are 95%.")
    shared_legend(figure, "", columns=3)
    return figure


def _draw_gains(axes: Axes, rows: pd.DataFrame, arms: list[str]) -> None:
    """Draw each adaptive arm's paired gain over the best fixed design and over its control."""
    adaptive = [arm for arm in arms if arm + CONTROL_SUFFIX in set(rows["arm"])]
    for place, arm in enumerate(adaptive):
        colour = style_of(arm).colour
        for versus, shift, face in [
            ("best_fixed", -0.14, colour),
            (arm + CONTROL_SUFFIX, 0.14, "w"),
        ]:
            value, low, high = where(rows, arm=arm, versus=versus)[["value", "low", "high"]].iloc[0]
            error = [[value - low], [high - value]]
            axes.errorbar(value, place + shift, xerr=error, color=colour, marker="o", mfc=face)
    for label, face in {
        "Minus the best fixed design": "k",
        "Minus its shuffled control": "w",
    }.items():
        axes.plot([], [], "ko", mfc=face, label=label)
    axes.axvline(0, color="grey", linewidth=1)
    axes.set_yticks(range(len(adaptive)), [style_of(arm).label for arm in adaptive])
    axes.set_ylim(len(adaptive) - 0.5, -0.5)
