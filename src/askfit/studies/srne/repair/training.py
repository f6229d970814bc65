"""Training `repaired`, or one of its ablations."""

import logging
from collections.abc import Sequence

import pandas as pd

from askfit.expr.text import to_text
from askfit.expr.tree import Node
from askfit.nets.equations.curve_net import CurveNet
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import CurveNetwork
from askfit.nets.training import Run
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.learning import train_and_check
from askfit.studies.common.regress.supervised import Supervised
from askfit.studies.srne.equations import VOCABULARY, to_prefix
from askfit.studies.srne.repair.objective import FormAndFunction
from askfit.studies.srne.repair.stream import draw_stream
from askfit.studies.srne.settings import Repair, SrneCorpus

log = logging.getLogger(__name__)

NETWORKS: dict[str, type[EquationNet]] = {"curve": CurveNet, "pointnet": EquationNet}
MOST_VALIDATION_ROWS = 1000


def train_repaired(
    settings: Repair, corpus: SrneCorpus, withheld: Sequence[Node], run: Run
) -> tuple[EquationNet, pd.DataFrame]:
    """The network and its loss curve. No function of `withheld` is in its stream."""
    stream = draw_stream(settings, corpus.x_limit, withheld, run.seed)
    rng = random_stream(run.seed, "validation")
    stream = [stream[index] for index in rng.permutation(len(stream))]
    spare = min(MOST_VALIDATION_ROWS, len(stream) // 10)
    stream, aside = stream[spare:], stream[:spare]
    log.info("The stream has %d equations, %d of them distinct", len(stream), len(set(stream)))
    x = rng.uniform(-corpus.x_limit, corpus.x_limit, (spare, corpus.points, 1))
    validation = Corpus.of(list(map(to_prefix, aside)), list(map(to_text, aside)), x)

    network = run.new(NETWORKS[settings.encoder], _shape(settings, corpus), VOCABULARY)
    learn = FormAndFunction(network, stream, corpus, settings)
    budget = settings.model_copy(update={"epochs": settings.epochs / settings.step_cost})
    return network, train_and_check(learn, Supervised(network, validation), budget, run)


def _shape(settings: Repair, corpus: SrneCorpus) -> CurveNetwork:
    return CurveNetwork(
        **settings.model_dump(include=set(CurveNetwork.model_fields)),
        context=corpus.max_tokens + 1,
        x_limit=corpus.x_limit,
        dropout=0,
        batch_norm=False,
        layer_norm=True,
    )
