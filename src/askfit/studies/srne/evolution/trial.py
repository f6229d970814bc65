"""This module runs one trial of evolution, from the initial networks to the last generation.

`evolve` advances a `Population`, records the history of its two objectives, cross-entropy (CE) and
mean squared error (MSE), and saves its state so that a job can resume. It keeps the networks that
are evaluated later: the best individual of some generations, and the last Pareto front. The best
individual of a generation is the network with the lowest CE.

Evolution could improve a network merely because it adds compute and data. So a control starts from
the trial's best initial network, and goes on training it by gradient descent for as many
multiplications as the trial spends on scoring its children.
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
from torch import nn

from askfit.nets.checkpoint import ResumeFile, prefixed, unprefixed
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import PointNet
from askfit.nets.settings import Training
from askfit.nets.training import train
from askfit.progress import Progress, report_curve
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.metrics import non_dominated
from askfit.studies.common.supervised import Supervised
from askfit.studies.srne.evolution.fitness import Fitness
from askfit.studies.srne.evolution.population import Outcome, Population
from askfit.studies.srne.settings import Breeding, Selection

log = logging.getLogger(__name__)

HISTORY_COLUMNS = ["generation", "ce", "mse", *Outcome._fields, "validation_ce", "seconds"]
LITERAL_SELECTION = Selection()  # The defaults follow the paper to the letter.
VALIDATION_BATCH_SIZE = 512


class Trial(NamedTuple):
    """This is the result of one trial.

    Attributes:
        best: The best individual of the last generation.
        history: One row for each generation from 0, with `HISTORY_COLUMNS`. `ce` and `mse` are the
            lowest in the population, and `validation_ce` is that of the best individual.
        kept: The stacked networks that are evaluated later.
        roster: One row for each best individual that was kept, whose `role` is `champion`, and one
            for each network of the last population, whose `role` is `front` or `dominated`.
            `place` is the network's index in `kept`, or -1 if it was not kept.
    """

    best: EquationNet
    history: pd.DataFrame
    kept: EquationNet
    roster: pd.DataFrame


def draw_initial_networks(
    pool: Sequence[Path], count: int, seed: int, device: torch.device
) -> list[EquationNet]:
    """Load `count` networks, drawn with replacement from the pretrained checkpoints in `pool`."""
    drawn = random_stream(seed, "founders").integers(len(pool), size=count)
    return [EquationNet.load(pool[index], device) for index in drawn]


def evolve(
    initial_networks: Sequence[EquationNet],
    cases: Corpus,
    validation: Corpus,
    settings: Breeding,
    generations: int,
    seed: int,
    resume: ResumeFile | None = None,
    milestones: Sequence[int] = (),
    selection: Selection = LITERAL_SELECTION,
    fresh_cases: Corpus | None = None,
) -> Trial:
    """Evolve a population for this many `generations`.

    Args:
        initial_networks: The parents of generation 0.
        cases: The equations on which networks are scored for selection.
        validation: Equations that only monitor overfitting, and take no part in selection.
        resume: Where the state is saved. It is left holding the last generation, so that a longer
            trial can continue from it. A state beyond `generations` is ignored.
        milestones: The generations, besides the last, whose best individual is kept. Those that
            the trial does not reach are ignored.
        fresh_cases: With `selection.fresh_equations`, each generation after 0 is scored on a new
            draw of `len(cases)` of these.
    """
    template = initial_networks[0]
    fitness_on = partial(
        Fitness, network=template, numeric=selection.numeric, bounded=selection.bounded_error
    )
    fitness = fitness_on(cases)
    population = Population.of(initial_networks, fitness)
    history: list[list[float]] = []
    milestone_weights: dict[str, torch.Tensor] = {}  # Each name is prefixed by its generation.
    if resume and (saved := resume.load()) and len(saved["history"]) <= generations + 1:
        population.restore(saved)
        history, milestone_weights = saved["history"].tolist(), unprefixed("champions", saved)
        log.info("Resuming after generation %d", len(history) - 1)

    progress = Progress("generation", generations, max(len(history) - 1, 0))
    earlier_seconds = history[-1][HISTORY_COLUMNS.index("seconds")] if history else 0
    started = time.monotonic() - earlier_seconds
    state_bytes = sum(weights.nbytes for weights in population.parents.parameters())
    last_validated, validation_ce = None, np.nan
    for generation in range(len(history), generations + 1):
        if generation == 0:
            outcome = Outcome(float(np.isinf(population.mse).mean()), pareto=False, surviving=0)
        else:
            if selection.fresh_equations and fresh_cases:
                rng = random_stream(seed, "equations", generation)
                rows = rng.choice(len(fresh_cases), len(cases), replace=False)
                fitness = fitness_on(fresh_cases[rows])
                # The parents must be compared with their children on the same equations.
                population.ce, population.mse = fitness(population.parents)
            outcome = population.advance(
                generation, fitness, settings, seed, selection.always_pareto
            )

        best = population.best
        # An index and a generation of birth identify a network, so each is validated only once.
        if last_validated != (best, population.born[best]):
            last_validated = (best, population.born[best])
            validator = Supervised(population.parents.subset(best), validation)
            validation_ce = validator.mean_loss(batch_size=VALIDATION_BATCH_SIZE)
        if generation in milestones:
            views = population.parents.subset(best).state_dict()
            milestone_weights |= prefixed(str(generation), {k: w.clone() for k, w in views.items()})

        ce, mse, seconds = population.ce.min(), population.mse.min(), time.monotonic() - started
        history.append([generation, ce, mse, *outcome, validation_ce, seconds])
        report_curve(HISTORY_COLUMNS, history)
        losses = f"CE {ce:.4f}, MSE {mse:.4g}" if selection.numeric else f"CE {ce:.4f}"
        progress.update(generation, losses)
        if resume and (resume.is_due(state_bytes) or generation == generations):
            state = population.tensors() | prefixed("champions", milestone_weights)
            resume.save(state | {"history": torch.from_numpy(np.array(history))})

    table = pd.DataFrame(history, columns=HISTORY_COLUMNS)
    table = table.astype({"generation": int, "pareto": bool})
    log.info("Pareto selection ran in %d of %d generations", table["pareto"].sum(), generations)
    best_by_generation = {
        generation: template.with_weights(weights).to(template.device)
        for generation in milestones
        if (weights := unprefixed(str(generation), milestone_weights))
    }
    best_by_generation[generations] = population.parents.subset(population.best)
    kept, roster = _networks_to_keep(best_by_generation, population)
    return Trial(best_by_generation[generations], table, kept, roster)


def _networks_to_keep(
    best_by_generation: dict[int, EquationNet], population: Population
) -> tuple[EquationNet, pd.DataFrame]:
    """Return a trial's `kept` and `roster`: first the best individuals, then the Pareto front."""
    best, generations = list(best_by_generation.values()), list(best_by_generation)
    on_front = non_dominated(population.ce, population.mse)
    # Networks with equal scores are taken to be copies, and only the first counts as on the front.
    on_front &= ~pd.DataFrame({"ce": population.ce, "mse": population.mse}).duplicated().to_numpy()
    best_rows = {"role": "champion", "generation": generations, "place": range(len(best))}
    population_rows = {
        "role": np.where(on_front, "front", "dominated"),
        "generation": max(generations),
        "place": np.where(on_front, len(best) + on_front.cumsum() - 1, -1),
        "ce": population.ce,
        "mse": population.mse,
    }
    front = [population.parents.subset(member) for member in np.flatnonzero(on_front).tolist()]
    roster = pd.concat([pd.DataFrame(best_rows), pd.DataFrame(population_rows)], ignore_index=True)
    return EquationNet.stack(best + front), roster


