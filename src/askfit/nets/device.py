"""Choose the device on which torch computes, and configure torch for it.

A job that was given a GPU never falls back to the CPU, where it would run out of time. It fails at
once instead, with a message that says why the GPU cannot be used and what to do about it.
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

log = logging.getLogger(__name__)

# SLURM sets one of these in a job that holds a GPU, whether it was requested by --gpus or --gres.
_SLURM_GPU_VARIABLES = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_GPUS")
_MIN_DRIVER_VERSION = {12: 525, 13: 580}  # on Linux, for each major version of CUDA
_INSTALL_HINT = "(pytorch.org has the command)"


def choose_device(choice: str, threads: int) -> torch.device:
    """Return the device for `choice`, which is "auto", "cpu" or "cuda", and set torch up for it.

    "auto" takes a GPU if one works. In a job that SLURM gave a GPU it means "cuda", which raises if
    no GPU works. The number of `threads` is fixed, because the rounding of sums depends on it.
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
    # A confident network has subnormal gradients, and arithmetic on those is very slow.
    torch.set_flush_denormal(True)
    log.info("Computing on the CPU with %d thread%s", threads, "s" if threads > 1 else "")
    return torch.device("cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that computes in bfloat16 on a GPU that has it, and else in float32."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled)


def gpu_was_allocated() -> bool:
    """Return whether SLURM gave this job a GPU."""
    return any(name in os.environ for name in _SLURM_GPU_VARIABLES)


def has_nvidia_driver() -> bool:
    """Return whether this machine has NVIDIA's driver loaded."""
    return Path("/proc/driver/nvidia/version").exists()


def why_no_gpu() -> str | None:
    """Return why torch cannot use a GPU and what to do, or None if a test computation succeeds."""
    name = f"torch {torch.__version__}"
    if not torch.version.cuda:
        return f"{name} is built without CUDA. Install a CUDA build of it {_INSTALL_HINT}."
    try:
        with warnings.catch_warnings(action="ignore"):
            (torch.ones(2, 2, device="cuda") @ torch.ones(2, 2, device="cuda")).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        message = str(error).strip().splitlines()[0].rstrip(".") + "."
    else:
        return None
    driver = _driver_version()
    needed = _MIN_DRIVER_VERSION.get(int(torch.version.cuda.split(".")[0]))
    if "too old" in message or (driver and needed and driver < needed):
        version = f" ({driver})" if driver else ""
        return (
            f"{name} is built for CUDA {torch.version.cuda}, and this NVIDIA driver{version} is "
            f"too old for that. Install torch's CUDA 12.6 build {_INSTALL_HINT}, or have the "
            "driver updated."
        )
    if "no kernel image" in message:
        return (
            f"{name} has no kernels for this model of GPU. Ask for another gpu_model, or install "
            f"a build that has them {_INSTALL_HINT}."
        )
    return (
        f"{name} says: {message} Check that `nvidia-smi` lists a GPU in such a job, and that "
        f"nothing changes CUDA_VISIBLE_DEVICES (now {os.environ.get('CUDA_VISIBLE_DEVICES')})."
    )


def _driver_version() -> int | None:
    """Return the major version of the NVIDIA driver, or None if `nvidia-smi` gives none."""
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        output = subprocess.run(command, capture_output=True, text=True, timeout=10).stdout
        return int(output.partition(".")[0])
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None


def _reuse_freed_memory() -> None:
    """Make glibc keep up to 1 GiB of freed memory, and reuse it for tensors of up to 256 MiB.

    By default it returns each large tensor to the system, and the page faults of allocating it
    again can double the time of a training step.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # the option numbers in malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 28)
