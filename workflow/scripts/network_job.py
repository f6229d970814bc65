"""A job that runs a network: its device, and the state that it resumes from."""

import hashlib
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import torch
from job import Job

from askfit.data.parquet import write_table
from askfit.nets.device import choose_device
from askfit.regress.resume import ResumeFile


class NetworkJob(Job):
    @cached_property
    def device(self) -> torch.device:
        resources = self.snakemake.resources
        return choose_device(resources.device, resources.torch_threads)

    @property
    def hardware(self) -> str:
        return torch.cuda.get_device_name() if self.device.type == "cuda" else super().hardware

    @cached_property
    def resume(self) -> ResumeFile:
        """Not a declared output, since Snakemake deletes those when a job fails."""
        key = hashlib.sha256(self.snakemake.params.recipe.encode())
        key.update(" ".join(map(version, ["torch", "numpy", "numba"])).encode())
        for path in self.inputs():
            with path.open("rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
        resources = self.snakemake.resources
        path = Path(f"{resources.resume_file}.safetensors")
        return ResumeFile(path, key.hexdigest(), float(resources.checkpoint_seconds))

    def finish(
        self, network: torch.nn.Module, curve: pd.DataFrame, keep_resume: bool = False
    ) -> None:
        network.save(self.output("model"), self.recipe)
        write_table(self.output("curve"), curve, self.recipe)
        if not keep_resume:
            self.resume.path.unlink(missing_ok=True)
