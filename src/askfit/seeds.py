"""Derive random seeds from labels, such as `(seed, "order", epoch)`.

Each use of randomness gets its own generator, seeded by a hash of its labels. No result therefore
depends on the order in which work is done. Changing a label changes the results.
"""

import hashlib
import json

import numpy as np


def derive_seed(*names: str | int) -> int:
    """Return a 63-bit seed that depends only on the labels, and is the same in every process."""
    digest = hashlib.sha256(json.dumps([str(name) for name in names]).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def random_stream(*names: str | int) -> np.random.Generator:
    """Return a new NumPy generator that is seeded from the labels."""
    return np.random.default_rng(derive_seed(*names))


def derangement(count: int, *names: str | int) -> np.ndarray:
    """Return a random permutation of `range(count)` that moves every index, if there are several.

    The permutation is a single cycle, seeded from the labels.
    """
    cycle = random_stream(*names).permutation(count)
    return np.roll(cycle, 1)[cycle.argsort()]
