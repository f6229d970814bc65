"""Timing a job's steps, through one save and one resume.

The jobs that learn from SymbolicGPT's corpus, or are tested on it.

SRNE's own jobs, and the engine's proposer.

Rehearsing one rule, or all of them.
"""

import logging
import math
import resource
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook

from askfit.errors import AskfitError
from askfit.expr.parser import parse
from askfit.nets.checkpoint import ResumeFile
from askfit.nets.device import choose_device
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.set_transformer import SetTransformerNet, SymformerNet
from askfit.nets.settings import Query, Training
from askfit.nets.training import Run
from askfit.pipeline.config import Config
from askfit.pipeline.receipts import processor
from askfit.pipeline.rehearsal import GPU_RULES
from askfit.seeds import random_stream
from askfit.studies.benchmark import training as proposer
from askfit.studies.benchmark.corpus import Draws
from askfit.studies.common.constants import (
    Fit,
    best_fit,
    fit_bfgs_restarts,
    fit_random_starts,
)
from askfit.studies.common.data.corpus import CHUNK_ROWS, Corpus, write_dataset
from askfit.studies.common.settings import SectionType
from askfit.studies.common.supervised import Supervised
from askfit.studies.quosr import evaluation
from askfit.studies.quosr import evaluation as nesymres
from askfit.studies.quosr.corpus import held_out_rows, training_rows
from askfit.studies.quosr.evaluation import CASES_PER_SEARCH
from askfit.studies.quosr.nesymres import new_nesymres
from askfit.studies.quosr.query_training import train_query_net
from askfit.studies.quosr.regressors import new_symbolicgpt, train_regressor
from askfit.studies.srne import baselines as rivals
from askfit.studies.srne import repaired_training as repair
from askfit.studies.srne.arms import BUILT_IN, PARETO, ArmTable
from askfit.studies.srne.corpus import BENCHMARKS, generate
from askfit.studies.srne.evolution.gradient_control import scoring_cost, train_gradient_control
from askfit.studies.srne.evolution.trial import Trial, evolve
from askfit.studies.srne.leaky import demonstrate_leak
from askfit.studies.srne.pretraining import new_network, pretrain
from askfit.studies.srne.repaired_training import PAIRS_PER_EPOCH
from askfit.studies.srne.settings import Selection
from askfit.studies.srne.symformer import VOCABULARY, train_symformer

SAMPLE_SKELETONS = 100
VALIDATION_ROWS = 4  # a real job's validation is a few per cent of its time at most


class Length(NamedTuple):
    """How much of each job is played."""

    steps: int
    generations: int
    cases: int


ON_GPU, ON_CPU = (
    Length(steps=40, generations=10, cases=CASES_PER_SEARCH),
    Length(steps=3, generations=1, cases=1),
)


class Timing(NamedTuple):
    """What a rehearsal measured of one rule."""

    unit: str  # step, generation or case
    seconds_each: float
    units: float  # in a real job
    fixed_seconds: float  # that a real job spends besides
    output_mb: float = 0
    state_mb: float = 0  # that it resumes from
    save_seconds: float = 0


class _Stopped(Exception):
    """Stands in for a preemption."""


@dataclass
class StopsOnce(ResumeFile):
    """Saves at the first chance and stops the job. Given to it again, it lets it finish."""

    save_seconds: float | None = None
    was_resumed: bool = False

    def load(self) -> dict[str, Tensor] | None:
        state = super().load()
        self.was_resumed = state is not None
        return state

    def is_due(self, state_bytes: int = 0) -> bool:
        return self.save_seconds is None

    def save(self, state: Mapping[str, Tensor]) -> None:
        started = time.perf_counter()
        super().save(state)
        if self.save_seconds is None:
            self.save_seconds = time.perf_counter() - started
            raise _Stopped


