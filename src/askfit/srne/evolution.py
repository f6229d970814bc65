"""One trial of evolution."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.data.corpus import Corpus
from askfit.nets.equation_net import EquationNet
from askfit.progress import Progress
from askfit.regress.resume import ResumeFile, prefixed, unprefixed
from askfit.regress.supervised import Supervised
from askfit.seeds import derive_seed, random_stream
from askfit.settings.srne import Breeding
from askfit.srne.breeding import breed
from askfit.srne.fitness import Fitness, Scores
from askfit.srne.selection import select

log = logging.getLogger(__name__)

Scorer = Callable[[EquationNet], Scores]

HISTORY_COLUMNS = ["generation", "ce", "mse", "invalid", "pareto", "validation_ce", "seconds"]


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

    @property
    def champion(self) -> int:
        return int(np.lexsort((self.mse, self.ce))[0])

    def advance(
        self, generation: int, score: Scorer, settings: Breeding, seed: int
    ) -> tuple[float, bool]:
        """Breed and select. Returns the share of invalid networks, and if Pareto selection ran."""
        count, seed = self.parents.members, derive_seed(seed, "generation", generation)
        breed(self.parents, self.children, settings, seed)
        young = score(self.children)
        ce, mse = np.append(self.ce, young.ce), np.append(self.mse, young.mse)
        born = np.append(self.born, np.full(count, generation))
        survivors, pareto = select(ce, mse, born, count, random_stream(seed, "selection"))

        # Surviving children take the places of the parents that died.
        vacant = np.setdiff1d(np.arange(count), survivors)
        newcomers = survivors[survivors >= count]
        self.ce[vacant], self.mse[vacant], self.born[vacant] = (
            ce[newcomers],
            mse[newcomers],
            generation,
        )
        for old, new in zip(self.parents.parameters(), self.children.parameters(), strict=True):
            for place, newcomer in zip(vacant, newcomers, strict=True):
                old[place] = new[newcomer - count]
        return float(np.isinf(mse).mean()), pareto

    def tensors(self) -> dict[str, Tensor]:
        scores = {name: torch.from_numpy(getattr(self, name)) for name in ("ce", "mse", "born")}
        return scores | prefixed("parents", self.parents.state_dict())

    def restore(self, state: dict[str, Tensor]) -> None:
        self.parents.load_state_dict(unprefixed("parents", state))
        self.ce, self.mse, self.born = (state[name].numpy() for name in ("ce", "mse", "born"))


def draw_founders(
    pool: Sequence[Path], count: int, seed: int, device: torch.device
) -> list[EquationNet]:
    """Each parent is assigned one of the pretrained networks at random, so some are twins."""
    drawn = random_stream(seed, "founders").integers(len(pool), size=count)
    return [EquationNet.load(pool[index], device) for index in drawn]


def evolve(
    founders: Sequence[EquationNet],
    cases: Corpus,
    validation: Corpus,
    settings: Breeding,
    generations: int,
    seed: int,
    resume: ResumeFile | None = None,
) -> tuple[EquationNet, pd.DataFrame]:
    """The last generation's lowest-CE network, and a row of history for each generation.

    `validation` is only watched, to show overfitting. It takes no part in selection. `resume` is
    left holding the last generation, so that a longer trial can go on from it.
    """
    fitness = Fitness(cases, founders[0].vocabulary, founders[0].device)
    population = Population.of(founders, fitness)
    history: list[list[float]] = []
    if resume and (saved := resume.load()) and len(saved["history"]) <= generations + 1:
        population.restore(saved)
        history = saved["history"].tolist()
        log.info("Resuming after generation %d", len(history) - 1)

    progress = Progress("generation", generations, max(len(history) - 1, 0))
    started = time.monotonic() - (history[-1][-1] if history else 0)
    watched, validation_ce = None, np.nan
    for generation in range(len(history), generations + 1):
        if generation:
            invalid, pareto = population.advance(generation, fitness, settings, seed)
        else:
            invalid, pareto = float(np.isinf(population.mse).mean()), False
        champion = population.champion
        if watched != (champion, population.born[champion]):
            watched = (champion, population.born[champion])
            objective = Supervised(population.parents.subset(champion), validation)
            validation_ce = objective.mean_loss(batch_size=256)
        ce, mse, seconds = population.ce.min(), population.mse.min(), time.monotonic() - started
        history.append([generation, ce, mse, invalid, pareto, validation_ce, seconds])
        progress.update(generation, f"CE {ce:.4f}, MSE {mse:.4g}")
        if resume and (resume.is_due() or generation == generations):
            resume.save(population.tensors() | {"history": torch.from_numpy(np.array(history))})

    table = pd.DataFrame(history, columns=HISTORY_COLUMNS).astype(
        {"generation": int, "pareto": bool}
    )
    log.info("Pareto selection ran in %d of %d generations", table["pareto"].sum(), len(table) - 1)
    return population.parents.subset(population.champion), table
