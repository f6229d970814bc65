"""This module holds a population of networks, and advances it by one generation.

The algorithm is a (μ + λ) evolutionary algorithm with one child for each parent. Children are made
by layer-wise crossover and uniform mutation (the paper's section 3.3.5). Survivors are chosen from
the parents and children together, by Pareto tournaments on cross-entropy (CE) and mean squared
error (MSE) (the paper's section 3.3.4).

A population is stored as one `EquationNet` whose weights all have a first axis of members.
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

Scorer = Callable[[EquationNet], Scores]  # It scores every member of a population.


class Outcome(NamedTuple):
    """This records what happened in one generation. Its fields are columns of a trial's history."""

    invalid: float  # the fraction of parents and children that have an infinite MSE
    pareto: bool  # whether Pareto selection ran, with two or more finite MSEs to compare
    surviving: float  # the fraction of the children that became parents


@dataclass
class Population:
    """A population holds the current parents and their scores, which are computed once, at birth.

    Attributes:
        parents: The stacked networks.
        children: Space for as many children, which every generation overwrites.
        ce: Each parent's cross-entropy, (members,).
        mse: Each parent's mean squared error, (members,).
        born: The generation in which each parent was born, (members,).
    """

    parents: EquationNet
    children: EquationNet
    ce: np.ndarray
    mse: np.ndarray
    born: np.ndarray

    @classmethod
    def of(cls, networks: Sequence[EquationNet], score: Scorer) -> Self:
        """Return generation 0, whose parents are copies of `networks`."""
        parents, children = EquationNet.stack(networks), EquationNet.stack(networks)
        ce, mse = score(parents)
        return cls(parents, children, ce, mse, born=np.zeros(len(networks), int))

    @property
    def best(self) -> int:
        """Return the index of the best individual, which has the lowest CE. MSE breaks ties."""
        return int(np.lexsort((self.mse, self.ce))[0])

    def advance(
        self,
        generation: int,
        score: Scorer,
        settings: Breeding,
        seed: int,
        always_pareto: bool = False,
    ) -> Outcome:
        """Breed and score the children, and make the survivors the new parents.

        The random draws depend only on `seed` and `generation`, so a resumed trial repeats them.
        """
        count, seed = self.parents.members, derive_seed(seed, "generation", generation)
        breed(self.parents, self.children, settings, seed)
        child_scores = score(self.children)
        # In these three arrays the parents come first, and child i has the index count + i.
        ce, mse = np.append(self.ce, child_scores.ce), np.append(self.mse, child_scores.mse)
        born = np.append(self.born, np.full(count, generation))
        rng = random_stream(seed, "selection")
        survivors, pareto_ran = select(ce, mse, born, count, rng, always_pareto)

        # The surviving children take the slots of the parents that were removed.
        vacant = np.setdiff1d(np.arange(count), survivors)
        promoted = survivors[survivors >= count]
        self.ce[vacant], self.mse[vacant] = ce[promoted], mse[promoted]
        self.born[vacant] = generation
        for slot, child in zip(vacant, promoted - count, strict=True):
            torch._foreach_copy_(self._parent_weights[slot], self._child_weights[child])
        return Outcome(float(np.isinf(mse).mean()), pareto_ran, surviving=len(promoted) / count)

    def tensors(self) -> dict[str, Tensor]:
        """Return the parents' weights and scores, which `restore` can resume from."""
        scores = {name: torch.from_numpy(getattr(self, name)) for name in ("ce", "mse", "born")}
        return scores | prefixed("parents", self.parents.state_dict())

    def restore(self, state: dict[str, Tensor]) -> None:
        """Load the state that `tensors` returned."""
        self.parents.load_state_dict(unprefixed("parents", state))
        self.ce, self.mse, self.born = (state[name].numpy() for name in ("ce", "mse", "born"))

    @cached_property
    def _parent_weights(self) -> list[tuple[Tensor, ...]]:
        return _weights_by_member(self.parents)

    @cached_property
    def _child_weights(self) -> list[tuple[Tensor, ...]]:
        return _weights_by_member(self.children)


