"""A population of networks, and one generation of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.resume import prefixed, unprefixed
from askfit.seeds import derive_seed, random_stream
from askfit.studies.srne.evolution.breeding import breed
from askfit.studies.srne.evolution.fitness import Scores
from askfit.studies.srne.evolution.selection import select
from askfit.studies.srne.settings import Breeding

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
