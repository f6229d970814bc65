"""How many sequences to decode at once."""

import torch

from askfit.nets.equations.equation_net import EquationNet

# A step holds the cache, its extension, and that again in the beams' new order. The fourth is for
# attention's products, and for what the allocator cannot reuse as the cache grows.
CACHE_COPIES = 4
SHARE_OF_FREE_MEMORY = 0.7


def bytes_per_sequence(network: EquationNet) -> int:
    """The most that decoding holds for one sequence, if it runs to the end of the context."""
    shape = network.shape
    slots = shape.context + getattr(shape, "pooled", 0)  # a Set Transformer's summary is read alike
    return CACHE_COPIES * shape.blocks * slots * 2 * shape.width * torch.float32.itemsize


def free_gpu_bytes(device: torch.device) -> int | None:
    """None on the CPU, where batches are fixed so that results are the same on every machine."""
    if device.type != "cuda":
        return None
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + reusable


def sequences_that_fit(network: EquationNet, most: int) -> int:
    """How many of `most` sequences can be decoded together in the GPU's free memory."""
    if (free := free_gpu_bytes(network.device)) is None:
        return most
    return max(min(most, int(SHARE_OF_FREE_MEMORY * free / bytes_per_sequence(network))), 1)
