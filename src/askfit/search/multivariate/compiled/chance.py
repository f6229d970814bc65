"""Random draws for compiled code, all from a generator's `random`, which is quick to compile."""

import numpy as np

from askfit.compiling import inner_once


@inner_once
def uniform(rng: np.random.Generator) -> float:
    """Return a number from 0 up to 1."""
    return rng.random()


@inner_once
def chance(probability: float, rng: np.random.Generator) -> bool:
    """Return True with this probability."""
    return uniform(rng) < probability


@inner_once
def below(count: int, rng: np.random.Generator) -> int:
    """Return one of the whole numbers from 0 up to `count`."""
    return int(uniform(rng) * count)


@inner_once
def choice(options: np.ndarray, rng: np.random.Generator) -> float:
    """Return one of the options. Each is as likely as it is frequent among them."""
    return options[below(len(options), rng)]


@inner_once
def weighted_index(weights: np.ndarray, rng: np.random.Generator) -> int:
    """Return an index with a probability in proportion to its weight, which may be zero."""
    total, chosen = 0.0, 0
    for index in range(len(weights)):
        total += weights[index]
    remaining = uniform(rng) * total
    for index in range(len(weights)):
        if weights[index] > 0 and remaining >= 0:
            chosen, remaining = index, remaining - weights[index]
    return chosen
