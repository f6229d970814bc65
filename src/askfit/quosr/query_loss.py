"""The modified InfoNCE (eqs. 11 to 13), and the guard against its collapse."""

import torch
from torch import Tensor
from torch.nn import functional


def pairwise_kl(beliefs: Tensor) -> Tensor:
    """KL(i || j) for all pairs of diagonal Gaussians: (n, 2 * latent) to (n, n)."""
    mean, log_variance = beliefs.chunk(2, dim=-1)
    precision = (-log_variance).exp()
    moments = torch.cat([log_variance.exp() + mean**2, -2 * mean], dim=-1)
    cross = moments @ torch.cat([precision, mean * precision], dim=-1).T
    of_j = (mean**2 * precision + log_variance).sum(dim=-1)
    of_i = (log_variance + 1).sum(dim=-1)
    return (cross + of_j - of_i[:, None]) / 2


def info_nce(beliefs: Tensor, temperature: float) -> Tensor:
    """Rows 2i and 2i + 1 are two inquiries into one function, and should find each other.

    Similarity is minus KL. Eq. 11 omits the sign, which would push each pair apart.
    """
    similarity = (-pairwise_kl(beliefs) / temperature).fill_diagonal_(-torch.inf)
    partner = torch.arange(len(beliefs), device=beliefs.device) ^ 1
    return functional.cross_entropy(similarity, partner)


def repulsion(x: Tensor, width: float) -> Tensor:
    """How many close neighbours the average point of x: (sets, points, variables) has in its set.

    Two inquiries agree most easily by always asking the same x, and InfoNCE alone rewards that.
    """
    squared_distance = ((x[:, :, None] - x[:, None]) ** 2).sum(dim=-1)
    return (-squared_distance / (2 * width**2)).exp().sum(dim=-1).mean() - 1
