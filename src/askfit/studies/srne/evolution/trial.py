"""The networks that a trial and its controls start from.

One trial of evolution.
"""

import logging
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from askfit.nets.checkpoint import ResumeFile, prefixed, unprefixed
from askfit.nets.equations.equation_net import EquationNet
from askfit.progress import Progress
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.metrics import non_dominated
from askfit.studies.common.supervised import Supervised
from askfit.studies.srne.evolution.fitness import Fitness
from askfit.studies.srne.evolution.population import Outcome, Population
from askfit.studies.srne.settings import Breeding, Selection


def draw_founders(
    pool: Sequence[Path], count: int, seed: int, device: torch.device
) -> list[EquationNet]:
    """Each parent is assigned one of the pretrained networks at random, so some are twins."""
    drawn = random_stream(seed, "founders").integers(len(pool), size=count)
    return [EquationNet.load(pool[index], device) for index in drawn]


log = logging.getLogger(__name__)

HISTORY_COLUMNS = ["generation", "ce", "mse", *Outcome._fields, "validation_ce", "seconds"]
AS_PRINTED = Selection()


class Trial(NamedTuple):
    """A champion is a generation's network with the lowest CE.

    `roster` has a row for each champion that was kept, and one for each network of the last
    population, whose `role` is `front` or `dominated`. `place` is its index in `kept`, or -1.
    """

    champion: EquationNet
    history: pd.DataFrame
    kept: EquationNet
    roster: pd.DataFrame


def evolve(
    founders: Sequence[EquationNet],
    cases: Corpus,
    validation: Corpus,
    settings: Breeding,
    generations: int,
    seed: int,
    resume: ResumeFile | None = None,
    milestones: Sequence[int] = (),
    selection: Selection = AS_PRINTED,
    supply: Corpus | None = None,
) -> Trial:
    """Keeps the champions of the last generation, and of those `milestones` that it reaches.

    `validation` is only watched, to show overfitting. It takes no part in selection. `resume` is
    left holding the last generation, so that a longer trial can go on from it. Fresh equations are
    drawn from `supply`, as many as `cases` has.
    """
    fitness_on = partial(
        Fitness, network=founders[0], numeric=selection.numeric, bounded=selection.bounded_error
    )
    fitness = fitness_on(cases)
    population = Population.of(founders, fitness)
    history: list[list[float]] = []
    champions: dict[str, torch.Tensor] = {}  # weights, prefixed by generation
    if resume and (saved := resume.load()) and len(saved["history"]) <= generations + 1:
        population.restore(saved)
        history, champions = saved["history"].tolist(), unprefixed("champions", saved)
        log.info("Resuming after generation %d", len(history) - 1)

    progress = Progress("generation", generations, max(len(history) - 1, 0))
    started = time.monotonic() - (history[-1][-1] if history else 0)
    state_bytes = sum(weights.nbytes for weights in population.parents.parameters())
    watched, validation_ce = None, np.nan
    for generation in range(len(history), generations + 1):
        if generation and selection.fresh_equations and supply:
            rows = random_stream(seed, "equations", generation).choice(
                len(supply), len(cases), False
            )
            fitness = fitness_on(supply[rows])
            population.ce, population.mse = fitness(population.parents)
        if generation:
            outcome = population.advance(
                generation, fitness, settings, seed, selection.always_pareto
            )
        else:
            outcome = Outcome(float(np.isinf(population.mse).mean()), pareto=False, surviving=0)
        champion = population.champion
        if watched != (champion, population.born[champion]):
            watched = (champion, population.born[champion])
            objective = Supervised(population.parents.subset(champion), validation)
            validation_ce = objective.mean_loss(batch_size=512)
        if generation in milestones:
            weights = population.parents.subset(champion).state_dict()
            champions |= prefixed(str(generation), {k: w.clone() for k, w in weights.items()})
        ce, mse, seconds = population.ce.min(), population.mse.min(), time.monotonic() - started
        history.append([generation, ce, mse, *outcome, validation_ce, seconds])
        progress.update(generation, f"CE {ce:.4f}" + f", MSE {mse:.4g}" * selection.numeric)
        if resume and (resume.is_due(state_bytes) or generation == generations):
            state = population.tensors() | prefixed("champions", champions)
            resume.save(state | {"history": torch.from_numpy(np.array(history))})

    table = pd.DataFrame(history, columns=HISTORY_COLUMNS)
    table = table.astype({"generation": int, "pareto": bool})
    log.info("Pareto selection ran in %d of %d generations", table["pareto"].sum(), generations)
    earlier = {
        generation: founders[0].with_weights(weights).to(founders[0].device)
        for generation in milestones
        if (weights := unprefixed(str(generation), champions))
    }
    last = population.parents.subset(population.champion)
    return Trial(last, table, *_keep(earlier | {generations: last}, population))


def _keep(
    champions: dict[int, EquationNet], population: Population
) -> tuple[EquationNet, pd.DataFrame]:
    front = non_dominated(population.ce, population.mse)
    front &= ~pd.DataFrame([population.ce, population.mse]).T.duplicated().to_numpy()  # twins
    members = {
        "role": np.where(front, "front", "dominated"),
        "generation": max(champions),
        "place": np.where(front, len(champions) + front.cumsum() - 1, -1),
        "ce": population.ce,
        "mse": population.mse,
    }
    leaders = {"role": "champion", "generation": list(champions), "place": range(len(champions))}
    kept = [*champions.values(), *map(population.parents.subset, np.flatnonzero(front).tolist())]
    roster = pd.concat([pd.DataFrame(leaders), pd.DataFrame(members)], ignore_index=True)
    return EquationNet.stack(kept), roster
