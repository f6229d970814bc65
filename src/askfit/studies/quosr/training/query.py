"""Training the query network (Algorithm 2)."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.nets.queries.answers import as_oracle, differentiable_oracle
from askfit.nets.queries.query_net import QueryNet
from askfit.nets.settings import Query
from askfit.nets.training import Run, mean_over_batches, train
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.settings import QuosrCorpus
from askfit.studies.quosr.training.query_loss import info_nce, repulsion


class Contrastive:
    """Inquiries from random first points: two for each function, or one and its written form."""

    def __init__(self, network: QueryNet, corpus: Corpus) -> None:
        self.network, self.corpus = network, corpus

    def __len__(self) -> int:
        return len(self.corpus)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        network, settings, corpus = self.network, self.network.settings, self.corpus
        written = None
        if settings.representation == "expr":
            written = network.read_expressions(corpus.form[rows], corpus.constants[rows])
        else:
            rows = rows.repeat(2)
        shape = (len(rows), settings.points_per_step, network.variables)
        first_x = torch.empty(shape, device=next(network.parameters()).device)
        first_x.uniform_(-network.x_limit, network.x_limit)
        functions, clip = corpus.functions[rows], settings.slope_clip
        oracle = differentiable_oracle(functions, clip) if clip else as_oracle(functions)
        x, beliefs = network.inquire(oracle, first_x, corpus.x.shape[1])
        # Algorithm 2 has no loss after its last query, which would then never be trained.
        losses = [info_nce(b, written, settings.similarity, settings.temperature) for b in beliefs]
        return torch.stack(losses).mean() + settings.repulsion * repulsion(
            x, settings.repulsion_width
        )

    def mean_loss(self, batch_size: int) -> float:
        return mean_over_batches(self, batch_size)


def train_query_net(
    training: Corpus, validation: Corpus, corpus: QuosrCorpus, settings: Query, run: Run
) -> tuple[QueryNet, pd.DataFrame]:
    """The trained network and its loss curve."""
    network = run.new(QueryNet, settings, corpus.x_limit)
    learn, check = Contrastive(network, training), Contrastive(network, validation)
    return network, train(network, learn, check, settings, run.seed, run.resume)
