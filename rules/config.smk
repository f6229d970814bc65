# Reads and checks the config. Defines `settings`, `TEST_FILE`, `ENGINE_FILES` and `PREDICTIONS`.

import sys
from pathlib import Path

from snakemake.logging import logger

from askfit.errors import AskfitError
from askfit.pipeline import startup as outside_files
from askfit.pipeline import startup
from askfit.pipeline.config import Config

# This is askfit's own folder, also when another workflow uses askfit as a module.
ROOT = Path(str(workflow.current_basedir)).resolve().parent
sys.path.insert(0, str(ROOT / "workflow"))

from hooks import frozen_config


def stop(message):
    logger.error(message)
    raise SystemExit(1)


def overrides():
    """Return what goes on top of the preset: --configfile and --config, or a module's `config:`."""
    if workflow.modifier.skip_configfile or workflow.modifier.is_main_snakefile():
        return dict(config)
    # The command line of a calling workflow holds that workflow's own keys too.
    given = workflow.config_settings.overwrite_config
    return {key: value for key, value in given.items() if key in Config.model_fields}


def load_config():
    for path in workflow.overwrite_configfiles:
        startup.read_config_file(Path(path))  # Snakemake has read it, but without these checks.
    checked = startup.merge_layers(ROOT, overrides())
    startup.check_designs(checked)
    test_file = outside_files.external_test_file(checked)
    engine_files = {key: str(path) for key, path in outside_files.engine_files(checked).items()}
    predictions = outside_files.prediction_files(checked)
    logger.info(startup.describe_preset(ROOT, checked.preset))
    return checked.model_dump(), test_file and str(test_file), engine_files, predictions


try:
    config, TEST_FILE, ENGINE_FILES, PREDICTIONS = frozen_config.load_once(workflow, load_config)
except AskfitError as error:
    stop(str(error))
settings = Config(**config)
