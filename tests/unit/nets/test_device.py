"""The choice of device is tested with torch patched to fail as it does with an unusable GPU."""

import pytest
import torch

from askfit.errors import AskfitError, NodeError
from askfit.nets import device


@pytest.fixture(autouse=True)
def leave_this_process_as_it_is(monkeypatch):
    monkeypatch.setattr(device, "_reuse_freed_memory", lambda: None)
    monkeypatch.setattr(torch, "set_flush_denormal", lambda mode: None)
    for name in device._SLURM_GPU_VARIABLES:
        monkeypatch.delenv(name, raising=False)


def break_cuda(monkeypatch, build, message, driver=None):
    def fail(*args, **options):
        raise RuntimeError(message)

    monkeypatch.setattr(torch.version, "cuda", build)
    monkeypatch.setattr(torch, "ones", fail)
    monkeypatch.setattr(device, "_driver_version", lambda: driver)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ((None, ""), "built without CUDA. Install a CUDA build"),
        (("13.0", "The NVIDIA driver on your system is too old"), "CUDA 12.6 build"),
        (("13.0", "CUDA error: unknown", 550), r"driver \(550\) is too old"),
        (("13.0", "CUDA error: no kernel image is available", 580), "another gpu_model"),
        (("13.0", "No CUDA GPUs are available", 580), "No CUDA GPUs .* CUDA_VISIBLE_DEVICES"),
    ],
)
def test_a_job_that_holds_a_gpu_never_falls_back_to_the_cpu(monkeypatch, fault, advice):
    break_cuda(monkeypatch, *fault)
    assert device.choose_device("auto", 1).type == "cpu"
    with pytest.raises(AskfitError, match=advice):
        device.choose_device("cuda", 1)
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    with pytest.raises(AskfitError, match=advice) as raised:
        device.choose_device("auto", 1)
    # Another node may have a GPU that works, but it has the same build of torch.
    assert isinstance(raised.value, NodeError) == bool(fault[0])
    assert device.choose_device("cpu", 1).type == "cpu"


def test_on_a_gpu_attention_avoids_cudnn_and_the_points_keep_their_digits(monkeypatch):
    monkeypatch.setattr(device, "why_no_gpu", lambda: None)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "a GPU")
    torch.backends.cuda.enable_cudnn_sdp(True)
    assert device.choose_device("auto", 1).type == "cuda"
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.get_float32_matmul_precision() == "highest"
