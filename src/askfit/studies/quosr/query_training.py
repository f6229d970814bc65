"""This module trains QUOSR's query network by contrastive learning (the paper's Algorithm 2).

The network queries a function step by step, and after each step encodes the points so far as a
diagonal Gaussian, its belief. A belief is stored as the means followed by the log-variances. The
modified InfoNCE loss (eqs. 11 to 13) rewards two rollouts on the same function for reaching similar
beliefs. That loss alone lets the queries collapse onto one x, so askfit adds a repulsion penalty.

`learned_design` turns a trained network into a `Design`, so that it runs like any other.
"""

import logging
import math
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from askfit.nets.queries.oracle import (
    DeviceOracle,
    Measure,
    Oracle,
    as_oracle,
    differentiable_oracle,
)
from askfit.nets.queries.policies import PointerNet, PolicyNet
from askfit.nets.queries.query_net import QueryNet, QueryTrace
from askfit.nets.settings import Query
from askfit.nets.training import Run, mean_over_batches, train
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Design, distinct_x, fixed_design
from askfit.studies.common.supervised import Budget, NotLearnedError, require_gain
from askfit.studies.quosr.settings import QuosrCorpus

log = logging.getLogger(__name__)

# Queries have collapsed if they have under this fraction of the distinct x of uniform points.
MIN_DISTINCT_FRACTION = 1 / 3


def pairwise_kl(first: Tensor, second: Tensor) -> Tensor:
    """Return KL(first i || second j) of diagonal Gaussians.

    The inputs are (..., n, 2 * latent) and (..., m, 2 * latent), and the result is (..., n, m).
    """
    (mean, log_variance), (other_mean, other_log_variance) = first.chunk(2, -1), second.chunk(2, -1)
    precision = (-other_log_variance).exp()
    moments = torch.cat([log_variance.exp() + mean**2, -2 * mean], dim=-1)
    cross = moments @ torch.cat([precision, other_mean * precision], dim=-1).mT
    second_terms = (other_mean**2 * precision + other_log_variance).sum(dim=-1)[..., None, :]
    return (cross + second_terms - (log_variance + 1).sum(dim=-1)[..., None]) / 2


def pairwise_cosine(first: Tensor, second: Tensor) -> Tensor:
    """Return the cosine similarity of each pair of beliefs (eq. 18), shaped as in `pairwise_kl`.

    A belief's vector is its means followed by its standard deviations.
    """

    def direction(beliefs: Tensor) -> Tensor:
        mean, log_variance = beliefs.chunk(2, dim=-1)
        return functional.normalize(torch.cat([mean, (log_variance / 2).exp()], dim=-1), dim=-1)

    return direction(first) @ direction(second).mT


def info_nce(
    beliefs: Tensor, expressions: Tensor | None, similarity: str, temperature: float
) -> Tensor:
    """Return the InfoNCE loss of `beliefs`, (..., rows, 2 * latent), averaged over leading axes.

    The positive for belief i is the encoding of expression i (eq. 2). Without `expressions`, rows
    2i and 2i + 1 are each other's positives (eq. 12). The similarity `kl` is minus the KL
    divergence. Eq. 11 omits that sign, which would push each positive pair apart.
    """
    others = beliefs if expressions is None else expressions
    scores = (
        -pairwise_kl(beliefs, others) if similarity == "kl" else pairwise_cosine(beliefs, others)
    )
    scores, labels = scores / temperature, torch.arange(scores.shape[-2], device=beliefs.device)
    if expressions is None:
        scores.diagonal(dim1=-2, dim2=-1).fill_(-torch.inf)
        labels = labels ^ 1  # This swaps 2i and 2i + 1.
    labels = labels.expand(scores.shape[:-1])
    return functional.cross_entropy(scores.flatten(0, -2), labels.flatten())


def repulsion(x: Tensor, width: float) -> Tensor:
    """Return the repulsion penalty on x, (sets, points, variables).

    It is the mean number of neighbours that a point has in its set, under a Gaussian kernel of this
    `width`. It is needed because two rollouts agree most easily by always querying the same x, and
    InfoNCE alone rewards that.
    """
    squared_distance = ((x[:, :, None] - x[:, None]) ** 2).sum(dim=-1)
    return (-squared_distance / (2 * width**2)).exp().sum(dim=-1).mean() - 1


