"""The modified InfoNCE (eqs. 11 to 13), and the guard against its collapse."""

import torch
from torch import Tensor
from torch.nn import functional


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
