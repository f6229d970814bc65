"""The stand-in GPU's tensors, its checks and its counts."""

import os
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch
import torch._dynamo  # It inspects torch as it loads, so it must load before torch is patched.
from torch.nn import functional
from torch.optim import optimizer
from torch.utils import _foreach_utils
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

from support.stand_in_gpu import SICK_NODES_VARIABLE

NAME = "Stand-in GPU"
MEMORY_BYTES = 80 * 10**9
CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")

aten = torch.ops.aten
TRANSFERS = {aten._to_copy, aten.copy_}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
# The host must wait for these, because it needs their value or the size of their result.
BLOCKING = {aten._local_scalar_dense, aten.equal, aten.is_nonzero, aten.nonzero, aten.bincount}
BLOCKING |= {aten.masked_select, aten._unique2, aten.unique_consecutive, aten.unique_dim}
# These only allocate memory or describe it.
WITHOUT_KERNEL = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty}
WITHOUT_KERNEL |= {aten.new_empty_strided, aten._unsafe_view, aten._local_scalar_dense}


@dataclass
class Counts:
    """Launches and syncs, by the line of askfit that caused them.

    A launch is one call of an operator that computes or copies, which is what costs Python its
    time. A sync is a point at which the host has to wait for the GPU.
    """

    launches: Counter = field(default_factory=Counter)
    syncs: Counter = field(default_factory=Counter)


_counters = []
_gpu_generators = {}  # By the address of each, which is all that a dispatched call keeps of it.
_process_that_used_cuda = None


@contextmanager
def counting():
    """Count what the body of the `with` statement asks of the GPU."""
    _counters.append(Counts())
    try:
        yield _counters[-1]
    finally:
        _counters.pop()


class GpuTensor(torch.Tensor):
    """A tensor that reports the device `cuda`, and keeps its values in a CPU tensor."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls,
            values.size(),
            strides=values.stride(),
            storage_offset=values.storage_offset(),
            dtype=values.dtype,
            device=CUDA,
        )
        tensor.on_cpu = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _dispatch(operator, args, kwargs or {})

    # With these two, `Module.to` replaces a parameter instead of assigning to its data.
    def __tensor_flatten__(self):
        return ["on_cpu"], None

    @staticmethod
    def __tensor_unflatten__(tensors, context, size, stride):
        return GpuTensor(tensors["on_cpu"])

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self, *, force=False):
        if force:
            return self.detach().cpu().numpy()
        raise TypeError(f"can't convert {CUDA} device type tensor to numpy. Use Tensor.cpu().")

    def __repr__(self):
        return f"{self.on_cpu!r} on {CUDA}"


class _EveryOperator(TorchDispatchMode):
    """Factories such as `torch.zeros(device="cuda")` have no tensor to dispatch on."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _dispatch(operator, args, kwargs or {})


def _dispatch(operator, args, kwargs):
    tensors = list(_tensors_in([args, list(kwargs.values())]))
    reads_gpu = any(isinstance(tensor, GpuTensor) for tensor in tensors)
    if operator.overloadpacket is aten.copy_:
        writes_gpu = isinstance(args[0], GpuTensor)
    else:
        writes_gpu = kwargs["device"].type == "cuda" if kwargs.get("device") else reads_gpu
    _check_generator(operator, kwargs.get("generator"), writes_gpu)
    if not (reads_gpu or writes_gpu):
        return operator(*args, **kwargs)

    _start_cuda()
    _check_devices(operator, args, tensors)
    if _counters:
        _count(operator, args, kwargs)
    on_cpu = {name: _map(_values, value) for name, value in kwargs.items()}
    if on_cpu.get("device"):
        on_cpu["device"] = CPU
    result = operator(*_map(_values, args), **on_cpu)
    if result is None or not writes_gpu:
        return result
    return return_and_correct_aliasing(operator, args, kwargs, _map(GpuTensor, result))


def _tensors_in(value):
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors_in(item)


def _map(function, value):
    if isinstance(value, list | tuple):
        return type(value)([_map(function, item) for item in value])
    return function(value) if isinstance(value, torch.Tensor) else value


def _values(tensor):
    return tensor.on_cpu if isinstance(tensor, GpuTensor) else tensor


def _start_cuda():
    global _process_that_used_cuda
    if os.environ.get("SLURMD_NODENAME") in os.environ.get(SICK_NODES_VARIABLE, "").split():
        raise RuntimeError(
            "Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized"
        )
    _process_that_used_cuda = _process_that_used_cuda or os.getpid()
    if _process_that_used_cuda != os.getpid():
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess.")


