"""Reading the layers of the config, before any job starts."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from askfit.errors import AskfitError
from askfit.studies.common.data.designs import DESIGNS
from askfit.studies.pipeline.config import Config, leaves, validate_config
from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.srne import arms as srne_arms
from askfit.text import read_utf8

KEPT_NAMES = r"^(repaired|srne_pareto)|_(shuffled|misled|unguarded)$"


def read_layers(root: Path, overlays: Sequence[Path] = ()) -> Config:
    """Return the config of the workflow in `root`, with these files on top of its preset."""
    return merge_layers(root, reduce(_merged, map(read_config_file, overlays), {}))


def merge_layers(root: Path, overrides: dict[str, Any]) -> Config:
    """Merge config.yaml, the preset and `overrides`, in that order, and check the result."""
    base = read_config_file(root / "config.yaml")
    preset = find_preset(root / "workflow/presets", (base | overrides).get("preset"))
    layers = [base, read_config_file(preset), overrides, {"preset": preset.stem}]
    return validate_config(reduce(_merged, layers))


def _merged(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: _merged(below.get(key), value) for key, value in above.items()}


def read_config_file(path: Path) -> dict[str, Any]:
    """Snakemake names no line for bad YAML, and lets a repeated key hide the first in silence."""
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
        for place, (key, value) in enumerate(node.value):
            if key.value in names[:place]:
                yield key
            yield from _repeated_keys(value)


def find_preset(folder: Path, name: object) -> Path:
    """The file of the preset with this name."""
    presets = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    if str(name) not in presets:
        raise AskfitError(f"preset: should be one of {', '.join(presets)} (got {name!r})")
    if "preset" in read_config_file(path := presets[str(name)]):
        raise AskfitError(f"{path}: remove the key preset. A preset is named by its file.")
    return path


def describe_preset(root: Path, name: str) -> str:
    """Says what the preset masks: edits to those keys in config.yaml would seem to do nothing."""
    sections: dict[str, list[str]] = {}
    for key, _ in leaves(read_config_file(find_preset(root / "workflow/presets", name))):
        section, _, last = key.rpartition(".")
        sections.setdefault(section, []).append(last)
    lines = [f"  {section or '(top)'}: {', '.join(keys)}" for section, keys in sections.items()]
    masks = " It overrides these keys of config.yaml:" if lines else ""
    return "\n".join([f"Preset {name}.{masks}", *lines])


def check_designs(config: Config) -> None:
    """Refuses an arm whose name is unknown, taken or kept for a control."""
    quosr = config.quosr
    not_variants = [arm.name for arm in quosr_arms.BUILT_IN.values() if arm.chooser != "query"]
    reserved = [*DESIGNS, "query", *not_variants]
    for name in quosr.variants:
        if name in reserved:
            raise AskfitError(f"quosr.variants: the name {name} is taken. Choose another.")
    for name in [*quosr.designs, *quosr.extra_designs, *quosr.ablations]:
        if quosr_arms.arm_named(name).control:
            raise AskfitError(f"quosr: the ending of {name} is kept for controls. Rename it.")
    if (by_form := quosr.query_of("query_expr")) is None or by_form.representation != "expr":
        raise AskfitError("quosr.variants: Figure 4 needs query_expr, with representation expr.")
    known = [*DESIGNS, "query", *quosr.variants]
    for name in config.predictions:
        if name in [*reserved, *known, *srne_arms.BUILT_IN] or re.search(KEPT_NAMES, name):
            raise AskfitError(f"predictions: the name {name} is kept for askfit's own arms.")
    for key in ("designs", "extra_designs"):
        if unknown := sorted(set(getattr(quosr, key)) - set(known)):
            raise AskfitError(f"quosr.{key}: {unknown[0]} is not one of {', '.join(known)}")
