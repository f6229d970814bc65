"""The jobs that learn from SymbolicGPT's corpus, or are tested on it."""

from collections.abc import Callable

from askfit.expr.parser import parse
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.set_transformer import SetTransformerNet
from askfit.nets.equations.symformer import SymformerNet
from askfit.nets.settings import Query, Training
from askfit.nets.training import Run
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.constants import (
    Fit,
    best_fit,
    fit_bfgs_restarts,
    fit_random_starts,
)
from askfit.studies.pipeline.rehearsal.bench import Bench, Timing
from askfit.studies.quosr.evaluation import nesymres
from askfit.studies.quosr.evaluation import symbolicgpt as evaluation
from askfit.studies.quosr.training.nesymres import new_nesymres
from askfit.studies.quosr.training.query import train_query_net
from askfit.studies.quosr.training.regressors import new_symbolicgpt, train_regressor
from askfit.studies.srne.equations import BENCHMARKS
from askfit.studies.srne.rivals import evaluation as rivals
from askfit.studies.srne.rivals.symformer import VOCABULARY, train_symformer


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
        rivals.evaluate_rival(network, cases, config.srne.corpus.x_limit, search, 0)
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
