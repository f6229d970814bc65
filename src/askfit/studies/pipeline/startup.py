"""Reading the layers of the config, before any job starts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from askfit.errors import AskfitError
from askfit.studies.common.data.designs import DESIGNS
from askfit.studies.pipeline.config import Config, leaves, validate_config
from askfit.studies.srne.arms import LITERAL, PARETO
from askfit.text import read_utf8

OTHER_ARMS = [
    *PARETO,
    *LITERAL,
    "pretrained",
    "leaky",
    "pysr",
    "symbolicgpt",
    "nesymres",
    "symformer",
]
ADAPTING_ARMS = ["bayes", "best_fixed", "query_adaptive", "query_adaptive_pooled"]
KEPT_NAMES = r"^(repaired|srne_pareto)|_(shuffled|misled|unguarded)$"


def read_layers(root: Path, overlays: Sequence[Path] = ()) -> Config:
    """The config of the workflow in `root` as Snakemake would merge it, for those without it."""
    base, *own = map(read_config_file, [root / "config.yaml", *overlays])
    preset = find_preset(root / "workflow/presets", reduce(_merged, own, base).get("preset"))
    return validate_config(reduce(_merged, [read_config_file(preset), *own], base))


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
    """Refuses an arm whose name is unknown, taken or kept for a control."""
    quosr, reserved = config.quosr, [*DESIGNS, "query", "origin", "query_improved", *ADAPTING_ARMS]
    for name in quosr.variants:
        if name in reserved:
            raise AskfitError(f"quosr.variants: the name {name} is taken. Choose another.")
    for name in [*quosr.designs, *quosr.ablations]:
        if name.endswith(("_shuffled", "_misled")):
            raise AskfitError(f"quosr: the ending of {name} is kept for controls. Rename it.")
    if (by_form := quosr.query_of("query_expr")) is None or by_form.representation != "expr":
        raise AskfitError("quosr.variants: Figure 4 needs query_expr, with representation expr.")
    known = [*DESIGNS, "query", *quosr.variants]
    for name in config.predictions:
        if name in [*reserved, *known, *OTHER_ARMS] or re.search(KEPT_NAMES, name):
            raise AskfitError(f"predictions: the name {name} is kept for askfit's own arms.")
    if unknown := sorted(set(quosr.designs) - set(known)):
        raise AskfitError(f"quosr.designs: {unknown[0]} is not one of {', '.join(known)}")