def _weights_by_member(population: EquationNet) -> list[tuple[Tensor, ...]]:
    """Return views of all the weights of each member."""
    return list(zip(*(weight.unbind() for weight in population.parameters()), strict=True))


@torch.no_grad()
def breed(parents: EquationNet, children: EquationNet, settings: Breeding, seed: int) -> None:
    """Overwrite `children` with the offspring of `parents`.

    Child i starts as a copy of parent i. Then two things can happen to each weight matrix. With
    probability `crossover_rate`, the first half of its rows is taken from another parent. With
    probability `mutation_rate`, every entry gets uniform noise of up to ±`mutation_size`.
    """
    count = parents.members
    rng = random_stream(seed, "choices")
    generator = torch.Generator(parents.device).manual_seed(derive_seed(seed, "noise"))
    sources, targets = dict(parents.named_parameters()), dict(children.named_parameters())
    # A `_foreach` call handles a whole list of tensors, which on a GPU saves a launch for each.
    torch._foreach_copy_(list(targets.values()), list(sources.values()))
    for name in evolved_names(parents):
        source, target = sources[name], targets[name]
        half = source.shape[1] // 2
        if crossed := np.flatnonzero(rng.random(count) < settings.crossover_rate).tolist():
            mates = [(child + rng.integers(1, count)) % count for child in crossed]
            child_halves, parent_halves = target[:, :half].unbind(), source[:, :half].unbind()
            mate_halves = [parent_halves[mate] for mate in mates]
            torch._foreach_copy_([child_halves[child] for child in crossed], mate_halves)
        mutated = np.flatnonzero(rng.random(count) < settings.mutation_rate).tolist()
        # The CPU draws the noise for one child at a time, so that it stays in the cache.
        batch_size = count if target.is_cuda else 1
        for first in range(0, len(mutated), batch_size):
            matrices = [target[child] for child in mutated[first : first + batch_size]]
            noise = target.new_empty(len(matrices), *target.shape[1:])
            noise.uniform_(-settings.mutation_size, settings.mutation_size, generator=generator)
            torch._foreach_add_(matrices, noise.unbind())


def evolved_names(population: EquationNet) -> list[str]:
    """Return the names of the parameters that evolve, which are the weight matrices.

    Biases, layer norms and position embeddings are inherited unchanged.
    """
    return [
        name
        for name, weight in population.named_parameters()
        if weight.dim() == 3 and not name.startswith("positions.")  # (members, rows, columns)
    ]


def select(
    ce: np.ndarray,
    mse: np.ndarray,
    born: np.ndarray,
    keep: int,
    rng: np.random.Generator,
    always_pareto: bool = False,
) -> tuple[np.ndarray, bool]:
    """Choose `keep` survivors. `ce`, `mse` and `born` have one entry for each network.

    Pareto selection removes the dominated network of one random pair after another. If too many
    remain when none is dominated, those with the lowest CE survive.

    The paper applies Pareto selection only when every MSE is finite, and otherwise selects by CE
    alone. With `always_pareto`, an infinite MSE is simply the worst possible value.

    Returns the survivors' indices in ascending order, and whether Pareto selection ran with at
    least two finite MSEs to compare.
    """
    by_ce = np.lexsort((-born, mse, ce))  # Ties go to the lower MSE, and then to the younger.
    use_pareto = always_pareto or bool(np.isfinite(mse).all())
    alive = np.ones(len(ce), bool)
    if use_pareto:
        dominates = _dominance(ce, mse, rank=by_ce.argsort())
        # The paper draws pairs until one has a loser, which never ends once none has. Drawing
        # among the pairs that have one is the same process, and shows when to stop.
        while alive.sum() > keep:
            _, losers = np.nonzero(dominates & alive[:, None] & alive)
            if not len(losers):
                break
            alive[rng.choice(losers)] = False
    survivors = by_ce[alive[by_ce]][:keep]
    return np.sort(survivors), use_pareto and bool(np.isfinite(mse).sum() >= 2)


def _dominance(ce: np.ndarray, mse: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """Return the matrix whose entry [i, j] says that i dominates j. The lower rank wins a tie."""
    no_worse = (ce[:, None] <= ce) & (mse[:, None] <= mse)
    return no_worse & (rank[:, None] < rank)
