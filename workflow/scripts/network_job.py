"""A job that runs a network: its device, and the state that it resumes from."""

import hashlib
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import torch
from job import Job

from askfit.nets.checkpoint import ResumeFile
from askfit.nets.device import choose_device
from askfit.nets.training import Run
from askfit.pipeline.receipts import deadline, longest_interval
from askfit.studies.common.data.corpus import write_table


class NetworkJob(Job):
    @cached_property
    def device(self) -> torch.device:
        resources = self.snakemake.resources
        return choose_device(resources.device, resources.torch_threads)

    def find_hardware(self) -> str:
        on_gpu = self.device.type == "cuda"
        return torch.cuda.get_device_name() if on_gpu else super().find_hardware()

    @cached_property
    def resume(self) -> ResumeFile:
        """Not a declared output, since Snakemake deletes those when a job fails."""
        versions = map(version, ["torch", "numpy", "numba"])
        key = " ".join([self.snakemake.params.recipe, *versions, *self.input_sha256])
        resources = self.snakemake.resources
        return ResumeFile(
            Path(resources.resume_file),
            hashlib.sha256(key.encode()).hexdigest(),
            float(resources.checkpoint_seconds),
            longest_interval(),
            deadline(),
        )

    @property
    def run(self) -> Run:
        require_learning = bool(self.snakemake.resources.require_learning)
        return Run(self.seed, self.device, self.resume, require_learning)

    def finish(
        self, network: torch.nn.Module, curve: pd.DataFrame, keep_resume: bool = False
    ) -> None:
        network.save(self.output("model"), self.recipe)
        write_table(self.output("curve"), curve, self.recipe)
        if not keep_resume:
            self.resume.path.unlink(missing_ok=True)
