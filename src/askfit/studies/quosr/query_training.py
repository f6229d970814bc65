"""The modified InfoNCE (eqs. 11 to 13), and the guard against its collapse.

Training the query network (Algorithm 2).
"""

import logging
import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from askfit.nets.queries.oracle import DeviceOracle, Oracle, as_oracle, differentiable_oracle
from askfit.nets.queries.query_net import QueryNet
from askfit.nets.settings import Query
from askfit.nets.training import Run, mean_over_batches, train
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import distinct_x
from askfit.studies.common.supervised import Budget, NotLearnedError, require_gain
from askfit.studies.quosr.settings import QuosrCorpus


def pairwise_kl(first: Tensor, second: Tensor) -> Tensor:
    """Return KL(first i || second j) of diagonal Gaussians.

    The inputs are (..., n, 2 * latent) and (..., m, 2 * latent), and the result is (..., n, m).
    """
    (mean, log_variance), (other_mean, other_log_variance) = first.chunk(2, -1), second.chunk(2, -1)
    precision = (-other_log_variance).exp()
    moments = torch.cat([log_variance.exp() + mean**2, -2 * mean], dim=-1)
    cross = moments @ torch.cat([precision, other_mean * precision], dim=-1).mT
    of_second = (other_mean**2 * precision + other_log_variance).sum(dim=-1)[..., None, :]
    return (cross + of_second - (log_variance + 1).sum(dim=-1)[..., None]) / 2


