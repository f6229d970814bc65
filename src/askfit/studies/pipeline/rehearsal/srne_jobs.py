"""SRNE's own jobs, and the engine's proposer."""

import math

import numpy as np

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.supervised import Supervised
from askfit.studies.engine.training import proposer
from askfit.studies.engine.training.corpus import Draws
from askfit.studies.pipeline.rehearsal.bench import Bench, Timing, with_state
from askfit.studies.srne.arms import BUILT_IN, PARETO, ArmTable
from askfit.studies.srne.evolution.more_sgd import descend_instead, scoring_cost
from askfit.studies.srne.evolution.trial import Trial, evolve
from askfit.studies.srne.leaky import demonstrate_leak
from askfit.studies.srne.pretraining import new_network, pretrain
from askfit.studies.srne.repair import training as repair
from askfit.studies.srne.repair.objective import PAIRS_PER_EPOCH
from askfit.studies.srne.settings import Selection

# The extras draw their data for many minutes, so they are rehearsed on a part of it.
MOST_EQUATIONS = 30_000
MOST_DRAWS = 2000


def pretrain_srne(bench: Bench) -> Timing:
    srne = bench.config.srne
    data = bench.srne_rows(srne.corpus.train), bench.srne_rows()
    brief, steps = bench.brief(srne.pretrain, srne.corpus.train)
    return bench.time_training(lambda run: pretrain(*data, srne.model, brief, run)[0], steps)


def run_leaky(bench: Bench) -> Timing:
    srne = bench.config.srne
    data, tests = (bench.srne_rows(srne.corpus.train), bench.srne_rows()), bench.srne_rows(2)
    brief, steps = bench.brief(srne.pretrain, srne.corpus.train)

    def job(run: Run) -> None:
        demonstrate_leak(*data, {"held_out": tests}, srne.model, brief, srne.corpus.x_limit, run)

    return bench.time_training(job, steps)


def evolve_srne(bench: Bench) -> Timing:
    """It times `srne_pareto`. A control costs less, and a variant with fresh equations more."""
    return _evolve(bench, bench.config.srne.evolve.generations, BUILT_IN[PARETO.arm].selection)


def train_more_sgd(bench: Bench) -> Timing:
    srne, founders = bench.config.srne, _founders(bench)
    rows, cases = bench.srne_rows(srne.corpus.train), bench.srne_rows(srne.evolve.equations)
    tokens = float(Supervised(founders[0], rows).mean_length)
    pairs = len(founders) * len(cases) * scoring_cost(founders[0], srne.corpus.points, tokens)
    steps_each = (
        pairs / srne.pretrain.batch_size
    )  # for each generation of the trial that it matches
    generations = math.ceil((bench.length.steps + 1) / steps_each)

    def job(run: Run) -> EquationNet:
        data = rows, cases, bench.srne_rows()
        return descend_instead(founders, *data, srne.pretrain, generations, 0, run.resume)[0]

    return bench.time_training(job, steps_each * ArmTable(srne).control_generations)


def train_repaired(bench: Bench) -> Timing:
    srne = bench.config.srne
    method = srne.repaired.method
    brief, steps = bench.brief(method, PAIRS_PER_EPOCH)
    part = {"equations": min(method.equations, MOST_EQUATIONS), "step_cost": 1.0}
    brief = brief.model_copy(update=part)
    timing = bench.time_training(
        lambda run: repair.train_repaired(brief, srne.corpus, [], run)[0],
        steps / method.step_cost,
    )
    return timing._replace(fixed_seconds=timing.fixed_seconds * method.equations / brief.equations)


def train_proposer(bench: Bench) -> Timing:
    """Its steps are a guess: the rows of the whole corpus are taken to grow with its draws."""
    engine = bench.config.engine
    share = min(MOST_DRAWS / (engine.corpus.skeletons + engine.corpus.textbook), 1)
    part = {key: math.ceil(share * dict(engine.corpus)[key]) for key in ("skeletons", "textbook")}
    draws = Draws(engine.corpus.model_copy(update=part), bench.config.quosr.corpus, 0)
    rows, counts = Corpus.concatenate(list(draws.rows(0))), draws.counts()
    brief, steps = bench.brief(engine.proposer, round(len(rows) * (1 - proposer.VALIDATION_SHARE)))
    return bench.time_training(
        lambda run: proposer.train_proposer(rows, counts, brief, run)[0],
        steps / share,
    )


def _founders(bench: Bench) -> list[EquationNet]:
    """As many as a trial holds in memory."""
    srne = bench.config.srne
    return [new_network(srne.model, Run(seed, bench.device)) for seed in range(srne.evolve.parents)]


def _evolve(bench: Bench, generations: int, selection: Selection) -> Timing:
    """Untrained founders write nonsense, which is given up early, so real decoding takes longer."""
    settings, founders = bench.config.srne.evolve, _founders(bench)
    data, played = (
        (bench.srne_rows(settings.equations), bench.srne_rows()),
        bench.length.generations,
    )

    milestones = [0, played] * selection.numeric

    def job(run: Run) -> Trial:
        return evolve(
            founders, *data, settings, played, 0, run.resume, milestones, selection, data[0]
        )

    with bench.after_a_stop(job) as resume:
        started = bench.now()
        trial = job(Run(0, bench.device, resume))
        seconds = bench.now() - started
    each = float(np.median(np.diff(trial.history["seconds"])))
    stored = bench.saved_mb(trial.kept) + bench.saved_mb(trial.champion)
    timing = Timing("generation", each, generations, max(seconds - played * each, 0), stored)
    return with_state(timing, resume)
