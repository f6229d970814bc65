"""One table of several runs: every score of each, and its paired difference from the first run."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from askfit.studies.common.data.parquet import read_table
from askfit.studies.common.metrics.summary import COLUMNS, KEYS, as_grid, paired
from askfit.studies.pipeline.config import leaves
from askfit.studies.pipeline.reruns.receipt import Receipt
from askfit.studies.quosr.tables import summary as quosr
from askfit.studies.srne.tables import summary as srne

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
