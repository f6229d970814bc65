"""Reads the layers of the config, and checks what they name, before any job starts.

The layers are the defaults in workflow/config, config.yaml, the preset, and the user's overrides.
Each later layer wins. Sections are merged key by key, while a list replaces the one below it.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from askfit.errors import AskfitError
from askfit.expr.parser import parse
from askfit.pipeline.config import Config, leaves, validate_config
from askfit.pipeline.methods import source_files
from askfit.pipeline.predictions import read_equations, read_rows
from askfit.studies.common.data.designs import DESIGNS
from askfit.studies.common.data.test_files import read_test_file
from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.srne import arms as srne_arms
from askfit.text import read_utf8

# The studies make arms with such names themselves, so a user's method may not have one.
RESERVED_NAMES = r"^(repaired|srne_pareto)|_(shuffled|misled|unguarded)$"
# The comparison of methods names a network with its protocol, as in `nesymres_fitted`.
RESERVED_NAMES += r"|^(symbolicgpt|nesymres|symformer)_(paper|tuned|greedy|fitted)$"


class NamedFiles(NamedTuple):
    """The paths of the user's files that the config names."""

    test_file: str | None  # This is `quosr.test.file`.
    equations: str | None  # This is `srne.test.file`.
    engine: dict[str, str]  # These are by their key in `engine.test`.
    tabular: str | None  # This is `srbench.test.tabular`.
    predictions: dict[str, dict[str, str]]  # These are by arm, and then by test set.
    methods: dict[str, list[str]]  # These are the source files of each design and regressor.


def read_layers(root: Path, overlays: Sequence[Path] = ()) -> Config:
    """Return the config of the workflow in `root`, with these files on top of its preset."""
    return merge_layers(root, reduce(merged, map(read_config_file, overlays), {}))


def merge_layers(root: Path, overrides: dict[str, Any]) -> Config:
    """Merge the defaults, config.yaml, the preset and `overrides`, and check the result."""
    base = merged(read_defaults(root), read_config_file(root / "config.yaml"))
    preset = find_preset(root / "workflow/presets", (base | overrides).get("preset"))
    layers = [base, read_config_file(preset), overrides, {"preset": preset.stem}]
    return validate_config(reduce(merged, layers))


def read_defaults(root: Path) -> dict[str, Any]:
    """Return the values of all the keys that config.yaml leaves out."""
    return reduce(merged, map(read_config_file, sorted(root.glob("workflow/config/*.yaml"))), {})


def merged(below: Any, above: Any) -> Any:
    """Return one layer on top of another, without changing either."""
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: merged(below.get(key), value) for key, value in above.items()}


def read_config_file(path: Path) -> dict[str, Any]:
    """Read one layer, or raise an AskfitError that names the faulty line.

    Snakemake's own reader names no line for bad YAML, and lets a repeated key hide the first.
    """
    text = read_utf8(path)
    try:
        repeated = next(_repeated_keys(yaml.compose(text)), None)
        config = yaml.safe_load(text)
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
        for index, (key, value) in enumerate(node.value):
            if key.value in names[:index]:
                yield key
            yield from _repeated_keys(value)


def find_preset(folder: Path, name: object) -> Path:
    """Return the file of the preset with this name."""
    presets = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    if str(name) not in presets:
        raise AskfitError(f"preset: should be one of {', '.join(presets)} (got {name!r})")
    if "preset" in read_config_file(path := presets[str(name)]):
        raise AskfitError(f"{path}: remove the key preset. A preset is named by its file.")
    return path


def describe_preset(root: Path, name: str) -> str:
    """List the keys that a preset overrides, since edits to them in config.yaml have no effect."""
    sections: dict[str, list[str]] = {}
    for key, _ in leaves(read_config_file(find_preset(root / "workflow/presets", name))):
        section, _, last = key.rpartition(".")
        sections.setdefault(section, []).append(last)
    lines = [f"  {section or '(top)'}: {', '.join(keys)}" for section, keys in sections.items()]
    introduction = " It overrides these keys of config.yaml:" if lines else ""
    return "\n".join([f"Preset {name}.{introduction}", *lines])


