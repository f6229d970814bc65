"""The query network (eqs. 6 to 10): a belief about the function, and the next x to measure."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.layers import mlp
from askfit.nets.pointnet import Y_CLIP

Oracle = Callable[[Tensor], Tensor]  # x (sets, points, variables) to y (sets, points)

LOG_VARIANCE_LIMIT = 6.0
IGNORED = -1e9  # finite, so that a set with no answer at all still has a belief


class Inquiry(NamedTuple):
    x: Tensor  # (sets, points, variables), in the order asked
    beliefs: list[Tensor]  # (sets, 2 * latent) after each step: means, then log-variances


class QueryNet(nn.Module):
    def __init__(self, latent: int, hidden: int, x_limit: float, variables: int = 1) -> None:
        super().__init__()
        self.shape = {
            "latent": latent,
            "hidden": hidden,
            "x_limit": x_limit,
            "variables": variables,
        }
        self.x_limit = x_limit
        self.data = mlp(variables + 1, hidden, hidden, 2 * latent)
        self.attention = mlp(2 * latent, hidden, 1)
        self.query = mlp(2 * latent, hidden, 2 * latent)
        self.inversion = mlp(latent, hidden, variables)

    def inquire(self, oracle: Oracle, first_x: Tensor, points: int) -> Inquiry:
        """Algorithm 1: measure `first_x`, then ask as many again at each step, up to `points`."""
        asked, beliefs = [first_x], []
        gaussians, relevance = [], []  # each point is encoded once
        while True:
            gaussian, score = self._encode(asked[-1], oracle(asked[-1]))
            gaussians.append(gaussian)
            relevance.append(score)
            weights = torch.cat(relevance, dim=1).softmax(dim=1)
            beliefs.append((weights[:, None] @ torch.cat(gaussians, dim=1))[:, 0])
            if weights.shape[1] >= points:
                return Inquiry(torch.cat(asked, dim=1), beliefs)
            asked.append(self._propose(beliefs[-1], first_x.shape[1]))

    def _encode(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        known = y.isfinite()
        height = torch.where(known, y, 0).clamp(-Y_CLIP, Y_CLIP).asinh()
        gaussian = _bounded(self.data(torch.cat([x, height[..., None]], dim=-1)))
        return gaussian, self.attention(gaussian)[..., 0].masked_fill(~known, IGNORED)

    def _propose(self, belief: Tensor, count: int) -> Tensor:
        """Query by distribution: sample latent vectors, and map each back to an x."""
        mean, log_variance = _bounded(self.query(belief))[:, None].chunk(2, dim=-1)
        noise = torch.randn(len(belief), count, mean.shape[-1], device=belief.device)
        return self.x_limit * self.inversion(mean + noise * (log_variance / 2).exp()).tanh()

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        save_tensors(
            path, "checkpoint", self.state_dict(), settings, network="query", shape=self.shape
        )

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        weights, header = load_tensors(path, "checkpoint", network="query")
        network = cls(**header["shape"])
        network.load_state_dict(weights)
        return network.to(device).eval()


def _bounded(gaussian: Tensor) -> Tensor:
    mean, log_variance = gaussian.chunk(2, dim=-1)
    return torch.cat([mean, log_variance.clamp(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)], dim=-1)
