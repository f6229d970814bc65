"""Checks of the files that the config names, made before any job starts."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from askfit.errors import AskfitError
from askfit.expr.parser import parse
from askfit.studies.common.data.jsonl import read_test_file
from askfit.studies.pipeline.comparison.predictions import read_rows
from askfit.studies.pipeline.config import Config


def external_test_file(config: Config) -> Path | None:
    """The test file that the config names, once it is known to be readable."""
    return _checked("quosr.test.file", config.quosr.test.file, _check_scorable)


def engine_files(config: Config) -> dict[str, Path]:
    """The outside files and folders that `engine.test` names, by key."""
    checks: dict[str, Callable[[Path], None]] = {
        "rows": partial(_check_scorable, own_x=True),
        "formulas": _check_file,
        "nist": _check_folder,
        "measured": _check_folder,
        "several": _check_folder,
    }
    return {
        key: path
        for key, check in checks.items()
        if (path := _checked(f"engine.test.{key}", getattr(config.engine.test, key), check))
    }


def prediction_files(config: Config) -> dict[str, dict[str, str]]:
    """The files of formulas that `predictions` names, by arm and test set."""
    if "external" not in config.quosr_test_sets:
        for arm in (arm for arm, files in config.predictions.items() if "external" in files):
            raise AskfitError(f"predictions.{arm}.external: that test set needs quosr.test.file.")
    return {
        arm: {
            test_set: str(_checked(f"predictions.{arm}.{test_set}", name, read_rows))
            for test_set, name in files.items()
        }
        for arm, files in config.predictions.items()
    }


def _checked(key: str, name: str | None, check: Callable[[Path], object]) -> Path | None:
    if name is None:
        return None
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's can raise)
    try:
        if "{" in str(path) or "}" in str(path):
            raise AskfitError("Snakemake cannot take a path with braces. Rename the file.")
        check(path)
    except OSError as error:
        raise AskfitError(f"{key}: Cannot read {path}: {error.strerror}.") from None
    except AskfitError as error:
        raise AskfitError(f"{key}: {error}") from None
    return path


def _check_file(path: Path) -> None:
    with path.open("rb") as file:
        if not file.read(1):
            raise AskfitError(f"{path} is empty.")


def _check_folder(path: Path) -> None:
    if not any(child.is_file() for child in path.iterdir()):
        raise AskfitError(f"{path} holds no files.")


def _check_scorable(path: Path, own_x: bool = False) -> None:
    from askfit.expr.program import evaluate  # loads Numba, which most starts can do without

    for row in read_test_file(path, own_x):
        for key, x in {"XT": row.x_score, "X": row.x}.items():
            if x and not np.isfinite(evaluate(parse(row.formula), np.array(x)[:, None])).any():
                raise AskfitError(f"{path}, line {row.line}: EQ has no finite value at any {key}.")
