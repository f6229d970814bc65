"""Single cases: SRNE's Figures 6 and 7."""

from textwrap import shorten

import pandas as pd
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.studies.common.figures.style import shared_legend
from askfit.studies.common.figures.text_table import draw_table
from askfit.studies.srne.arms import PARETO, look

COLUMNS = 3


@styled
def plot_failures(failures: pd.DataFrame) -> Figure:
    """Figure 6: wrong predictions beside the truth."""
    figure = Figure(figsize=(10, 6.5))
    figure.suptitle("Wrong predictions of the evolved networks (SRNE, Figure 6)")
    if failures.empty:
        figure.text(0.5, 0.5, "No prediction was both valid and wrong.", ha="center")
        return figure
    cases = failures.groupby(["test_set", "target"], sort=False)
    for place, ((test_set, target), rows) in enumerate(cases, start=1):
        axes = figure.add_subplot(-(-len(cases) // COLUMNS), COLUMNS, place)
        axes.plot(rows["x"], rows["y"], color="#999999", linewidth=2, label="Truth")
        low, high = axes.get_ylim()
        axes.plot(
            rows["x"], rows["predicted_y"], "--", color=look(PARETO.arm).colour, label="Predicted"
        )
        reach = axes.get_ylim()  # a wild prediction must not flatten the truth
        axes.set_ylim(max(reach[0], 2 * low - high), min(reach[1], 2 * high - low))
        first = rows.iloc[0]
        title = f"{test_set}: {target}\npredicted {first['predicted']!s:.32}, TED {first['ted']}"
        axes.set_title(title.replace("x1", "x").replace("**", "^"), fontsize=9)
        axes.set(xlabel="x", ylabel="y")
    shared_legend(figure, "Each test set's first equations with a valid but wrong prediction")
    return figure


@styled
def plot_stages(stages: pd.DataFrame) -> Figure:
    """Figure 7: what a network writes, from untrained to evolved."""
    sections = [
        [
            [f"Truth ({test_set})", str(target), ""],
            *(
                [
                    row["stage"],
                    shorten(row["written"], 50, placeholder=" ...") or "(nothing)",
                    "exact" if row["exact"] else "wrong" if row["valid"] else "invalid",
                ]
                for row in rows.fillna("").astype({"written": str}).to_dict("records")
            ),
        ]
        for (test_set, target), rows in stages.groupby(["test_set", "target"], sort=False)
    ]
    return draw_table(
        "From untrained to evolved (SRNE, Figure 7)",
        ["Network", "Tokens", "Verdict"],
        sections,
        "The first two are pretraining's seed 0. The others are the first trial's founder\n"
        "and its last champion. Cases: the last two equations of 4 to 7 tokens to turn up\n"
        "in each test set. In held_out that makes them rare ones, and harder than most.",
    )
