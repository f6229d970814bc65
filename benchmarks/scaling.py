"""Time and peak memory of whole jobs, at one size and at ten times that size."""

import tempfile
from pathlib import Path

import pandas as pd

from support.project import Project

# The corpus's shape is the paper's, and the query network the laptop preset's, barely trained.
QUERY = {"quosr.query.latent": 64, "quosr.query.hidden": 128, "quosr.query.epochs": 0.001}
ROWS = QUERY | {"quosr.corpus.constant_draws": 50, "quosr.corpus.shards": 2}
TRAINING = {"quosr.pretrain.epochs": 1, "quosr.pretrain.batch_size": 128}
CORPUS_JOBS = {
    "build_dataset/uniform-seed0": "data/quosr/uniform/seed0/train.parquet",
    "build_dataset/query-seed0": "data/quosr/query/seed0/train.parquet",
    "pretrain_symbolicgpt": "models/symbolicgpt/origin.safetensors",
}
EVOLUTION_JOBS = {"evolve_srne/srne-seed0": "models/srne/srne/seed0.safetensors"}


def measure(size: str, changes: dict[str, object], jobs: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Project.create(Path(folder), changes)
        project.run("--cores", 1, *(f"results/tiny/{output}" for output in jobs.values()))
        for job in jobs:
            used = pd.read_csv(project.results / f"benchmarks/{job}.tsv", sep="\t").iloc[0]
            print(f"{job}, {size}: {used['s']:.1f} s, {used['max_rss']:.0f} MB", flush=True)


if __name__ == "__main__":  # the process that runs Snakemake imports this file again
    for skeletons in (1000, 10_000):
        changes = ROWS | TRAINING | {"quosr.corpus.skeletons": skeletons}
        measure(f"{50 * skeletons} rows", changes, CORPUS_JOBS)
    for generations in (1000, 10_000):
        changes = {"srne.evolve.generations": generations}
        measure(f"{generations} generations", changes, EVOLUTION_JOBS)
