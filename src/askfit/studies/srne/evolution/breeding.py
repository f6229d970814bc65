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
    # One call copies or adds a whole list of tensors, which on a GPU saves a launch for each.
    torch._foreach_copy_(list(targets.values()), list(sources.values()))
    for name in evolved_names(parents):
        source, target = sources[name], targets[name]
        half = source.shape[1] // 2
        if crossed := np.flatnonzero(rng.random(count) < settings.crossover_rate).tolist():
            mates = [(child + rng.integers(1, count)) % count for child in crossed]
            own, others = target[:, :half].unbind(), source[:, :half].unbind()
            torch._foreach_copy_([own[child] for child in crossed], [others[m] for m in mates])
        mutated = np.flatnonzero(rng.random(count) < settings.mutation_rate).tolist()
        # The CPU draws for one child at a time, so that the draws stay in its cache.
        at_once = count if target.is_cuda else 1
        for first in range(0, len(mutated), at_once):
            chosen = [target[child] for child in mutated[first : first + at_once]]
            changes = target.new_empty(len(chosen), *target.shape[1:])
            changes.uniform_(-settings.mutation_size, settings.mutation_size, generator=noise)
            torch._foreach_add_(chosen, changes.unbind())
