"""Training the query network (Algorithm 2), and using it as a design."""

from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.data.corpus import Corpus
from askfit.expr.program import Functions
from askfit.quosr.query_loss import info_nce, repulsion
from askfit.quosr.query_net import QueryNet
from askfit.regress.resume import ResumeFile
from askfit.regress.training import train
from askfit.seeds import derive_seed
from askfit.settings.quosr import Query, QuosrCorpus


def answer(functions: Functions, x: Tensor, slope_clip: float = 0.0) -> Tensor:
    """y for each row's function. With `slope_clip`, gradients pass through the clipped dy/dx."""
    points = x.detach().cpu().numpy()
    if not slope_clip:
        return _like(x, functions(points))
    y, slope, _ = functions.with_derivatives(points)
    slope = np.nan_to_num(slope).clip(-slope_clip, slope_clip)
    return _like(x, y) + (_like(x, slope) * (x - x.detach())).sum(dim=-1)


def _like(x: Tensor, values: np.ndarray) -> Tensor:
    """Casting must not turn a large answer into no answer."""
    largest = torch.finfo(x.dtype).max
    return torch.from_numpy(np.where(np.isinf(values), values, values.clip(-largest, largest))).to(
        x
    )


class Contrastive:
    """Two inquiries into each function, from different random first points."""

    def __init__(self, network: QueryNet, corpus: Corpus, settings: Query) -> None:
        self.network, self.settings = network, settings
        self.functions, (_, self.points, self.variables) = corpus.functions, corpus.x.shape

    def __len__(self) -> int:
        return len(self.functions)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        settings, network = self.settings, self.network
        shape = (2 * len(rows), settings.points_per_step, self.variables)
        first_x = torch.empty(shape, device=next(network.parameters()).device)
        first_x.uniform_(-network.x_limit, network.x_limit)
        oracle = partial(answer, self.functions[rows.repeat(2)], slope_clip=settings.slope_clip)
        x, beliefs = network.inquire(oracle, first_x, self.points)
        # Algorithm 2 has no loss after its last query, which would then never be trained.
        agreement = torch.stack([info_nce(belief, settings.temperature) for belief in beliefs])
        return agreement.mean() + settings.repulsion * repulsion(x, settings.repulsion_width)

    def mean_loss(self, batch_size: int) -> float:
        batches = np.array_split(np.arange(len(self)), max(len(self) // batch_size, 1))
        return float(np.mean([self.batch_loss(rows).item() for rows in batches]))


def train_query_net(
    training: Corpus,
    validation: Corpus,
    corpus: QuosrCorpus,
    settings: Query,
    seed: int,
    device: torch.device,
    resume: ResumeFile | None = None,
) -> tuple[QueryNet, pd.DataFrame]:
    torch.manual_seed(derive_seed(seed, "weights"))
    network = QueryNet(settings.latent, settings.hidden, corpus.x_limit).to(device)
    learn, check = (Contrastive(network, rows, settings) for rows in (training, validation))
    return network, train(network, learn, check, settings, seed, resume)


@torch.no_grad()
def query_design(
    network: QueryNet, points_per_step: int, functions: Functions, uniform_x: np.ndarray, seed: int
) -> np.ndarray:
    """Keep the first step's points of a uniform design, and let the network choose the rest."""
    torch.manual_seed(seed)
    first_x = torch.from_numpy(uniform_x[:, :points_per_step]).to(next(network.parameters()))
    inquiry = network.inquire(partial(answer, functions), first_x, uniform_x.shape[1])
    return inquiry.x.cpu().double().numpy()
