"""Compare several runs of one preset, such as a named variant and the preset's own run.

`compare_runs` makes the table runs.csv. It holds every run's summary, what each run changed, and
its paired differences from the first run, which is the baseline. `plot_runs` draws the main scores
of that table side by side.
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
from askfit.studies.quosr import tables as quosr_tables
from askfit.studies.srne import arms as srne_arms
from askfit.studies.srne import tables as srne_tables

TABLES = {"quosr": quosr_tables, "srne": srne_tables}
ARMS = {"quosr": quosr_arms, "srne": srne_arms}
RUN_COLUMNS = ["study", "run", "changes", "versus_run", *COLUMNS]

# The column `changes` leaves out config keys and rules that start like this: they change no score.
IGNORED_KEYS = ("run", "compute.", "figures.", "methods.", "sweep.")
IGNORED_RULES = ("plot_", "compare_")

# The figure has a row of three panels for each study. Each title maps to the rows that it shows.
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
        "Fraction exact\nheld_out": {"metric": "exact", "test_set": "held_out"},
        "Mean tree edit distance\nbenchmark": {"metric": "ted", "test_set": "benchmark"},
    },
}
# Each run has a colour, from the Okabe-Ito palette, and a marker.
COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
MARKERS = "os^DvPX<>"
RUN_SPREAD = 0.7  # An arm's runs are spread over this fraction of the distance between arms.
MAX_LEGEND_CHARACTERS = 110


def compare_runs(folders: Mapping[str, list[Path]]) -> pd.DataFrame:
    """Return the table runs.csv, given each study's results folders with the baseline first."""
    tables = []
    for study, (baseline, *others) in folders.items():
        baseline_cases = _read_cases(study, baseline) if others else pd.DataFrame()
        for folder in [baseline, *others]:
            parts = [read_table(folder / f"tables/{study}_summary.csv")]
            if folder != baseline:
                differences = _paired_differences(study, _read_cases(study, folder), baseline_cases)
                parts.append(pd.DataFrame(differences).assign(versus_run=baseline.name))
            changes = _describe_changes(study, folder, baseline)
            tables.append(pd.concat(parts).assign(study=study, run=folder.name, changes=changes))
    return pd.concat(tables, ignore_index=True).reindex(columns=RUN_COLUMNS)


def _read_cases(study: str, folder: Path) -> pd.DataFrame:
    """Return a run's scores of single test cases, labelled as the rows of its summary are."""
    return TABLES[study].as_summary_rows(read_table(folder / f"tables/{study}_cases.parquet"))


