"""Reads and checks the config. Defines `settings` and `TEST_FILE`."""

import json
import os
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from askfit.errors import AskfitError
from askfit.pipeline import startup
from askfit.settings.config import Config, validate_config

ROOT = Path(workflow.basedir)

if workflow.is_main_process:
    try:
        for path in [ROOT / "config.yaml", *workflow.overwrite_configfiles]:
            startup.read_config_file(Path(path))

        configfile: ROOT / "config.yaml"

        preset_file = startup.find_preset(ROOT / "workflow/presets", config.get("preset"))
        preset = startup.read_config_file(preset_file)

        configfile: preset_file

        settings = validate_config(config)
        TEST_FILE = startup.external_test_file(settings)
    except AskfitError as error:
        logger.error(str(error))
        raise SystemExit(1) from None
    logger.info(startup.describe_preset(settings.preset, preset))
    os.environ["ASKFIT_CONFIG"] = json.dumps([settings.model_dump(), TEST_FILE], default=str)
else:
    # A cluster job reads this file again, perhaps days later. It must get the config that the run
    # started with, not what config.yaml has been edited to since.
    frozen, TEST_FILE = json.loads(os.environ["ASKFIT_CONFIG"])
    settings = Config(**frozen)


def has_gpu():
    import torch

    return torch.cuda.is_available()


onstart:
    on_this_machine = workflow.local_exec and settings.compute.device == "auto"
    training = any(job.resources.get("gpu") for job in workflow.dag.needrun_jobs())
    if settings.preset == "paper" and on_this_machine and training and not has_gpu():
        logger.error(
            "The paper preset needs a GPU or a cluster (--profile slurm), and this machine has no "
            "GPU.\nUse --config preset=demo (minutes) or --config preset=laptop (hours). "
            "To go on anyway, set compute.device to cpu."
        )
        raise SystemExit(1)
