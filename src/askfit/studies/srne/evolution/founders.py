"""The networks that a trial and its controls start from."""

from collections.abc import Sequence
from pathlib import Path

import torch

from askfit.nets.equations.equation_net import EquationNet
from askfit.seeds import random_stream


def draw_founders(
    pool: Sequence[Path], count: int, seed: int, device: torch.device
) -> list[EquationNet]:
    """Each parent is assigned one of the pretrained networks at random, so some are twins."""
    drawn = random_stream(seed, "founders").integers(len(pool), size=count)
    return [EquationNet.load(pool[index], device) for index in drawn]
