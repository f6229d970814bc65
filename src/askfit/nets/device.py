"""Whether torch can really use a GPU here, and if not, why and what to do.

Where torch computes.
"""

import ctypes
import logging
import os
import platform
import subprocess
import warnings
from pathlib import Path

import torch

from askfit.errors import AskfitError, NodeError

# SLURM sets these in a job that holds a GPU, whether it asked with --gpus or --gres.
_ALLOCATED = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_GPUS")
_OLDEST_DRIVER = {12: 525, 13: 580}  # on Linux, by CUDA's major version
_REINSTALL = "(pytorch.org has the command)"


def gpu_was_allocated() -> bool:
    """Whether SLURM gave this job a GPU."""
    return any(name in os.environ for name in _ALLOCATED)


def has_nvidia_driver() -> bool:
    """Whether this machine has NVIDIA's driver loaded."""
    return Path("/proc/driver/nvidia/version").exists()


def why_no_gpu() -> str | None:
    """The cause and its cure, or None if a kernel does run on the GPU."""
    name = f"torch {torch.__version__}"
    if not torch.version.cuda:
        return f"{name} is built without CUDA. Install a CUDA build of it {_REINSTALL}."
    try:
        with warnings.catch_warnings(action="ignore"):
            (torch.ones(2, 2, device="cuda") @ torch.ones(2, 2, device="cuda")).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        complaint = str(error).strip().splitlines()[0].rstrip(".") + "."
    else:
        return None
    driver, needed = _driver_version(), _OLDEST_DRIVER.get(int(torch.version.cuda.split(".")[0]))
    if "too old" in complaint or (driver and needed and driver < needed):
        return (
            f"{name} is built for CUDA {torch.version.cuda}, and this NVIDIA driver"
            f"{f' ({driver})' * bool(driver)} is too old for that. Install torch's CUDA 12.6 build "
            f"{_REINSTALL}, or have the driver updated."
        )
    if "no kernel image" in complaint:
        return (
            f"{name} has no kernels for this model of GPU. Ask for another gpu_model, or install "
            f"a build that has them {_REINSTALL}."
        )
    return (
        f"{name} says: {complaint} Check that `nvidia-smi` lists a GPU in such a job, and that "
        f"nothing changes CUDA_VISIBLE_DEVICES (now {os.environ.get('CUDA_VISIBLE_DEVICES')})."
    )


def _driver_version() -> int | None:
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=10).stdout
        return int(answer.partition(".")[0])
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None


log = logging.getLogger(__name__)


def choose_device(choice: str, threads: int) -> torch.device:
    """`choice` is auto, cpu or cuda. In a job that was given a GPU, auto means cuda.

    The thread count is fixed, since sums depend on it.
    """
    torch.set_num_threads(threads)
    if choice != "cpu":
        if not (cause := why_no_gpu()):
            # cuDNN's attention plans anew for each shape, and packed batches differ in shape.
            torch.backends.cuda.enable_cudnn_sdp(False)
            # TF32 stays off. It would round the measured points to 3 digits as they enter.
            log.info("Computing on CUDA: %s", torch.cuda.get_device_name())
            return torch.device("cuda")
        if choice == "cuda" or gpu_was_allocated():
            # A build of torch without CUDA is the same on every node. Any other cause may not be.
            raise (NodeError if torch.version.cuda else AskfitError)(
                f"This job is meant for a GPU, and cannot use one: {cause} "
                "To do without GPUs, set compute.device to cpu."
            )
        if has_nvidia_driver():
            log.warning("This machine's GPU goes unused: %s", cause)
    _reuse_freed_memory()
    torch.set_flush_denormal(True)  # a confident network's tiny gradients are very slow otherwise
    log.info("Computing on the CPU with %d thread%s", threads, "s" * (threads > 1))
    return torch.device("cpu")


def _reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and the page faults can double a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 28)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bf16 on GPUs that have it. The CPU keeps float32."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled)
