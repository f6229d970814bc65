"""Children by layer-wise crossover and mutation (the paper's section 3.3.5)."""

import numpy as np
import torch

from askfit.nets.equations.equation_net import EquationNet
from askfit.seeds import derive_seed, random_stream
from askfit.studies.srne.settings import Breeding


def evolved_names(population: EquationNet) -> list[str]:
    """Weight matrices only: biases, norms and position embeddings are inherited as they are."""
    return [
        name
        for name, weight in population.named_parameters()
        if weight.dim() == 3 and not name.startswith("positions.")
    ]


@torch.no_grad()
def breed(parents: EquationNet, children: EquationNet, settings: Breeding, seed: int) -> None:
    """Overwrite `children`. Child i starts from parent i."""
    count = parents.members
    rng = random_stream(seed, "choices")
    noise = torch.Generator(parents.device).manual_seed(derive_seed(seed, "noise"))
    sources, targets = dict(parents.named_parameters()), dict(children.named_parameters())
    for name, source in sources.items():
        targets[name].copy_(source)
    for name in evolved_names(parents):
        source, target = sources[name], targets[name]
        half = source.shape[1] // 2
        for child in np.flatnonzero(rng.random(count) < settings.crossover_rate):
            mate = (child + rng.integers(1, count)) % count
            target[child, :half] = source[mate, :half]
        size, change = settings.mutation_size, torch.empty_like(source[0])
        for child in np.flatnonzero(rng.random(count) < settings.mutation_rate):
            target[child] += change.uniform_(-size, size, generator=noise)
