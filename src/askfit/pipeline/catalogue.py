"""This module lists every study, and draws any of their figures from a folder of tables.

The workflow makes one plotting rule for each figure here, and one publishing rule for each study.
It loads this module at each start, so pandas and Matplotlib are imported only for drawing.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from askfit.pipeline.config import Config
from askfit.studies.common.catalogue import FigureSpec, Study
from askfit.studies.quosr import catalogue as quosr
from askfit.studies.srne import catalogue as srne

_BENCHMARK_FUNCTIONS = {
    "engine_time": "plot_accuracy_against_time",
    "engine_several": "plot_recovery_against_time",
    "engine_designs": "plot_designs",
}
_BENCHMARK = Study(
    "The fitting tool's benchmark",
    tables=["engine_summary"],
    figures={
        name: FigureSpec(f"benchmark.figures.{function}", ["engine_summary"])
        for name, function in _BENCHMARK_FUNCTIONS.items()
    },
    sections=["engine"],
)
_ONLINE = Study(
    "Where asking pays",
    tables=["online_summary", "online_fixed_designs"],
    figures={
        "online_recovery": FigureSpec(
            "online.figures.plot_recovery", ["online_summary"], ["focus_points", "preset"]
        )
    },
    sections=["online"],
    options=lambda online, preset: {"focus_points": online.focus_points, "preset": preset},
)
_SRBENCH = Study("By SRBench's rules", ["srbench_summary"], figures={}, sections=["srbench"])
STUDIES = quosr.STUDIES | srne.STUDIES
STUDIES |= {"online": _ONLINE, "engine": _BENCHMARK, "srbench": _SRBENCH}
FIGURE_SPECS = {name: spec for study in STUDIES.values() for name, spec in study.figures.items()}
STUDY_OF_FIGURE = {name: key for key, study in STUDIES.items() for name in study.figures}


def figure_options(name: str, config: Config) -> dict[str, Any]:
    """Return the keyword arguments with which a figure is drawn under this config."""
    study = STUDIES[STUDY_OF_FIGURE[name]]
    known = study.options(getattr(config, study.sections[0]), config.preset)
    return {option: known[option] for option in FIGURE_SPECS[name].options}


def read_figure_tables(name: str, folder: Path) -> list[Any]:
    """Return the DataFrames that a figure's function takes, from the CSV files in `folder`."""
    import pandas as pd

    return [
        pd.concat([pd.read_csv(folder / f"{table}.csv") for table in group], ignore_index=True)
        for group in FIGURE_SPECS[name].groups
    ]


def write_figure(
    name: str, folder: Path, options: Mapping[str, Any], paths: Iterable[Path], dpi: int
) -> None:
    """Draw a figure from the tables in `folder`, and save it in the format of each of `paths`."""
    from askfit.studies.common.figures import save_in_formats

    save_in_formats(FIGURE_SPECS[name](read_figure_tables(name, folder), options), paths, dpi)
