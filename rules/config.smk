# Reads and checks the config. Defines `settings`, `TEST_FILE` and `ENGINE_FILES`.

import json
import os
from pathlib import Path

from snakemake.logging import logger

from askfit.errors import AskfitError
from askfit.pipeline import outside_files, startup
from askfit.settings.config import Config, validate_config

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
    logger.info(startup.describe_preset(checked.preset, overlay))
    return checked.model_dump(), test_file and str(test_file), engine_files


def frozen_config():
    """A cluster job reads these rules again, perhaps days later.

    It must get the config that the run started with, not what config.yaml has become since.
    """
    if workflow.is_main_process:
        try:
            os.environ["ASKFIT_CONFIG"] = json.dumps(load_config())
        except AskfitError as error:
            stop(str(error))
    values, test_file, engine_files = json.loads(os.environ["ASKFIT_CONFIG"])
    return Config(**values), test_file, engine_files


settings, TEST_FILE, ENGINE_FILES = frozen_config()


def has_gpu():
    import torch

    return torch.cuda.is_available()


onstart:
    on_this_machine = workflow.local_exec and settings.compute.device == "auto"
    training = any(job.resources.get("gpu") for job in workflow.dag.needrun_jobs())
    if settings.preset == "paper" and on_this_machine and training and not has_gpu():
        stop(
            "The paper preset needs a GPU or a cluster (--profile slurm), and this machine has no "
            "GPU.\nUse --config preset=demo (minutes) or --config preset=laptop (hours). "
            "To go on anyway, set compute.device to cpu."
        )
