"""Sequences packed end to end into rows, so that almost no padding is computed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from askfit.nets.equations.vocabulary import END, START

PADDING = -100  # the label that torch's cross-entropy ignores


class Packed(NamedTuple):
    """Each field is (rows, length). `labels` is `tokens` shifted by one within each sequence."""

    tokens: Tensor
    labels: Tensor
    positions: Tensor
    owner: Tensor  # which sequence, and so which set of points, a token belongs to


def pack(sequences: Sequence[Sequence[int]], device: torch.device) -> Packed:
    """Sequences of tokens, without start or end, in as few rows as the longest allows."""
    length = max(map(len, sequences)) + 1
    used: list[int] = []
    places = []
    for index in sorted(range(len(sequences)), key=lambda i: -len(sequences[i])):
        size = len(sequences[index]) + 1
        row = next((r for r, filled in enumerate(used) if filled + size <= length), len(used))
        if row == len(used):
            used.append(0)
        places.append((index, row, slice(used[row], used[row] + size)))
        used[row] += size

    # Padding comes last in its row, so causal attention hides it from every real token.
    fields = np.zeros((4, len(used), length), np.int64)
    tokens, labels, positions, owner = fields
    labels[:] = PADDING
    for index, row, span in places:
        tokens[row, span] = [START, *sequences[index]]
        labels[row, span] = [*sequences[index], END]
        positions[row, span] = range(span.stop - span.start)
        owner[row, span] = index
    return Packed(*torch.from_numpy(fields).to(device, non_blocking=True))
