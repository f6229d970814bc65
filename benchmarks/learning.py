"""Train each kind of network at the papers' size for a few hundred steps, and check that it learns.

The real schedules take thousands of steps to reach their peak learning rate. Here the rate reaches
it after 100 steps and stays there, which is the harder test. Name the kinds to run as arguments.
"""

import argparse
import logging
from functools import cache

from askfit.errors import AskfitError
from askfit.nets.device import choose_device
from askfit.nets.equations.set_transformer import new_nesymres
from askfit.nets.training import Run
from askfit.studies.benchmark.corpus import Draws
from askfit.studies.benchmark.training import train_proposer
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.corpus import held_out_rows, training_rows
from askfit.studies.quosr.query_training import train_query_net
from askfit.studies.quosr.regressors import new_symbolicgpt, train_regressor
from askfit.studies.srne.repaired_training import PAIRS_PER_EPOCH, train_repaired
from askfit.studies.srne.symformer import train_symformer
from support.configs import load_config

STEPS, WARM_UP_STEPS = 200, 100

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kinds", nargs="*")
parser.add_argument("--batch-size", type=int, help="a smaller one than the config's, to save time")
arguments = parser.parse_args()
logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.INFO)
config = load_config("paper")
quosr, run = config.quosr, Run(0, choose_device("auto", threads=1), require_learning=True)


@cache
def corpus():
    fewer = quosr.corpus.model_copy(update={"skeletons": 3000, "constant_draws": 20, "shards": 1})
    training = Corpus.concatenate(list(training_rows(fewer, seed=0, shard=0)))
    return training, held_out_rows(quosr.corpus, 0, "validation", 256)


def shortened(settings, rows):
    batch_size = arguments.batch_size or settings.batch_size
    changes = {"epochs": (STEPS - 0.5) / (rows // batch_size), "batch_size": batch_size}
    if settings.schedule == "cosine":
        changes |= {"schedule": "constant", "warm_up_steps": WARM_UP_STEPS}
    return settings.model_copy(update=changes)


def regressor(network, settings):
    return train_regressor(network, *corpus(), shortened(settings, len(corpus()[0])), run)


def query(arm):
    settings = shortened(quosr.query_of(arm), len(corpus()[0]))
    return train_query_net(*corpus(), quosr.corpus, settings, run)[1]


def symformer():
    baseline = config.baselines.symformer
    settings = shortened(baseline.training(quosr.pretrain), len(corpus()[0]))
    return train_symformer(*corpus(), baseline.model, settings, run)[1]


def repaired():
    method = config.srne.repaired.method.model_copy(update={"equations": 100_000, "step_cost": 1})
    return train_repaired(shortened(method, PAIRS_PER_EPOCH), config.srne.corpus, [], run)[1]


def proposer():
    fewer = config.engine.corpus.model_copy(update={"skeletons": 1000, "textbook": 1500})
    draws = Draws(fewer, quosr.corpus, 0)
    rows = Corpus.concatenate(list(draws.rows(0)))
    settings = shortened(config.engine.proposer, len(rows))
    return train_proposer(rows, draws.counts(), settings, run)[1]


KINDS = {
    "symbolicgpt": lambda: regressor(new_symbolicgpt(quosr.model, run), quosr.pretrain),
    "nesymres": lambda: regressor(
        new_nesymres(quosr.nesymres.model, run), quosr.nesymres.training(quosr.pretrain)
    ),
    "symformer": symformer,
    "query": lambda: query("query"),
    "query_as_printed": lambda: query("query_as_printed"),
    **{arm: lambda arm=arm: query(arm) for arm in quosr.ablations},
    "repaired": repaired,
    "proposer": proposer,
}

for kind in arguments.kinds or KINDS:
    print(kind, flush=True)
    try:
        print(KINDS[kind]().round(3).to_string(index=False), flush=True)
    except AskfitError as error:
        print(error, flush=True)