def train_gradient_control(
    initial_networks: Sequence[EquationNet],
    training: Corpus,
    cases: Corpus,
    validation: Corpus,
    settings: Training,
    generations: int,
    seed: int,
    resume: ResumeFile | None = None,
) -> tuple[EquationNet, pd.DataFrame]:
    """Train the best of `initial_networks` in place, and return it with its loss curve.

    It learns from all the data that a trial has seen: the pretraining set `training`, and the
    `cases` that evolution selects on. Its budget matches a trial of this many `generations`, and
    replaces `settings.epochs`.

    It keeps the checkpoint with the lowest CE on `validation`. Pass `cases` as `validation` to
    choose the final network by the same rule as evolution.
    """
    fitness = Fitness(cases, initial_networks[0], numeric=False)
    network = initial_networks[int(fitness(EquationNet.stack(initial_networks)).ce.argmin())]
    objective = Supervised(network, Corpus.concatenate([training, cases]))
    scored_rows = generations * len(initial_networks) * len(cases)
    cost = scoring_cost(network, points=cases.x.shape[1], tokens=float(objective.mean_length))
    budget = settings.model_copy(update={"epochs": scored_rows * cost / len(objective)})
    return network, train(network, objective, Supervised(network, validation), budget, seed, resume)


def scoring_cost(network: EquationNet, points: int, tokens: float) -> float:
    """Return the cost of scoring a child on one case, as a fraction of the cost of training on it.

    Costs are counted in multiplications, for a case with this many points and tokens. Scoring runs
    the encoder once and the decoder twice. A gradient costs as much as three passes of each.
    """
    assert isinstance(network.encoder, PointNet)
    encoder = points * _matrix_entries(network.encoder.lift, network.encoder.per_point)
    encoder += _matrix_entries(network.encoder.per_set)
    decoder = tokens * _matrix_entries(network.blocks, network.head)
    return (encoder + 2 * decoder) / (3 * (encoder + decoder))


def _matrix_entries(*modules: nn.Module) -> int:
    """Count the entries of the weight matrices, each of which costs one multiplication a pass."""
    return sum(p.numel() for module in modules for p in module.parameters() if p.dim() == 2)