class Contrastive:
    """This objective is the query network's InfoNCE loss plus the repulsion penalty.

    Each function gets two rollouts, from different random first points. In the `expr` ablation it
    gets one, which is contrasted with an encoding of the function's expression.
    """

    def __init__(self, network: QueryNet, corpus: Corpus) -> None:
        self.network, self.corpus = network, corpus

    def __len__(self) -> int:
        return len(self.corpus)

    def batch_loss(self, rows: np.ndarray) -> Tensor:
        """Return the differentiable loss on these rows, with the penalty."""
        settings = self.network.settings
        loss, x = self.rollout(rows)
        return loss + settings.repulsion * repulsion(x, settings.repulsion_width)

    def mean_loss(self, batch_size: int) -> float:
        """Return the loss on the whole corpus, averaged over batches of about this size."""
        return mean_over_batches(self, batch_size)

    def rollout(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Query these rows, and return the InfoNCE loss and x, (rollouts, points, variables)."""
        network, settings, corpus = self.network, self.network.settings, self.corpus
        encoded = None
        if settings.representation == "expr":
            encoded = network.read_expressions(corpus.form[rows], corpus.constants[rows])
        else:
            rows = rows.repeat(2)
        shape = (len(rows), settings.points_per_step, network.variables)
        first_x = torch.empty(shape, device=next(network.parameters()).device)
        first_x.uniform_(-network.x_limit, network.x_limit)
        x, beliefs = network.inquire(self._oracle(rows, first_x.device), first_x, corpus.x.shape[1])
        # Algorithm 2 has no loss after its last query, which would then never be trained.
        # A GPU scores all the steps at once. The CPU is faster with one at a time in its cache.
        steps = [torch.stack(beliefs)] if x.is_cuda else beliefs
        losses = [info_nce(b, encoded, settings.similarity, settings.temperature) for b in steps]
        return torch.stack(losses).mean(), x

    def _oracle(self, rows: np.ndarray, device: torch.device) -> Oracle:
        """Return the oracle for these rows. Gradients pass through y only with a `slope_clip`."""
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
    """Train a query network, check that it has learned, and return it with its loss curve.

    For an ablation, or for the paper's exact recipe, a failed check only logs a warning, because
    whether those learn is one of the study's results.
    """
    shape = settings, corpus.x_limit, training.x.shape[2]
    network = run.new(QueryNet, *shape)
    objective, held_out = Contrastive(network, training), Contrastive(network, validation)
    curve = train(network, objective, held_out, settings, run.seed, run.resume)
    if run.require_learning:
        untrained = run.new(QueryNet, *shape).eval()
        budget = Budget.of(curve, settings.batch_size, len(held_out))
        try:
            check_query_net(held_out, untrained, budget)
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
    initial_loss, _ = Contrastive(untrained, validation.corpus).rollout(rows)
    torch.manual_seed(0)
    loss, x = validation.rollout(rows)
    alternatives = len(x) if settings.representation == "expr" else len(x) - 1
    require_gain(loss.item(), math.log(alternatives), "matching its beliefs at random")
    require_gain(loss.item(), initial_loss.item(), "the same network before training")
    queried = distinct_x(x[..., 0].cpu().numpy()).mean()
    uniform = distinct_x(validation.corpus.x[rows, :, 0]).mean()
    log.info("Its queries have %.1f distinct x, and uniform points have %.1f", queried, uniform)
    if settings.repulsion and queried < MIN_DISTINCT_FRACTION * uniform:
        raise NotLearnedError(
            f"its queries have collapsed to {queried:.1f} distinct x in spite of the repulsion "
            f"penalty, where uniform points have {uniform:.1f}"
        )


@torch.no_grad()
def run_queries(
    network: QueryNet, measure: Measure, rows: int, points: int, limit: float, seed: int
) -> QueryTrace:
    """Let the network query `rows` functions, and return its x and its belief after each step.

    It starts from the first points of the uniform design, which pairs it with that design.
    """
    first_x = fixed_design("uniform")(measure, rows, network.settings.points_per_step, limit, seed)
    torch.manual_seed(seed)
    first = torch.from_numpy(first_x).to(next(network.parameters()))
    return network.inquire(as_oracle(measure), first, points)


def query_design(network: QueryNet) -> Design:
    """Return the design that measures at the queries of QUOSR's network."""

    def choose(measure: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        return run_queries(network, measure, rows, points, limit, seed).x.cpu().double().numpy()

    return choose


def learned_design(chooser: str, checkpoint: Path, device: torch.device) -> Design:
    """Load a policy as a design. The arm's `chooser` says which network the checkpoint holds."""
    if chooser == "policy":
        return PolicyNet.load(checkpoint, device).design
    if chooser == "adaptive":
        return PointerNet.load(checkpoint, device).design
    return query_design(QueryNet.load(checkpoint, device))