def _paired_differences(
    study: str, cases: pd.DataFrame, baseline: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    """Yield a row for each mean, wherever both runs scored the same arm on the same functions."""
    keys = [key for key in KEYS if key in cases and key in baseline]
    metrics = [name for name, kind in TABLES[study].METRICS.items() if kind == "mean"]
    both = pd.concat(
        [cases.assign(is_base=False), baseline.assign(is_base=True)], ignore_index=True
    )
    for labels, group in both.groupby(keys, dropna=False):
        variant, base = group[~group["is_base"]], group[group["is_base"]]
        if _test_functions(variant) != _test_functions(base):
            continue
        for metric in metrics:
            if group[metric].notna().all():
                scores = paired(as_grid(variant, metric), as_grid(base, metric), same_seeds=True)
                yield dict(zip(keys, labels, strict=True)) | {"metric": metric} | scores


def _test_functions(cases: pd.DataFrame) -> set[tuple[int, str]]:
    return set(zip(cases["case"], cases["target"], strict=True))


def _describe_changes(study: str, folder: Path, baseline: Path) -> str:
    """List the config keys, and the rules' code, in which a run differs from the baseline."""
    paths = [run / f"{study}_config.yaml" for run in (folder, baseline)]
    if not all(map(Path.exists, paths)):
        return "" if folder == baseline else "unknown"
    config, base_config = (dict(leaves(yaml.safe_load(path.read_bytes()))) for path in paths)
    changes = [
        f"{key}: {config.get(key)}"
        for key in config | base_config
        if config.get(key) != base_config.get(key) and not key.startswith(IGNORED_KEYS)
    ]
    code, base_code = _code_digests(folder), _code_digests(baseline)
    edited = {job for job in code.keys() & base_code.keys() if code[job] != base_code[job]}
    if rules := {job.partition("/")[0] for job in edited}:
        changes.append(f"the code of {', '.join(sorted(rules))}")
    return "; ".join(changes)


def _code_digests(folder: Path) -> dict[str, Any]:
    """Return the digest of each job's code, under the name `rule` or `rule/wildcards`."""
    digests = {}
    for path in [*folder.glob("receipts/*.json"), *folder.glob("receipts/*/*.json")]:
        job = path.relative_to(folder / "receipts").with_suffix("").as_posix()
        if not job.startswith(IGNORED_RULES) and (receipt := Receipt.load(path)):
            digests[job] = receipt.recipe.get("code")
    return digests


@styled
def plot_runs(table: pd.DataFrame) -> Figure:
    """Draw each run's main scores by arm, from the table that `compare_runs` returns."""
    rows = _main_rows(where(table, versus=None, versus_run=None))
    runs = list(rows["run"].unique())
    studies = [study for study in PANELS if study in set(rows["study"])]
    # Sizes are in inches. Each study needs room for its titles, and the legend a line for each run.
    arm_height = 0.1 + 0.1 * len(runs)
    heights = [1.2 + arm_height * where(rows, study=study)["arm"].nunique() for study in studies]
    figure = Figure(figsize=(11, 0.8 + 0.2 * len(runs) + sum(heights)))
    grid = figure.subplots(len(studies), 3, squeeze=False, sharey="row", height_ratios=heights)
    for panels, study in zip(grid, studies, strict=True):
        study_rows, arms = where(rows, study=study), ARMS[study]
        labels = {arm: arms.style_of(arm).label for arm in arms.in_order(study_rows["arm"])}
        for axes, (title, selection) in zip(panels, PANELS[study].items(), strict=True):
            _draw_panel(axes, where(study_rows, **selection), labels, runs)
            axes.set_title(title, fontsize=9)
    note = "Lines are each run's own 95% intervals. runs.csv has the paired differences."
    shared_legend(figure, note, columns=1)
    figure.suptitle("Runs side by side")
    return figure


def _main_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep each arm's main regressor and protocol, at its most points and its last generation."""
    is_main = rows["regressor"].isin(["symbolicgpt", "srne", "pysr"])
    is_main &= rows["protocol"].isin(["paper", "greedy", "search"])
    rows = rows[is_main | rows["regressor"].isna()]  # A user's own formulas have no regressor.
    for column in ("points", "generation"):
        last = rows.groupby(["study", "run", "arm"])[column].transform("max")
        rows = rows[last.isna() | (rows[column] == last)]
    return rows


def _draw_panel(axes: Axes, rows: pd.DataFrame, labels: dict[str, str], runs: list[str]) -> None:
    """Draw each row's value and interval. `labels` has the arms' labels, from top to bottom."""
    arms = list(labels)
    for row in rows.fillna({"changes": ""}).to_dict("records"):
        run = runs.index(row["run"])
        y = arms.index(row["arm"]) + RUN_SPREAD * ((run + 0.5) / len(runs) - 0.5)
        colour, marker = COLOURS[run % len(COLOURS)], MARKERS[run % len(MARKERS)]
        changes = shorten(row["changes"], MAX_LEGEND_CHARACTERS, placeholder=" ...")
        changes = changes.replace("$", r"\$")  # Matplotlib would take it for mathematics.
        label = f"{row['run']} ({changes})" if changes else row["run"]
        axes.hlines(y, row["low"], row["high"], colour, linewidth=1)
        axes.plot(row["value"], y, marker, color=colour, markersize=5, label=label)
    axes.set_yticks(range(len(arms)), labels.values())
    axes.set_ylim(len(arms) - 0.5, -0.5)
