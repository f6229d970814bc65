"""Tensors in the files of `askfit.arrays`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from askfit.arrays import load_arrays, save_arrays


def save_tensors(
    path: Path, kind: str, tensors: Mapping[str, Tensor], settings: Mapping[str, Any], **fields: Any
) -> None:
    """As `save_arrays`, from any device."""
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    save_arrays(path, kind, arrays, settings, **fields)


def load_tensors(
    path: Path, kind: str, **expected: Any
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """As `load_arrays`: the tensors, on the CPU, and the header."""
    arrays, header = load_arrays(path, kind, **expected)
    return {name: torch.tensor(array) for name, array in arrays.items()}, header
