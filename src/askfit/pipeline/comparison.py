"""One table of several runs: every score of each, and its paired difference from the first run.

Runs side by side, on each study's headline scores.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import shorten
from typing import Any

import pandas as pd
import yaml
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askfit.api.style import styled
from askfit.pipeline.config import leaves
from askfit.pipeline.receipts import Receipt
from askfit.studies.common.claims import METRIC_LABELS, where
from askfit.studies.common.data.corpus import read_table
from askfit.studies.common.figures import shared_legend
from askfit.studies.common.statistics import COLUMNS, KEYS, as_grid, paired
from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.quosr import tables as quosr
from askfit.studies.srne import arms as srne_arms
from askfit.studies.srne import tables as srne

STUDIES = {"quosr": quosr, "srne": srne}
RUN_COLUMNS = ["study", "run", "changes", "versus_run", *COLUMNS]


def compare_runs(folders: Mapping[str, list[Path]]) -> pd.DataFrame:
    """`folders` has, for each study, the results folders that hold it. The first is the base."""
    tables = []
    for study, (base, *others) in folders.items():
        base_rows = _rows(study, base) if others else pd.DataFrame()
        for folder in [base, *others]:
            parts = [read_table(folder / f"tables/{study}_summary.csv")]
            if folder != base:
                differences = _differences(study, _rows(study, folder), base_rows)
                parts.append(pd.DataFrame(differences).assign(versus_run=base.name))
            labels = {"study": study, "run": folder.name, "changes": _changes(study, folder, base)}
            tables.append(pd.concat(parts).assign(**labels))
    return pd.concat(tables, ignore_index=True).reindex(columns=RUN_COLUMNS)


def _rows(study: str, folder: Path) -> pd.DataFrame:
    return STUDIES[study].as_summary_rows(read_table(folder / f"tables/{study}_cases.parquet"))


def _differences(study: str, rows: pd.DataFrame, base: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Of the means, wherever both runs scored the same arm on the same functions."""
    keys = [key for key in KEYS if key in rows and key in base]
    metrics = [name for name, kind in STUDIES[study].METRICS.items() if kind == "mean"]
    both = pd.concat([rows.assign(is_base=False), base.assign(is_base=True)], ignore_index=True)
    for labels, group in both.groupby(keys, dropna=False):
        own, theirs = group[~group["is_base"]], group[group["is_base"]]
        if _functions(own) == _functions(theirs):
            for metric in metrics:
                if group[metric].notna().all():
                    scores = paired(as_grid(own, metric), as_grid(theirs, metric), same_seeds=True)
                    yield dict(zip(keys, labels, strict=True)) | {"metric": metric} | scores


def _functions(rows: pd.DataFrame) -> set[tuple[int, str]]:
    return set(zip(rows["case"], rows["target"], strict=True))


def _changes(study: str, folder: Path, base: Path) -> str:
    paths = [run / f"{study}_config.yaml" for run in (folder, base)]
    if not all(map(Path.exists, paths)):
        return "unknown" * (folder != base)
    own, theirs = (dict(leaves(yaml.safe_load(path.read_bytes()))) for path in paths)
    changes = [
        f"{key}: {own.get(key)}"
        for key in own | theirs
        if own.get(key) != theirs.get(key) and not key.startswith(("run", "compute.", "figures."))
    ]
    own, theirs = _code_digests(folder), _code_digests(base)
    if rules := {job.partition("/")[0] for job in own if own[job] != theirs.get(job, own[job])}:
        changes.append(f"the code of {', '.join(sorted(rules))}")
    return "; ".join(changes)


def _code_digests(folder: Path) -> dict[str, Any]:
    """By job, as `rule/wildcards`. The code that draws or compares changes no score."""
    receipts = {path.stem: Receipt.load(path) for path in folder.glob("receipts/*.json")}
    receipts |= {
        f"{p.parent.name}/{p.stem}": Receipt.load(p) for p in folder.glob("receipts/*/*.json")
    }
    return {
        job: (receipt.recipe or {}).get("code")
        for job, receipt in receipts.items()
        if receipt and not job.startswith(("plot_", "compare_"))
    }


ARMS = {"quosr": quosr_arms, "srne": srne_arms}
PANELS = {
    "quosr": {
        f"{METRIC_LABELS[metric]}\ngenerated, SymbolicGPT, paper protocol": {
            "metric": metric,
            "test_set": "generated",
            "subset": "all",
        }
        for metric in ("solved", "r2", "skeleton_match")
    },
    "srne": {
        "CE\nevolution": {"metric": "ce", "test_set": "evolution"},
        "Share exact\nheld_out": {"metric": "exact", "test_set": "held_out"},
        "Mean tree edit distance\nbenchmark": {"metric": "ted", "test_set": "benchmark"},
    },
}
COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
MARKERS = "os^DvPX<>"


@styled
def plot_runs(table: pd.DataFrame) -> Figure:
    """Each run's headline scores by arm, from runs.csv."""
    rows = _headline_rows(where(table, versus=None, versus_run=None))
    runs = list(rows["run"].unique())
    studies = [study for study in PANELS if study in set(rows["study"])]
    heights = [
        1.2 + (0.1 + 0.1 * len(runs)) * where(rows, study=s)["arm"].nunique() for s in studies
    ]
    figure = Figure(figsize=(11, 0.8 + 0.2 * len(runs) + sum(heights)))
    grid = figure.subplots(len(studies), 3, squeeze=False, sharey="row", height_ratios=heights)
    for panels, study in zip(grid, studies, strict=True):
        own, table_of_arms = where(rows, study=study), ARMS[study]
        labels = {arm: table_of_arms.look(arm).label for arm in table_of_arms.in_order(own["arm"])}
        for axes, (title, pick) in zip(panels, PANELS[study].items(), strict=True):
            _draw_panel(axes, where(own, **pick), labels, runs)
            axes.set_title(title, fontsize=9)
    note = "Lines are each run's own 95% intervals. runs.csv has the paired differences."
    shared_legend(figure, note, columns=1)
    figure.suptitle("Runs side by side")
    return figure


def _headline_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each run, arm, test set and metric: at all its points and its last generation."""
    main = rows["regressor"].isin(["symbolicgpt", "srne", "pysr"])
    main &= rows["protocol"].isin(["paper", "greedy", "search"])
    rows = rows[main | rows["regressor"].isna()]
    for column in ("points", "generation"):
        last = rows.groupby(["study", "run", "arm"])[column].transform("max")
        rows = rows[last.isna() | (rows[column] == last)]
    return rows


def _draw_panel(axes: Axes, rows: pd.DataFrame, labels: dict[str, str], runs: list[str]) -> None:
    arms = list(labels)
    for row in rows.fillna({"changes": ""}).to_dict("records"):
        place = runs.index(row["run"])
        y = arms.index(row["arm"]) + 0.7 * ((place + 0.5) / len(runs) - 0.5)
        colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
        changes = shorten(row["changes"], 110, placeholder=" ...").replace("$", r"\$")
        label = row["run"] + f" ({changes})" * bool(changes)
        axes.hlines(y, row["low"], row["high"], colour, linewidth=1)
        axes.plot(row["value"], y, marker, color=colour, markersize=5, label=label)
    axes.set_yticks(range(len(arms)), labels.values())
    axes.set_ylim(len(arms) - 0.5, -0.5)
