# Loads the config, and defines the paths and helpers that the other rule files use.

import json
import sys
from pathlib import Path

from pydantic import BaseModel
from snakemake.cli import parse_args
from snakemake.logging import logger

from askfit.errors import AskfitError
from askfit.pipeline import startup
from askfit.pipeline.config import Config
from askfit.pipeline.digest import code_digest
from askfit.pipeline.folders import rehearsal_folder, results_folder
from askfit.pipeline.sweep import plan_sweep
from askfit.seeds import derive_seed

# This is askfit's own folder, also when another workflow uses askfit as a module.
ROOT = Path(str(workflow.current_basedir)).resolve().parent
sys.path.insert(0, str(ROOT / "workflow"))

from hooks import frozen_config
from hooks.introspection import config_overrides, script_of, threads_were_set


def stop(message):
    """End the run with a message, and without a traceback."""
    logger.error(message)
    raise SystemExit(1)


def is_rehearsal():
    """Return whether the command line asks for the rehearsal, which a module may have renamed."""
    if not any(word.endswith("rehearse") for word in sys.argv):
        return False
    _, arguments = parse_args(sys.argv[1:])  # The workflow learns its targets only after loading.
    asked = {target.endswith("rehearse") for target in arguments.targets or []}
    if len(asked) > 1:
        raise AskfitError("The rehearsal cuts every GPU job short, so ask for rehearse by itself.")
    return True in asked


def load_config():
    """Merge the layers of the config, and check the result and every file that it names."""
    for path in workflow.overwrite_configfiles:
        startup.read_config_file(Path(path))  # Snakemake has read it, but without these checks.
    checked = startup.merge_layers(ROOT, config_overrides(workflow, config))
    startup.check_arm_names(checked)
    plan_sweep(checked)  # It refuses a faulty key or value now, and not after some of the runs.
    files = startup.check_named_files(checked)
    logger.info(startup.describe_preset(ROOT, checked.preset))
    return checked.model_dump(), files._asdict(), is_rehearsal()


try:
    config, named_files, REHEARSING = frozen_config.load_once(workflow, load_config)
except AskfitError as error:
    stop(str(error))

settings = Config(**config)
quosr, srne = settings.quosr, settings.srne
NAMED_FILES = startup.NamedFiles(**named_files)

RESULTS = results_folder(settings.preset, settings.run)
if REHEARSING:
    RESULTS = rehearsal_folder(RESULTS)
DATA = f"{RESULTS}/data"
MODELS = f"{RESULTS}/models"
TABLES = f"{RESULTS}/tables"
FIGURES = f"{RESULTS}/figures"
LOGS = f"{RESULTS}/logs"
BENCHMARKS = f"{RESULTS}/benchmarks"
RESUME = f"{RESULTS}/resume"

GPUS = int(settings.compute.device != "cpu")  # A job that can use a GPU asks for this many.


wildcard_constraints:
    corpus="quosr|srne",
    design="[a-z][a-z0-9_]*",
    arm="[a-z][a-z0-9_]*",
    split="[a-z_]+",
    test_set="generated|external|sweep",
    shard=r"\d+",
    seed=r"\d+",


def recipe(seed=None, **sections):
    """Return a rule's one param: its settings, its seed and its script's digest, as JSON.

    A job reruns when this text changes, so pass only the sections that the script reads.
    `seed` is the label from which the job's seed is derived, and may hold wildcards. It leaves
    out the arm where arms share their random draws. The label and any section may also be a
    function of the wildcards.
    """

    def as_json(wildcards):
        values = {
            name: section(wildcards) if callable(section) else section
            for name, section in sections.items()
        }
        values["code"] = code_digest(script_of(workflow, as_json, wildcards))
        if REHEARSING:  # No other run can then take these results for its own.
            values["rehearsal"] = str(RESULTS)
        if seed:
            label = seed(wildcards) if callable(seed) else seed.format(**wildcards)
            values["seed"] = derive_seed(settings.seed, label)
        return json.dumps(values, sort_keys=True, default=BaseModel.model_dump)

    return as_json


def compute(resume="", device=settings.compute.device):
    """Return the resources that tell a job how to run its network. Resources rerun nothing.

    `resume` names the file in which the job saves its state, and may hold wildcards.
    """
    return {
        "device": device,
        "torch_threads": torch_threads,
        "require_learning": int(settings.compute.require_learning),
        "checkpoint_seconds": str(settings.compute.checkpoint_seconds),
        "resume_file": resume_file(resume and f"{resume}.safetensors"),
    }


def torch_threads(wildcards, threads, rulename):
    """Return the number of threads that a job computes on.

    Results depend on this number, so `--set-threads` changes it, but `--cores` does not.
    """
    return threads if threads_were_set(workflow, rulename) else settings.compute.threads


def resume_file(name):
    """Return the function that gives the path of a job's saved state, if it saves any."""
    return lambda wildcards: name and f"{RESUME}/{name}".format(**wildcards)


def expressions(corpus, split):
    """Return the files that hold one split of the corpus `quosr` or `srne`."""
    if split == "external":
        return [f"{DATA}/quosr/external.parquet"]
    shards = getattr(settings, corpus).corpus.shards if split == "train" else 1
    return [f"{DATA}/{corpus}/expressions/{split}-{shard}.parquet" for shard in range(shards)]


def prediction_score_files(test_sets):
    """Return the scores, on these test sets, of the methods that `predictions` names."""
    return [
        f"{TABLES}/cases/own/{arm}-{name}.parquet"
        for arm, files in sorted(NAMED_FILES.predictions.items())
        for name in test_sets
        if name in files
    ]


def captioned(path, category):
    """Mark an output for `snakemake --report`, with its caption from workflow/report."""
    return report(
        path,
        caption=str(ROOT / f"workflow/report/{Path(path).stem}.rst"),
        category=category,
        labels={"result": Path(path).name},
    )
