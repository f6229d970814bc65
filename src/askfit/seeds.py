"""Seeds derived from names, so that no result depends on the order in which work is done."""

import hashlib
import json

import numpy as np


def derive_seed(*names: str | int) -> int:
    """A 63-bit seed that is the same for the same names in every process."""
    digest = hashlib.sha256(json.dumps([str(name) for name in names]).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def random_stream(*names: str | int) -> np.random.Generator:
    """A generator that makes the same draws for the same names in every process."""
    return np.random.default_rng(derive_seed(*names))


def derangement(count: int, *names: str | int) -> np.ndarray:
    """A random order in which nothing keeps its place."""
    cycle = random_stream(*names).permutation(count)
    return np.roll(cycle, 1)[cycle.argsort()]
