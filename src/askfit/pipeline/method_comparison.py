"""Compare a researcher's own designs and regressors with those of the studies.

The table has a row for each design, regressor, test set and metric. A row that has `versus_design`
or `versus_regressor` is a paired difference from that one, with everything else the same.
"""

from collections.abc import Collection, Mapping
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.pipeline.comparison import COLOURS, MARKERS, RUN_SPREAD
from askfit.studies.common.claims import METRIC_LABELS, where
from askfit.studies.common.figures import set_title, shared_legend
from askfit.studies.common.statistics import Statistic, summarise
from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.quosr import tables as quosr_tables
from askfit.studies.srne import tables as srne_tables
from askfit.studies.srne.arms import PARETO

COLUMNS = [
    *("study", "design", "regressor", "test_set", "versus_design", "versus_regressor"),
    *("metric", "value", "low", "high", "n"),
]
SRNE_PANELS = {
    "Mean $R^2$\nheld_out": {"metric": "r2", "test_set": "held_out"},
    "Fraction exact\nbenchmark": {"metric": "exact", "test_set": "benchmark"},
    "Mean tree edit distance\nbenchmark": {"metric": "ted", "test_set": "benchmark"},
}


def compare_on_quosr(
    symbolicgpt: pd.DataFrame, own: pd.DataFrame | None, designs: Collection[str]
) -> pd.DataFrame:
    """Summarise the scores of SymbolicGPT, and those of the researcher's regressors, by design.

    `designs` are the researcher's. SymbolicGPT counts as one regressor for each of its protocols.
    """
    labels = {"design": symbolicgpt["arm"], "regressor": "symbolicgpt_" + symbolicgpt["protocol"]}
    rows = pd.concat([symbolicgpt.assign(**labels), own], ignore_index=True)
    metrics = {name: kind for name, kind in quosr_tables.METRICS.items() if name != "distinct_x"}
    regressors = [] if own is None else set(own["regressor"])
    table = _summarise(rows.assign(equation=rows["case"]), metrics, designs, regressors)
    return table.assign(study="quosr")[COLUMNS]


def compare_on_srne(study: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Summarise the researcher's regressors beside the arms in `study`, SRNE's table of cases.

    An evolved arm is taken at its last generation, and the arm with the label leak is left out.
    """
    study = study[~study["arm"].isin(["leaky", PARETO.initial])]
    last = study.groupby("arm")["generation"].transform("max")
    study = study[last.isna() | (study["generation"] == last)]
    has_several = study.groupby("arm")["protocol"].transform("nunique") > 1
    names = study["arm"].mask(has_several, study["arm"] + "_" + study["protocol"])
    # The study's rows give each case's equation as text, by which its samples are grouped.
    targets = study.drop_duplicates(["test_set", "case"])[["test_set", "case", "target"]]
    own = own.drop(columns="target").merge(targets, on=["test_set", "case"])
    rows = pd.concat([study.assign(regressor=names), own], ignore_index=True)
    rows = srne_tables.as_summary_rows(rows).assign(design="uniform")
    metrics = {name: kind for name, kind in srne_tables.METRICS.items() if name != "ce"}
    return _summarise(rows, metrics, [], set(own["regressor"])).assign(study="srne")[COLUMNS]


def _summarise(
    rows: pd.DataFrame,
    metrics: Mapping[str, Statistic],
    own_designs: Collection[str],
    own_regressors: Collection[str],
) -> pd.DataFrame:
    """Return all scores, and pair each own design and regressor with every other of its kind."""
    scores = rows[["test_set", "seed", "equation", "case", *metrics]]
    parts = []
    for varied, held, own in [
        ("design", "regressor", own_designs),
        ("regressor", "design", own_regressors),
    ]:
        names = set(rows[varied])
        # `summarise` pairs arms, within a regressor, so the two kinds take those roles in turn.
        table = summarise(
            scores.assign(arm=rows[varied], regressor=rows[held]),
            metrics,
            [(name, other) for name in own for other in names - {name}],
            paired_within=["regressor"],
            # Only QUOSR has several designs. All its methods share each seed's points or draws.
            same_seeds=names if rows["design"].nunique() > 1 else (),
            reported=names if varied == "design" else (),
        )
        renamed = {"arm": varied, "regressor": held, "versus": f"versus_{varied}"}
        parts.append(table.rename(columns=renamed))
    return pd.concat([part for part in parts if len(part)]).reindex(columns=COLUMNS)


@styled
def plot_methods(table: pd.DataFrame, own: Collection[str], note: str) -> Figure:
    """Draw the scores on each of QUOSR's test sets by design, and those on SRNE's by regressor.

    The researcher's methods, which `own` names, are labelled in bold. `note` gives the scale.
    """
    scores = where(table, versus_design=None, versus_regressor=None)
    quosr, srne = where(scores, study="quosr"), where(scores, study="srne")
    designs, regressors = quosr_arms.in_order(quosr["design"]), _own_last(quosr["regressor"], own)
    arms, test_sets = _own_last(srne["regressor"], own), quosr["test_set"].unique()
    heights = [0.9 + len(designs) * (0.1 + 0.09 * len(regressors))] * len(test_sets)
    heights += [0.9 + 0.22 * len(arms)] * bool(arms)
    figure = Figure(figsize=(11, 1.2 + sum(heights)))
    grid = figure.subplots(len(heights), 3, squeeze=False, sharey="row", height_ratios=heights)
    for panels, test_set in zip(grid, test_sets, strict=False):
        for axes, (metric, label) in zip(panels, METRIC_LABELS.items(), strict=True):
            styles = zip(regressors, cycle(COLOURS), cycle(MARKERS))
            for index, (regressor, colour, marker) in enumerate(styles):
                rows = where(quosr, test_set=test_set, metric=metric, regressor=regressor)
                offset = RUN_SPREAD * ((index + 0.5) / len(regressors) - 0.5)
                y = [designs.index(design) + offset for design in rows["design"]]
                axes.hlines(y, rows["low"], rows["high"], colour, linewidth=1)
                axes.plot(rows["value"], y, marker, color=colour, markersize=5, label=regressor)
            _label_panel(axes, f"QUOSR: {label}\n{test_set}", designs, own)
    for axes, (title, selection) in zip(
        grid[-1], SRNE_PANELS.items() if arms else [], strict=False
    ):
        rows = where(srne, **selection)
        y = [arms.index(arm) for arm in rows["regressor"]]
        axes.hlines(y, rows["low"], rows["high"], "grey", linewidth=1)
        axes.plot(rows["value"], y, "o", color="grey", markersize=5)
        _label_panel(axes, f"SRNE: {title}", arms, own)
    shared_legend(
        figure, "Lines are 95% intervals. methods_summary.csv has the paired differences."
    )
    set_title(figure, "Your methods beside the papers'", note)
    return figure


def _own_last(names: pd.Series, own: Collection[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (name in own, name))


def _label_panel(axes: Axes, title: str, names: list[str], own: Collection[str]) -> None:
    axes.set_title(title, fontsize=9)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    for label in axes.get_yticklabels():
        label.set_fontweight("bold" if label.get_text() in own else "normal")