def pairwise_cosine(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 18: between the means and standard deviations, joined."""

    def direction(beliefs: Tensor) -> Tensor:
        mean, log_variance = beliefs.chunk(2, dim=-1)
        return functional.normalize(torch.cat([mean, (log_variance / 2).exp()], dim=-1), dim=-1)

    return direction(first) @ direction(second).mT


def info_nce(
    beliefs: Tensor, expressions: Tensor | None, similarity: str, temperature: float
) -> Tensor:
    """Belief i should find expression i (eq. 2), or without expressions, its twin (eq. 12).

    Twins are rows 2i and 2i + 1. The similarity `kl` is minus KL: eq. 11 omits the sign, which
    would push each pair apart. `beliefs` is (..., rows, 2 * latent), and the loss is the mean over
    any leading axes.
    """
    others = beliefs if expressions is None else expressions
    scores = (
        -pairwise_kl(beliefs, others) if similarity == "kl" else pairwise_cosine(beliefs, others)
    )
    scores, own = scores / temperature, torch.arange(scores.shape[-2], device=beliefs.device)
    if expressions is None:
        scores.diagonal(dim1=-2, dim2=-1).fill_(-torch.inf)
        own = own ^ 1
    return functional.cross_entropy(scores.flatten(0, -2), own.expand(scores.shape[:-1]).flatten())


def repulsion(x: Tensor, width: float) -> Tensor:
    """How many close neighbours the average point of x: (sets, points, variables) has in its set.

    Two inquiries agree most easily by always asking the same x, and InfoNCE alone rewards that.
    """
    squared_distance = ((x[:, :, None] - x[:, None]) ** 2).sum(dim=-1)
    return (-squared_distance / (2 * width**2)).exp().sum(dim=-1).mean() - 1


log = logging.getLogger(__name__)

MIN_DISTINCT_FRACTION = 1 / 3  # Queries have collapsed below this fraction of uniform's distinct x.


class Contrastive:
    """Inquiries from random first points: two for each function, or one and its written form."""

    def __init__(self, network: QueryNet, corpus: Corpus) -> None:
        self.network, self.corpus = network, corpus

    def __len__(self) -> int:
        return len(self.corpus)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        settings = self.network.settings
        loss, x = self.inquire(rows)
        return loss + settings.repulsion * repulsion(x, settings.repulsion_width)

    def mean_loss(self, batch_size: int) -> float:
        return mean_over_batches(self, batch_size)

    def inquire(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return the InfoNCE loss of these rows, and their x: (inquiries, points, variables)."""
        network, settings, corpus = self.network, self.network.settings, self.corpus
        written = None
        if settings.representation == "expr":
            written = network.read_expressions(corpus.form[rows], corpus.constants[rows])
        else:
            rows = rows.repeat(2)
        shape = (len(rows), settings.points_per_step, network.variables)
        first_x = torch.empty(shape, device=next(network.parameters()).device)
        first_x.uniform_(-network.x_limit, network.x_limit)
        x, beliefs = network.inquire(self._oracle(rows, first_x.device), first_x, corpus.x.shape[1])
        # Algorithm 2 has no loss after its last query, which would then never be trained.
        # A GPU scores all the steps at once. The CPU is faster with one at a time in its cache.
        steps = [torch.stack(beliefs)] if x.is_cuda else beliefs
        losses = [info_nce(b, written, settings.similarity, settings.temperature) for b in steps]
        return torch.stack(losses).mean(), x

    def _oracle(self, rows: np.ndarray, device: torch.device) -> Oracle:
        functions, clip = self.corpus.functions[rows], self.network.settings.slope_clip
        if device.type == "cuda":
            return DeviceOracle(functions, device, clip)
        return differentiable_oracle(functions, clip) if clip else as_oracle(functions)


def train_query_net(
    training: Corpus,
    validation: Corpus,
    corpus: QuosrCorpus,
    settings: Query,
    run: Run,
    is_ablation: bool = False,
) -> tuple[QueryNet, pd.DataFrame]:
    """Return the trained network and its loss curve.

    Whether an ablation learns, or the paper's own recipe, is a result. Those only log a warning.
    """
    network = run.new(QueryNet, settings, corpus.x_limit)
    learn, check = Contrastive(network, training), Contrastive(network, validation)
    curve = train(network, learn, check, settings, run.seed, run.resume)
    if run.require_learning:
        untrained = run.new(QueryNet, settings, corpus.x_limit).eval()
        try:
            check_query_net(check, untrained, Budget.of(curve, settings.batch_size, len(check)))
        except NotLearnedError as error:
            is_papers_recipe = settings.optimizer == "sgd" and not settings.repulsion
            if not (is_ablation or is_papers_recipe):
                raise
            log.warning(
                "The network has not learned: %s. It is kept, because whether this variant "
                "learns is one of the study's results.",
                error.cause,
            )
    return network, curve


@torch.no_grad()
def check_query_net(validation: Contrastive, untrained: QueryNet, budget: Budget) -> None:
    """Raise a NotLearnedError if InfoNCE beats no baseline, or if the queries have collapsed.

    The baselines are chance and the `untrained` network, whose random features already beat chance.
    Without the repulsion penalty, collapse is one of the study's results and not a fault.
    """
    if not budget.should_be_useful:
        return
    settings, rows = validation.network.settings, np.arange(len(validation))[: budget.batch_size]
    torch.manual_seed(0)  # Both networks start from the same first points.
    initial_loss, _ = Contrastive(untrained, validation.corpus).inquire(rows)
    torch.manual_seed(0)
    loss, x = validation.inquire(rows)
    alternatives = len(x) if settings.representation == "expr" else len(x) - 1
    require_gain(loss.item(), math.log(alternatives), "matching its beliefs at random")
    require_gain(loss.item(), initial_loss.item(), "the same network before training")
    asked = distinct_x(x[..., 0].cpu().numpy()).mean()
    uniform = distinct_x(validation.corpus.x[rows, :, 0]).mean()
    log.info("Its queries have %.1f distinct x, and uniform points have %.1f", asked, uniform)
    if settings.repulsion and asked < MIN_DISTINCT_FRACTION * uniform:
        raise NotLearnedError(
            f"its queries have collapsed to {asked:.1f} distinct x in spite of the repulsion "
            f"penalty, where uniform points have {uniform:.1f}"
        )
