"""Rehearsing one rule, or all of them."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch

from askfit.nets.device import choose_device
from askfit.studies.common.data.parquet import write_dataset
from askfit.studies.pipeline.config import Config
from askfit.studies.pipeline.rehearsal import quosr_jobs, srne_jobs
from askfit.studies.pipeline.rehearsal.bench import SAMPLE_SKELETONS, Bench, Timing, peak_memory_mb
from askfit.studies.pipeline.rehearsal.rules import GPU_RULES
from askfit.studies.pipeline.reruns.receipt import processor

log = logging.getLogger(__name__)


def rehearse(config: Config, folder: Path, rules: Iterable[str] = GPU_RULES) -> pd.DataFrame:
    """One row of measurements a rule. Each gets a new process, so its peak memory is its own."""
    rows = []
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        for rule in rules:
            log.info("Rehearsing %s", rule)
            rows.append(processes.submit(_rehearse_alone, rule, config, folder).result())
    return pd.concat(rows, ignore_index=True)


def rehearse_rule(rule: str, config: Config, device: torch.device, folder: Path) -> pd.DataFrame:
    """Its files go under `folder`, and are deleted."""
    play: Callable[[Bench], Timing] = getattr(quosr_jobs, rule, None) or getattr(srne_jobs, rule)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f"{rule}-", dir=folder) as scratch:
        bench = Bench(config, device, Path(scratch))
        timing = play(bench)
        memory_mb, gpu_memory_mb = peak_memory_mb(device)
        row = {"rule": rule, **timing._asdict(), "memory_mb": memory_mb}
        row |= {"gpu_memory_mb": gpu_memory_mb, "dataset_mb": _dataset_mb(rule, bench)}
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else processor()
    return pd.DataFrame([row | {"device": device.type, "hardware": hardware}])


def _rehearse_alone(rule: str, config: Config, folder: Path) -> pd.DataFrame:
    device = choose_device(config.compute.device, config.compute.threads)
    return rehearse_rule(rule, config, device, folder)


def _dataset_mb(rule: str, bench: Bench) -> float:
    """The size of one design's dataset. There is one for each fine-tuning of SymbolicGPT."""
    if rule != "finetune_symbolicgpt":
        return 0
    write_dataset(path := bench.folder / "sample.parquet", [bench.quosr_sample], {})
    return path.stat().st_size / 1e6 * bench.config.quosr.corpus.skeletons / SAMPLE_SKELETONS