def check_arm_names(config: Config) -> None:
    """Refuse an arm whose name is unknown, taken, or reserved for a control."""
    quosr = config.quosr
    not_variants = [arm.name for arm in quosr_arms.BUILT_IN.values() if arm.chooser != "query"]
    reserved = [*DESIGNS, "query", *not_variants]
    for name in quosr.variants:
        if name in reserved:
            raise AskfitError(f"quosr.variants: the name {name} is taken. Choose another.")
    for name in [*quosr.designs, *quosr.extra_designs, *quosr.ablations]:
        if quosr_arms.arm_named(name).control:
            raise AskfitError(f"quosr: the ending of {name} is kept for controls. Rename it.")
    expression_encoder = quosr.query_of("query_expr")
    if expression_encoder is None or expression_encoder.representation != "expr":
        raise AskfitError("quosr.variants: Figure 4 needs query_expr, with representation expr.")
    designs = [*DESIGNS, "query", *quosr.variants]
    taken = {*reserved, *designs, *srne_arms.BUILT_IN}
    own_names: dict[str, Mapping[str, object]] = {
        "predictions": config.predictions,
        "methods.designs": config.methods.designs,
        "methods.regressors": config.methods.regressors,
    }
    for key, names in own_names.items():
        for name in names:
            if name in taken or re.search(RESERVED_NAMES, name):
                raise AskfitError(f"{key}: the name {name} is kept for askfit's own arms.")
            if sum(name in others for others in own_names.values()) > 1:
                raise AskfitError(f"{key}: two of your methods are named {name}. Rename one.")
    for key in ("designs", "extra_designs"):
        unknown = [
            arm for arm in getattr(quosr, key) if not (arm in DESIGNS or quosr.query_of(arm))
        ]
        if unknown:
            raise AskfitError(f"quosr.{key}: {unknown[0]} is not one of {', '.join(designs)}")


def check_named_files(config: Config) -> NamedFiles:
    """Return the paths of the files that the config names, or refuse one that cannot be used."""
    test_file = external_test_file(config)
    equations = _checked("srne.test.file", config.srne.test.file, read_equations)
    tabular = _checked("srbench.test.tabular", config.srbench.test.tabular, _check_folder)
    return NamedFiles(
        test_file=str(test_file) if test_file else None,
        equations=str(equations) if equations else None,
        engine={key: str(path) for key, path in engine_files(config).items()},
        tabular=str(tabular) if tabular else None,
        predictions=prediction_files(config),
        methods=method_files(config),
    )


def external_test_file(config: Config) -> Path | None:
    """Check and return the file that `quosr.test.file` names, if it names one."""
    return _checked("quosr.test.file", config.quosr.test.file, _check_scorable)


def engine_files(config: Config) -> dict[str, Path]:
    """Check and return the files and folders that `engine.test` names, by key."""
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
    """Check and return the files of formulas that `predictions` names, by arm and test set."""
    for arm, files in config.predictions.items():
        if "external" in files and "external" not in config.quosr_test_sets:
            raise AskfitError(f"predictions.{arm}.external: that test set needs quosr.test.file.")
    return {
        arm: {
            test_set: str(_checked(f"predictions.{arm}.{test_set}", name, read_rows))
            for test_set, name in files.items()
        }
        for arm, files in config.predictions.items()
    }


def method_files(config: Config) -> dict[str, list[str]]:
    """Check and return the source files of each design and regressor that `methods` names."""
    files = {}
    for kind, references in config.methods:
        for name, reference in references.items():
            try:
                _refuse_braces(reference)
                files[name] = source_files(reference)
            except AskfitError as error:
                raise AskfitError(f"methods.{kind}.{name}: {error}") from None
    return files


def _refuse_braces(path: str) -> None:
    if "{" in path or "}" in path:
        raise AskfitError("Snakemake cannot take a path with braces. Rename the file.")


def _checked(key: str, name: str | None, check: Callable[[Path], object]) -> Path | None:
    """Run `check` on the path that `key` names, and put the key in front of any refusal."""
    if name is None:
        return None
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser can raise.)
    try:
        _refuse_braces(str(path))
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
    """Refuse a test file in which some function has no finite value at its points."""
    from askfit.expr.program import evaluate  # It loads Numba, which most starts can do without.

    for row in read_test_file(path, own_x):
        for key, x in {"XT": row.x_score, "X": row.x}.items():
            if x and not np.isfinite(evaluate(parse(row.formula), np.array(x)[:, None])).any():
                raise AskfitError(f"{path}, line {row.line}: EQ has no finite value at any {key}.")
