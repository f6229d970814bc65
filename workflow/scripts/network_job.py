"""The base of every script that runs a network. It adds a device and resumable state to `Job`.

These come from the rule's resources (see `compute` in rules/common.smk) and not from its recipe, so
changing them reruns nothing. The class is apart from `Job` so that other scripts need no torch.
"""

import hashlib
import json
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import torch
from job import Job

from askfit.nets.checkpoint import ResumeFile
from askfit.nets.device import choose_device
from askfit.nets.training import Run
from askfit.pipeline.curves import CurveWriter, live_folder
from askfit.pipeline.receipts import deadline, max_save_interval
from askfit.progress import curve_listeners
from askfit.studies.common.data.corpus import write_table


class NetworkJob(Job):
    """This job trains or evaluates a network."""

    def __new__(cls, snakemake):
        """In a rehearsal, give a GPU rule a job that stops early and measures itself."""
        is_gpu_rule = snakemake.resources.get("gpu") is not None
        if is_gpu_rule and "rehearsal" in json.loads(snakemake.params.recipe):
            # A plain import would put the rehearsal's code into the digest of every real job.
            cls = import_module("rehearsal_job").RehearsalJob
        return super().__new__(cls)

    def __enter__(self):
        """Start the job. If it has the output `curve`, also write that curve as it grows."""
        super().__enter__()
        if curve := self.snakemake.output.get("curve"):
            curve_listeners.append(CurveWriter(live_folder(Path(curve))))
        return self

    def __exit__(self, *exception):
        while curve_listeners:
            curve_listeners.pop().close()
        super().__exit__(*exception)

    @cached_property
    def device(self) -> torch.device:
        """Return the device to compute on. The first use also sets torch's number of threads."""
        resources = self.snakemake.resources
        return choose_device(resources.device, resources.torch_threads)

    def find_hardware(self) -> str:
        """Return the name of the GPU, or that of the processor if the job uses no GPU."""
        on_gpu = self.device.type == "cuda"
        return torch.cuda.get_device_name() if on_gpu else super().find_hardware()

    @cached_property
    def resume(self) -> ResumeFile:
        """Return the file in which the job saves its state, to resume from after an interruption.

        It is not a declared output, since Snakemake deletes those when a job fails. State that was
        saved under another recipe, other inputs or other versions of the libraries is ignored.
        """
        versions = map(version, ["torch", "numpy", "numba"])
        key = " ".join([self.snakemake.params.recipe, *versions, *self.input_sha256])
        resources = self.snakemake.resources
        return ResumeFile(
            Path(resources.resume_file),
            hashlib.sha256(key.encode()).hexdigest(),
            float(resources.checkpoint_seconds),
            max_save_interval(),
            deadline(),
        )

    @property
    def run(self) -> Run:
        """Return what the training loop needs besides its settings."""
        require_learning = bool(self.snakemake.resources.require_learning)
        return Run(self.seed, self.device, self.resume, require_learning)

    @property
    def generations(self) -> int:
        """Return the number of generations for which an evolution job runs."""
        return self.snakemake.params.generations

    def finish(
        self, network: torch.nn.Module, curve: pd.DataFrame, keep_resume: bool = False
    ) -> None:
        """Write the outputs `model` and `curve`, and delete the saved state unless it is kept."""
        network.save(self.output("model"), self.recipe)
        write_table(self.output("curve"), curve, self.recipe)
        if not keep_resume:
            self.resume.path.unlink(missing_ok=True)
