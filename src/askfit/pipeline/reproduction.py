"""This module compares a rerun of the preset `published` with the published results.

`python -m askfit.pipeline.reproduction` is the last step of `make reproduce`. It pairs the rows of
every summary that both folders have, writes all the pairs to `reproduction.csv`, and prints the
claims side by side and the values that lie outside their published intervals.
"""

import sys
from pathlib import Path

import pandas as pd

from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.pipeline.catalogue import STUDIES
from askfit.pipeline.folders import PUBLISHED, PUBLISHED_PRESET, results_folder
from askfit.pipeline.publishing import PAPERS, Published
from askfit.pipeline.verdicts import format_measurement, judge, read_by_name
from askfit.studies.common.statistics import KEYS
from askfit.text import aligned

ROW_KEYS = [*KEYS, "versus", "metric"]
INSIDE, OUTSIDE, NOT_RERUN = "inside", "outside", "not rerun"
TIMINGS = "seconds|time"  # Metrics with such names depend on the machine, and are not compared.
MAX_LISTED = 20  # At most this many values outside their intervals are printed.


def compare_rows(published: pd.DataFrame, rerun: pd.DataFrame) -> pd.DataFrame:
    """Return a published summary, with the rerun's values as `yours`, and each `outcome`."""
    published = published[~published["metric"].str.contains(TIMINGS)]
    # A key that is blank throughout is read as numbers, which could not be matched with text.
    left, right = (table.astype(dict.fromkeys(ROW_KEYS, object)) for table in (published, rerun))
    right = right[[*ROW_KEYS, "value"]].rename(columns={"value": "yours"})
    rows = left.merge(right, how="left", on=ROW_KEYS, validate="one_to_one", indicator="outcome")
    low, high = (rows[end].fillna(rows["value"]) for end in ("low", "high"))
    is_same = (rows["yours"] == rows["value"]) | rows[["yours", "value"]].isna().all(axis=1)
    outcome = (rows["yours"].between(low, high) | is_same).map({True: INSIDE, False: OUTSIDE})
    return rows.assign(outcome=outcome.where(rows["outcome"] == "both", NOT_RERUN))


def rerun_studies(published: Published, tables: Path) -> list[str]:
    """Return the published studies of which the folder `tables` has every table."""
    return [
        study
        for study in published.studies
        if all((tables / f"{name}.csv").exists() for name in STUDIES[study].tables)
    ]


def compare_summaries(published: Published, tables: Path) -> pd.DataFrame:
    """Return the result of `compare_rows` for every summary of the studies that were rerun."""
    compared = [
        compare_rows(published.table(name), pd.read_csv(tables / f"{name}.csv")).assign(table=name)
        for study in rerun_studies(published, tables)
        for name in STUDIES[study].tables
        if name.endswith("_summary")
    ]
    if not compared:
        raise AskfitError(f"{tables} has no study that {published.folder} has too.")
    return pd.concat(compared, ignore_index=True)


def describe_claims(published: Published, tables: Path) -> str:
    """Lay out each claim's published measurement and verdict beside those of the rerun."""
    studies = rerun_studies(published, tables)
    configs = {paper: published.config(paper) for paper in PAPERS if paper in studies}
    paths = [tables / f"{name}.csv" for study in studies for name in STUDIES[study].tables]
    runs = [(getattr(config, paper), config.preset) for paper, config in configs.items()]
    theirs = published.claims().set_index(["paper", "claim"])
    lines = [["claim", "published", "", "yours", ""]]
    for row in judge(read_by_name(paths), runs).to_dict("records"):
        cells = [f"{row['paper']}, {row['source']}: {row['measure']}"]
        for claim in (theirs.loc[row["paper"], row["claim"]], row):
            cells.append(format_measurement(claim["measured"], claim["low"], claim["high"]))
            cells.append(claim["verdict"])
        lines.append(cells)
    return aligned(lines) if runs else ""


def describe_rows(rows: pd.DataFrame) -> str:
    """Count each table's outcomes, and list the values furthest outside their intervals."""
    outcomes = [INSIDE, OUTSIDE, NOT_RERUN]
    counts = [
        [str(table), *(str((own["outcome"] == outcome).sum()) for outcome in outcomes)]
        for table, own in rows.groupby("table", sort=False)
    ]
    text = aligned([["Your values, by the published interval", *outcomes], *counts], numbers=True)
    outside = rows[rows["outcome"] == OUTSIDE]
    if outside.empty:
        return text
    widths = (outside["yours"] - outside["value"]).abs() / (outside["high"] - outside["low"])
    lines = [["The furthest outside", "published", "yours"]]
    for row in outside.loc[widths.nlargest(MAX_LISTED).index].to_dict("records"):
        labels = ", ".join(f"{key} {row[key]}" for key in ROW_KEYS if pd.notna(row[key]))
        theirs = format_measurement(row["value"], row["low"], row["high"])
        lines.append([labels, theirs, f"{row['yours']:.3g}"])
    return f"{text}\n\n{aligned(lines)}"


def main(published: Published, tables: Path) -> None:
    """Compare the rerun's `tables` with the published ones, and print the result."""
    rows, path = compare_summaries(published, tables), tables / "reproduction.csv"
    write_file(path, rows.to_csv(index=False))
    ending = (
        f"{path} has every row. Another kind of processor rounds differently, and so trains other "
        "networks. Some values then fall outside by chance, most of all where seeds are few."
    )
    parts = [describe_claims(published, tables), describe_rows(rows), ending]
    print("\n\n".join(filter(None, parts)))


if __name__ == "__main__":
    try:
        main(Published(PUBLISHED), results_folder(PUBLISHED_PRESET) / "tables")
    except AskfitError as error:
        sys.exit(str(error))