def _check_generator(operator, generator, on_gpu):
    if generator is not None and (generator._cdata in _gpu_generators) != on_gpu:
        raise RuntimeError(f"Expected a '{'cuda' if on_gpu else 'cpu'}' generator for {operator}.")


def _check_devices(operator, args, tensors):
    """CUDA takes CPU tensors only as scalars, as indices, and as the other side of a copy."""
    if operator.overloadpacket in TRANSFERS or operator.overloadpacket is aten._foreach_copy_:
        return
    if operator.overloadpacket in INDEXING:
        mixed = not isinstance(args[0], GpuTensor) or any(map(_is_cpu_array, _tensors_in(args[2:])))
    else:
        mixed = any(map(_is_cpu_array, tensors)) and any(isinstance(t, GpuTensor) for t in tensors)
    if mixed:
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but {operator} got {CUDA} and cpu."
        )


def _is_cpu_array(tensor):
    return not isinstance(tensor, GpuTensor) and tensor.dim() > 0


def _count(operator, args, kwargs):
    kind, line = operator.overloadpacket, _calling_line()
    syncs = int(kind in BLOCKING)
    if kind in INDEXING:  # A mask is turned into indices, and indices on the CPU are copied over.
        syncs = sum(not i.is_cuda or i.dtype == torch.bool for i in _tensors_in(args[1]))
    elif kind is aten._to_copy:
        crosses = (kwargs.get("device") or args[0].device).type != args[0].device.type
        syncs = int(crosses and not kwargs.get("non_blocking"))
    elif kind is aten.copy_:
        syncs = int(args[0].is_cuda != args[1].is_cuda and not any(args[2:]))
    for counts in _counters:
        if syncs:
            counts.syncs[line] += syncs
        if not operator.is_view and kind not in WITHOUT_KERNEL:
            counts.launches[line] += 1


def _calling_line():
    frame = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").startswith("askfit."):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}" if frame else "elsewhere"


class _Generator(torch.Generator):
    """A CPU generator that is remembered as the GPU's if it was made for the GPU."""

    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        if torch.device(device).type == "cuda":
            _gpu_generators[generator._cdata] = generator
        return generator

    def __init__(self, device="cpu"):
        pass


def _attention(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False):
    """Attention as one operator, as it is on a GPU. The CPU's fused kernel has no dropout."""
    if not query.is_cuda or dropout_p:
        attend = torch._C._nn.scaled_dot_product_attention
        return attend(query, key, value, attn_mask, dropout_p, is_causal)
    if torch.is_autocast_enabled("cuda"):
        precision = torch.get_autocast_dtype("cuda")
        query, key, value = query.to(precision), key.to(precision), value.to(precision)
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = query.new_zeros(attn_mask.shape).masked_fill(~attn_mask, -torch.inf)
    fused = aten._scaled_dot_product_flash_attention_for_cpu
    return fused(query, key, value, is_causal=is_causal, attn_mask=attn_mask)[0]


def _is_available():
    """Like the real one, this initialises the driver, which a fork can then no longer use."""
    try:
        _start_cuda()
    except RuntimeError:
        return False
    return True


def install():
    """Give this process the stand-in, for good."""
    torch.version.cuda = "13.0"
    torch.cuda.is_available = _is_available
    torch.cuda._lazy_init = _start_cuda
    answers = {
        "current_device": 0,
        "get_device_name": NAME,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "max_memory_reserved": 0,
        "mem_get_info": (MEMORY_BYTES, MEMORY_BYTES),
        "memory_allocated": 0,
        "memory_reserved": 0,
        "synchronize": None,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, _answer=answer, **options: _answer)
    torch.Generator = _Generator
    functional.scaled_dot_product_attention = _attention
    for module in (optimizer, _foreach_utils):
        module._foreach_supported_types.append(GpuTensor)
    # `torch.tensor(..., device="cuda")` then makes a CPU tensor, and moves it by an operator.
    torch._C._set_only_lift_cpu_tensors(True)
    # The backward pass must stay in this thread, which is the only one that has the mode.
    torch.autograd.set_multithreading_enabled(False)
    torch.set_flush_denormal(True)  # They cost a GPU nothing, but they would slow the CPU down.
    _EveryOperator().__enter__()
