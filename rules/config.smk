# Reads and checks the config. Defines `settings`, `TEST_FILE`, `ENGINE_FILES` and `PREDICTIONS`.

import json
import os
from pathlib import Path

from snakemake.logging import logger

from askfit.errors import AskfitError
from askfit.studies.pipeline import outside_files, startup
from askfit.studies.pipeline.config import Config, validate_config

ROOT = Path(workflow.basedir)


def stop(message):
    logger.error(message)
    raise SystemExit(1)


def load_config():
    """Each `configfile` puts --configfile and --config back on top of what it loads."""
    for path in [ROOT / "config.yaml", *workflow.overwrite_configfiles]:
        startup.read_config_file(Path(path))
    workflow.configfile(ROOT / "config.yaml")
    preset_file = startup.find_preset(ROOT / "workflow/presets", config.get("preset"))
    overlay = startup.read_config_file(preset_file)
    workflow.configfile(preset_file)
    checked = validate_config(config | {"preset": preset_file.stem})
    startup.check_designs(checked)
    test_file = outside_files.external_test_file(checked)
    engine_files = {key: str(path) for key, path in outside_files.engine_files(checked).items()}
    predictions = outside_files.prediction_files(checked)
    logger.info(startup.describe_preset(checked.preset, overlay))
    return checked.model_dump(), test_file and str(test_file), engine_files, predictions


def frozen_config():
    """A cluster job reads these rules again, perhaps days later.

    It must get the config that the run started with, not what config.yaml has become since.
    """
    if workflow.is_main_process:
        try:
            os.environ["ASKFIT_CONFIG"] = json.dumps(load_config())
        except AskfitError as error:
            stop(str(error))
    values, *files = json.loads(os.environ["ASKFIT_CONFIG"])
    return Config(**values), *files


settings, TEST_FILE, ENGINE_FILES, PREDICTIONS = frozen_config()
