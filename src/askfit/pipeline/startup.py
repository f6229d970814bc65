"""Checks made before any job starts."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from askfit.data.designs import DESIGNS
from askfit.data.jsonl import read_test_file
from askfit.errors import AskfitError
from askfit.expr.infix import parse
from askfit.settings.config import Config, leaves


def read_config_file(path: Path) -> dict[str, Any]:
    """Snakemake names no line for bad YAML, and lets a repeated key hide the first in silence."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        repeated = next(_repeated_keys(yaml.compose(text)), None)
        config = yaml.safe_load(text)
    except UnicodeDecodeError:
        raise AskfitError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        raise AskfitError(f"{where} is not YAML: {getattr(error, 'problem', error)}.") from None
    if repeated:
        raise AskfitError(
            f"{path}, line {repeated.start_mark.line + 1}: the key {repeated.value} is repeated, "
            "and would hide the first. Merge the two."
        )
    if not isinstance(config, dict):
        raise AskfitError(f"{path} should hold keys with values.")
    return config


def _repeated_keys(node: yaml.Node | None) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        names = [key.value for key, _ in node.value]
        for place, (key, value) in enumerate(node.value):
            if key.value in names[:place]:
                yield key
            yield from _repeated_keys(value)


def find_preset(folder: Path, name: object) -> Path:
    presets = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    if str(name) not in presets:
        raise AskfitError(f"preset: should be one of {', '.join(presets)} (got {name!r})")
    if "preset" in read_config_file(path := presets[str(name)]):
        raise AskfitError(f"{path}: remove the key preset. A preset is named by its file.")
    return path


def describe_preset(name: str, overlay: Mapping[str, Any]) -> str:
    """Says what the preset masks: edits to those keys in config.yaml would seem to do nothing."""
    sections: dict[str, list[str]] = {}
    for key, _ in leaves(overlay):
        section, _, last = key.rpartition(".")
        sections.setdefault(section, []).append(last)
    lines = [f"  {section or '(top)'}: {', '.join(keys)}" for section, keys in sections.items()]
    masks = " It overrides these keys of config.yaml:" if lines else ""
    return "\n".join([f"Preset {name}.{masks}", *lines])


def check_designs(config: Config) -> None:
    quosr, reserved = config.quosr, [*DESIGNS, "query", "origin", "query_improved"]
    for name in quosr.variants:
        if name in reserved:
            raise AskfitError(f"quosr.variants: the name {name} is taken. Choose another.")
    for name in [*quosr.designs, *quosr.ablations]:
        if name.endswith(("_shuffled", "_misled")):
            raise AskfitError(f"quosr: the ending of {name} is kept for controls. Rename it.")
    if (by_form := quosr.query_of("query_expr")) is None or by_form.representation != "expr":
        raise AskfitError("quosr.variants: Figure 4 needs query_expr, with representation expr.")
    known = [*DESIGNS, "query", *quosr.variants]
    if unknown := sorted(set(quosr.designs) - set(known)):
        raise AskfitError(f"quosr.designs: {unknown[0]} is not one of {', '.join(known)}")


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
    }
    return {
        key: path
        for key, check in checks.items()
        if (path := _checked(f"engine.test.{key}", getattr(config.engine.test, key), check))
    }


def _checked(key: str, name: str | None, check: Callable[[Path], None]) -> Path | None:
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
