"""Where torch computes."""

import ctypes
import logging
import platform

import torch

from askfit.errors import AskfitError, NodeError
from askfit.nets.gpu_check import gpu_was_allocated, has_nvidia_driver, why_no_gpu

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
