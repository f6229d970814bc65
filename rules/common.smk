# Paths and helpers, so that the other rule files only declare.

import json
import sys

from pydantic import BaseModel

from askfit.studies.common.data.test_files import PUBLIC_SHA256, PUBLIC_URL
from askfit.pipeline.digest import PACKAGE, code_digest
from askfit.pipeline.folders import results_folder
from askfit.pipeline.pysr_env import spec_digest
from askfit.pipeline.receipts import content_sha256
from askfit.seeds import derive_seed

quosr, srne = settings.quosr, settings.srne
pysr, symformer = settings.baselines.pysr, settings.baselines.symformer

RESULTS = results_folder(settings.preset, settings.run)
DATA, MODELS, TABLES, FIGURES, LOGS, BENCHMARKS, RESUME = (
    f"{RESULTS}/{folder}"
    for folder in ["data", "models", "tables", "figures", "logs", "benchmarks", "resume"]
)
SCRIPTS = ROOT / "workflow/scripts"
PYSR_SPEC = ROOT / "envs/pysr.yaml"
PYSR_LAUNCHER = f".envs/pysr-{spec_digest(PYSR_SPEC)}/launch"

GPUS = int(settings.compute.device != "cpu")  # for each job that can use one
QUOSR_TEST_SETS = settings.quosr_test_sets
DOWNLOADED_TEST_FILE = DATA + "/quosr/public_test.jsonl"
TEST_FILE_URL = quosr.test.url or PUBLIC_URL
TEST_FILE_SHA256 = quosr.test.sha256 or PUBLIC_SHA256


wildcard_constraints:
    corpus="quosr|srne",
    design="[a-z][a-z0-9_]*",
    arm="[a-z][a-z0-9_]*",
    split="[a-z_]+",
    test_set="generated|external|sweep",
    shard=r"\d+",
    seed=r"\d+",


def recipe(script, seed=None, **sections):
    """A job's one param: its code's digest, its seed and its settings, as JSON with sorted keys.

    The job reruns when this text changes. `script` and `seed` may hold wildcards, and they
    and any section may be a function of them. A seed leaves the arm out where arms share their draws.
    """

    def as_json(wildcards):
        values = {
            name: section(wildcards) if callable(section) else section
            for name, section in sections.items()
        }
        values["code"] = code_digest(SCRIPTS / f"{filled_in(script, wildcards)}.py")
        if seed:
            values["seed"] = derive_seed(settings.seed, filled_in(seed, wildcards))
        return json.dumps(values, sort_keys=True, default=BaseModel.model_dump)

    return as_json


def filled_in(text, wildcards):
    return text(wildcards) if callable(text) else text.format(**wildcards)


def torch_threads(wildcards, threads, rulename):
    """Results depend on this number, so `--set-threads` changes it, and `--cores` alone does not."""
    was_set = rulename in workflow.resource_settings.overwrite_threads
    return threads if was_set else settings.compute.threads


def resume_file(name):
    return lambda wildcards: name and f"{RESUME}/{name}".format(**wildcards)


def compute(resume="", device=settings.compute.device):
    """What a job that runs a network needs to know. As resources, these rerun nothing."""
    return {
        "device": device,
        "torch_threads": torch_threads,
        "require_learning": int(settings.compute.require_learning),
        "checkpoint_seconds": str(settings.compute.checkpoint_seconds),
        "resume_file": resume_file(resume and f"{resume}.safetensors"),
    }


def expressions(corpus, split):
    if split == "external":
        return [f"{DATA}/quosr/external.parquet"]
    shards = getattr(settings, corpus).corpus.shards if split == "train" else 1
    return [f"{DATA}/{corpus}/expressions/{split}-{shard}.parquet" for shard in range(shards)]


def split_size(wildcards):
    """A training split's size is in its corpus section. A test set's comes from the test section."""
    if wildcards.corpus == "quosr":
        sizes = {"validation": quosr.corpus.validation, "generated": quosr.test.cases}
    else:
        sizes = dict(srne.corpus) | dict(srne.test) | {"evolution": srne.evolve.equations}
    return sizes.get(wildcards.split)


def evolution_size(wildcards):
    """Of the generated sets, only `novel` depends on which equations evolution uses."""
    return srne.evolve.equations if wildcards.split == "novel" else 0


def content_digest(name):
    """Of an outside file, or of each file in an outside folder."""
    if not name:
        return None
    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else [Path(name)]
    return {str(file.relative_to(name)): content_sha256(file) for file in files if file.is_file()}


def captioned(path, study):
    name = Path(path).stem
    return report(
        path,
        caption=str(ROOT / f"workflow/report/{name}.rst"),
        category=study,
        labels={"result": Path(path).name},
    )
