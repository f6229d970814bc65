"""Children by layer-wise crossover and mutation (the paper's section 3.3.5).

Which networks survive a generation (the paper's section 3.3.4).

A population of networks, and one generation of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from askfit.nets.checkpoint import prefixed, unprefixed
from askfit.nets.equations.equation_net import EquationNet
from askfit.seeds import derive_seed, random_stream
from askfit.studies.srne.evolution.fitness import Scores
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


def select(
    ce: np.ndarray,
    mse: np.ndarray,
    born: np.ndarray,
    keep: int,
    rng: np.random.Generator,
    always_pareto: bool = False,
) -> tuple[np.ndarray, bool]:
    """The survivors' indices in ascending order, and whether MSE could choose between any two.

    The paper runs Pareto selection only when every MSE is finite, and otherwise the lowest by CE
    survive. With `always_pareto`, an infinite MSE is just the worst there is.
    """
    by_ce = np.lexsort((-born, mse, ce))
    pareto = always_pareto or bool(np.isfinite(mse).all())
    alive = np.ones(len(ce), bool)
    if pareto:
        beats = _beats(ce, mse, rank=by_ce.argsort())
        # The paper draws pairs until one has a loser, which never ends once none has. Drawing
        # among the pairs that have one is the same process, and shows when to stop.
        while alive.sum() > keep:
            _, losers = np.nonzero(beats & alive[:, None] & alive)
            if not len(losers):
                break
            alive[rng.choice(losers)] = False
    return np.sort(by_ce[alive[by_ce]][:keep]), pareto and bool(np.isfinite(mse).sum() >= 2)


def _beats(ce: np.ndarray, mse: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """[i, j]: i dominates j, or ties with it and is the younger."""
    no_worse = (ce[:, None] <= ce) & (mse[:, None] <= mse)
    return no_worse & (rank[:, None] < rank)


Scorer = Callable[[EquationNet], Scores]


class Outcome(NamedTuple):
    """What happened in one generation."""

    invalid: float  # the share of parents and children with an infinite MSE
    pareto: bool  # whether Pareto selection ran, with two or more finite MSEs
    surviving: float  # the share of the children


@dataclass
class Population:
    """The parents, with the scores that they keep from birth."""

    parents: EquationNet
    children: EquationNet  # reused each generation
    ce: np.ndarray
    mse: np.ndarray
    born: np.ndarray

    @classmethod
    def of(cls, founders: Sequence[EquationNet], score: Scorer) -> Self:
        parents, children = EquationNet.stack(founders), EquationNet.stack(founders)
        return cls(parents, children, *score(parents), born=np.zeros(len(founders), int))

    @cached_property
    def _parent_weights(self) -> list[tuple[Tensor, ...]]:
        return _by_member(self.parents)

    @cached_property
    def _child_weights(self) -> list[tuple[Tensor, ...]]:
        return _by_member(self.children)

    @property
    def champion(self) -> int:
        return int(np.lexsort((self.mse, self.ce))[0])

    def advance(
        self,
        generation: int,
        score: Scorer,
        settings: Breeding,
        seed: int,
        always_pareto: bool = False,
    ) -> Outcome:
        """Breed and select."""
        count, seed = self.parents.members, derive_seed(seed, "generation", generation)
        breed(self.parents, self.children, settings, seed)
        young = score(self.children)
        ce, mse = np.append(self.ce, young.ce), np.append(self.mse, young.mse)
        born = np.append(self.born, np.full(count, generation))
        rng = random_stream(seed, "selection")
        survivors, pareto = select(ce, mse, born, count, rng, always_pareto)

        # Surviving children take the places of the parents that died.
        vacant = np.setdiff1d(np.arange(count), survivors)
        newcomers = survivors[survivors >= count]
        self.ce[vacant], self.mse[vacant], self.born[vacant] = (
            ce[newcomers],
            mse[newcomers],
            generation,
        )
        for place, newcomer in zip(vacant, newcomers, strict=True):
            torch._foreach_copy_(self._parent_weights[place], self._child_weights[newcomer - count])
        return Outcome(float(np.isinf(mse).mean()), pareto, len(newcomers) / count)

    def tensors(self) -> dict[str, Tensor]:
        scores = {name: torch.from_numpy(getattr(self, name)) for name in ("ce", "mse", "born")}
        return scores | prefixed("parents", self.parents.state_dict())

    def restore(self, state: dict[str, Tensor]) -> None:
        self.parents.load_state_dict(unprefixed("parents", state))
        self.ce, self.mse, self.born = (state[name].numpy() for name in ("ce", "mse", "born"))


def _by_member(population: EquationNet) -> list[tuple[Tensor, ...]]:
    """Return views of all the weights of each member."""
    return list(zip(*(weight.unbind() for weight in population.parameters()), strict=True))
