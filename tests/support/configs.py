from pathlib import Path

import yaml
from snakemake.utils import update_config

from askfit.pipeline.config import validate_config
from askfit.pipeline.startup import read_defaults

ROOT = Path(__file__).parents[2]
TINY = Path(__file__).with_name("tiny.yaml")


def nested(changes):
    """{"a.b": 1} as {"a": {"b": 1}}."""
    tree = {}
    for key, value in changes.items():
        for name in reversed(key.split(".")):
            value = {name: value}
        update_config(tree, value)
    return tree


def raw_config(preset, changes=None):
    files = [ROOT / "config.yaml", ROOT / f"workflow/presets/{preset.replace('tiny', 'demo')}.yaml"]
    config = read_defaults(ROOT)
    for path in files + [TINY] * (preset == "tiny"):
        update_config(config, yaml.safe_load(path.read_text()))
    update_config(config, nested(changes or {}))
    return config


def load_config(preset, changes=None):
    return validate_config(raw_config(preset, changes))