@dataclass
class Bench:
    """What a rehearsed job works with. `folder` should be on the disk that the run will use."""

    config: Config
    device: torch.device
    folder: Path

    @property
    def length(self) -> Length:
        return ON_GPU if self.device.type == "cuda" else ON_CPU

    @cached_property
    def quosr_sample(self) -> Corpus:
        corpus = self.config.quosr.corpus
        few = corpus.model_copy(update={"skeletons": SAMPLE_SKELETONS, "shards": 1})
        return Corpus.concatenate(list(training_rows(few, seed=0, shard=0)))

    @cached_property
    def quosr_rows(self) -> Corpus:
        """The sample again and again, in chunks as they are read: the real size in memory."""
        sample, wanted = self.quosr_sample, self.config.quosr.corpus.skeletons / SAMPLE_SKELETONS
        rows = np.arange(math.ceil(wanted * len(sample))) % len(sample)
        chunks = np.array_split(rows, math.ceil(len(rows) / CHUNK_ROWS))
        return Corpus.concatenate([sample[chunk] for chunk in chunks])

    def quosr_cases(self, count: int = VALIDATION_ROWS) -> Corpus:
        return held_out_rows(self.config.quosr.corpus, 0, "rehearsal", count)

    def srne_rows(self, count: int = VALIDATION_ROWS, split: str = "rehearsal") -> Corpus:
        return generate(self.config.srne.corpus, 0, split, count)

    def brief(self, training: SectionType, rows: int) -> tuple[SectionType, int]:
        """Training cut to the rehearsal's steps, and the steps that it has in full."""
        settings = dict(training)
        per_epoch = max(rows // settings["batch_size"], 1)
        few = {"epochs": (self.length.steps - 0.5) / per_epoch}
        return training.model_copy(update=few), math.ceil(settings["epochs"] * per_epoch)

    def now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    @contextmanager
    def after_a_stop(self, job: Callable[[Run], Any]) -> Iterator[StopsOnce]:
        """Runs `job` up to its first save. The body must take it up from there."""
        resume = StopsOnce(self.folder / "state.safetensors", "rehearsal", 0)
        resume.path.unlink(missing_ok=True)
        with suppress(_Stopped):
            job(Run(0, self.device, resume))
        yield resume
        if not resume.was_resumed:
            raise AskfitError(f"The job did not resume from {resume.path}.")

    def time_training(self, job: Callable[[Run], Any], steps: float) -> Timing:
        """`job` trains briefly, and returns any network that it keeps. In full it takes `steps`."""
        ticks: list[float] = []
        with self.after_a_stop(job) as resume:
            hook = register_optimizer_step_post_hook(lambda *_: ticks.append(self.now()))
            try:
                started = self.now()
                network = job(Run(0, self.device, resume))
            finally:
                hook.remove()
        each = float(np.median(np.diff(ticks)))
        setting_up = max(ticks[0] - started - each, 0)
        timing = Timing("step", each, steps, setting_up, self.saved_mb(network) if network else 0)
        return with_state(timing, resume)

    def saved_mb(self, network: Any) -> float:
        network.save(path := self.folder / "network.safetensors", {})
        return path.stat().st_size / 1e6


def with_state(timing: Timing, resume: StopsOnce) -> Timing:
    """The timing, with the size of the saved state and the seconds that saving took."""
    size = resume.path.stat().st_size / 1e6
    return timing._replace(state_mb=size, save_seconds=resume.save_seconds or 0)


def peak_memory_mb(device: torch.device) -> tuple[float, float]:
    """Of this process, and on its GPU."""
    on_gpu = torch.cuda.max_memory_reserved(device) if device.type == "cuda" else math.nan
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, on_gpu / 1e6


def train_quosr(bench: Bench) -> Timing:
    return _train_query(bench, bench.config.quosr.query)


def train_feature_asker(bench: Bench) -> Timing:
    """On the ordinary corpus, whose longer inquiries make this an upper bound."""
    return train_quosr(bench)


def train_engine_policy(bench: Bench) -> Timing:
    return _train_query(bench, bench.config.engine_policy)


def pretrain_symbolicgpt(bench: Bench) -> Timing:
    return _train(bench, _symbolicgpt, bench.config.quosr.pretrain)


def finetune_symbolicgpt(bench: Bench) -> Timing:
    return _train(bench, _symbolicgpt, bench.config.quosr.finetune)


def pretrain_nesymres(bench: Bench) -> Timing:
    quosr = bench.config.quosr
    return _train(bench, _nesymres, quosr.nesymres.training(quosr.pretrain))


def finetune_nesymres(bench: Bench) -> Timing:
    quosr = bench.config.quosr
    return _train(bench, _nesymres, quosr.nesymres.training(quosr.finetune))


def pretrain_symformer(bench: Bench) -> Timing:
    rival, data = bench.config.baselines.symformer, (bench.quosr_rows, bench.quosr_cases())
    brief, steps = bench.brief(rival.training(bench.config.quosr.pretrain), len(data[0]))
    return bench.time_training(
        lambda run: train_symformer(*data, rival.model, brief, run)[0], steps
    )


def evaluate_symbolicgpt(bench: Bench) -> Timing:
    network, test = _symbolicgpt(bench).eval(), bench.config.quosr.test
    fitting = _fitting_seconds(bench, test.candidates, test.starts, fit_random_starts)
    return _evaluate(
        bench, lambda cases: evaluation.evaluate_symbolicgpt(network, cases, test, 0), fitting
    )


def evaluate_nesymres(bench: Bench) -> Timing:
    network, own = _nesymres(bench).eval(), bench.config.quosr.nesymres
    fitting = _fitting_seconds(bench, own.beams, own.starts, fit_bfgs_restarts)
    return _evaluate(
        bench,
        lambda cases: nesymres.evaluate_nesymres(network, cases, own.beams, own.starts, 0),
        fitting,
    )


def evaluate_rival(bench: Bench) -> Timing:
    """The slowest of the three rivals, since they share one request."""
    config, symformer = bench.config, bench.config.baselines.symformer
    searches = {
        _symbolicgpt: (config.quosr.test.candidates, config.quosr.test.starts),
        _nesymres: (config.quosr.nesymres.beams, config.quosr.nesymres.starts),
        _symformer: (symformer.samples, symformer.top_k),
    }
    for method in (fit_random_starts, fit_bfgs_restarts):  # so that compiling is not timed
        _fitting_seconds(bench, 1, 1, method)
    cases, seconds = bench.srne_rows(1, "benchmark")[: bench.length.cases], 0.0
    for make, search in searches.items():
        network, started = make(bench).eval(), bench.now()
        rivals.evaluate_baseline(network, cases, config.srne.corpus.x_limit, search, 0)
        seconds = max(seconds, bench.now() - started)
    each = seconds / len(cases)
    return Timing("case", each, len(BENCHMARKS) * config.srne.test.benchmark, 0)


def _symbolicgpt(bench: Bench) -> EquationNet:
    return new_symbolicgpt(bench.config.quosr.model, Run(0, bench.device))


def _nesymres(bench: Bench) -> SetTransformerNet:
    return new_nesymres(bench.config.quosr.nesymres.model, Run(0, bench.device))


def _symformer(bench: Bench) -> EquationNet:
    return SymformerNet(bench.config.baselines.symformer.model, VOCABULARY).to(bench.device)


def _train_query(bench: Bench, settings: Query) -> Timing:
    data, corpus = (bench.quosr_rows, bench.quosr_cases()), bench.config.quosr.corpus
    brief, steps = bench.brief(settings, len(data[0]))
    return bench.time_training(lambda run: train_query_net(*data, corpus, brief, run)[0], steps)


def _train(bench: Bench, make: Callable[[Bench], EquationNet], settings: Training) -> Timing:
    data = bench.quosr_rows, bench.quosr_cases()
    brief, steps = bench.brief(settings, len(data[0]))

    def job(run: Run) -> EquationNet:
        train_regressor(network := make(bench), *data, brief, run)
        return network

    return bench.time_training(job, steps)


def _evaluate(bench: Bench, job: Callable[[Corpus], object], fitting: float) -> Timing:
    """An untrained network's beams run long, which is the worst case for time and memory."""
    cases = bench.quosr_cases(bench.length.cases)
    started = bench.now()
    job(cases)
    each = (bench.now() - started) / len(cases) + fitting
    return Timing("case", each, bench.config.quosr.test.cases, 0)


def _fitting_seconds(bench: Bench, count: int, starts: int, method: Callable[..., Fit]) -> float:
    """For one case. An untrained network writes few formulas, so the corpus's stand in."""
    skeletons = [parse(text) for text in dict.fromkeys(bench.quosr_sample.target)][:count]
    cases, rng, ends = bench.quosr_cases(9), random_stream("rehearsal"), []
    for x, y in zip(cases.x, cases.y, strict=True):  # the first may compile
        best_fit(skeletons, x, y, starts, rng, method)
        ends.append(bench.now())
    return (ends[-1] - ends[0]) / (len(ends) - 1)


# The extras draw their data for many minutes, so they are rehearsed on a part of it.
MAX_EQUATIONS = 30_000
MAX_DRAWS = 2000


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
        return train_gradient_control(founders, *data, srne.pretrain, generations, 0, run.resume)[0]

    return bench.time_training(job, steps_each * ArmTable(srne).control_generations)


def train_repaired(bench: Bench) -> Timing:
    srne = bench.config.srne
    method = srne.repaired.method
    brief, steps = bench.brief(method, PAIRS_PER_EPOCH)
    part = {"equations": min(method.equations, MAX_EQUATIONS), "step_cost": 1.0}
    brief = brief.model_copy(update=part)
    timing = bench.time_training(
        lambda run: repair.train_repaired(brief, srne.corpus, [], run)[0],
        steps / method.step_cost,
    )
    return timing._replace(fixed_seconds=timing.fixed_seconds * method.equations / brief.equations)


def train_proposer(bench: Bench) -> Timing:
    """Its steps are a guess: the rows of the whole corpus are taken to grow with its draws."""
    engine = bench.config.engine
    share = min(MAX_DRAWS / (engine.corpus.skeletons + engine.corpus.textbook), 1)
    part = {key: math.ceil(share * dict(engine.corpus)[key]) for key in ("skeletons", "textbook")}
    draws = Draws(engine.corpus.model_copy(update=part), bench.config.quosr.corpus, 0)
    rows, counts = Corpus.concatenate(list(draws.rows(0))), draws.counts()
    brief, steps = bench.brief(engine.proposer, round(len(rows) * (1 - proposer.VALIDATION_FRACTION)))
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


log = logging.getLogger(__name__)


def rehearse(config: Config, folder: Path, rules: Iterable[str] = GPU_RULES) -> pd.DataFrame:
    """One row of measurements a rule. Each gets a new process, so its peak memory is its own."""
    rows = []
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        for rule in rules:
            log.info("Rehearsing %s", rule)
            rows.append(processes.submit(_rehearse_alone, rule, config, folder).result())
    return pd.concat(rows, ignore_index=True)


def rehearse_rule(rule: str, config: Config, device: torch.device, folder: Path) -> pd.DataFrame:
    """Its files go under `folder`, and are deleted."""
    play: Callable[[Bench], Timing] = globals()[rule]
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f"{rule}-", dir=folder) as scratch:
        bench = Bench(config, device, Path(scratch))
        timing = play(bench)
        memory_mb, gpu_memory_mb = peak_memory_mb(device)
        row = {"rule": rule, **timing._asdict(), "memory_mb": memory_mb}
        row |= {"gpu_memory_mb": gpu_memory_mb, "dataset_mb": _dataset_mb(rule, bench)}
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else processor()
    return pd.DataFrame([row | {"device": device.type, "hardware": hardware}])


def _rehearse_alone(rule: str, config: Config, folder: Path) -> pd.DataFrame:
    device = choose_device(config.compute.device, config.compute.threads)
    return rehearse_rule(rule, config, device, folder)


def _dataset_mb(rule: str, bench: Bench) -> float:
    """The size of one design's dataset. There is one for each fine-tuning of SymbolicGPT."""
    if rule != "finetune_symbolicgpt":
        return 0
    write_dataset(path := bench.folder / "sample.parquet", [bench.quosr_sample], {})
    return path.stat().st_size / 1e6 * bench.config.quosr.corpus.skeletons / SAMPLE_SKELETONS
