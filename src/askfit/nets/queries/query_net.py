"""The query network (eqs. 6 to 10 and 16 to 20): a belief about the function, and the next x."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.equations.pointnet import Y_CLIP
from askfit.nets.layers import mlp
from askfit.nets.queries.answers import Oracle
from askfit.nets.queries.expression_encoder import ExpressionEncoder
from askfit.nets.settings import Query

LOG_VARIANCE_LIMIT = 6.0
IGNORED = -1e9  # finite, so that a set with no answer at all still has a belief


class Inquiry(NamedTuple):
    """Where the network asked, and what it believed along the way."""

    x: Tensor  # (sets, points, variables), in the order asked
    beliefs: list[Tensor]  # (sets, 2 * latent) after each step: means, then log-variances


class QueryNet(nn.Module):
    """Encodes each answered point as a Gaussian, intersects them, and asks from the result."""

    def __init__(self, settings: Query, x_limit: float, variables: int = 1) -> None:
        super().__init__()
        self.settings, self.x_limit, self.variables = settings, x_limit, variables
        self.per_step = 1 if settings.strategy == "point" else settings.points_per_step
        latent, hidden = settings.latent, settings.hidden
        self.data = mlp(variables + 1, hidden, hidden, 2 * latent)
        if settings.intersection == "attention":
            self.attention = mlp(2 * latent, hidden, 1)
        if settings.strategy == "distribution":
            self.query = mlp(2 * latent, hidden, 2 * latent)
            self.inversion = mlp(latent, hidden, variables)
        else:
            self.query = mlp(2 * latent, hidden, hidden, self.per_step * variables)
        if settings.representation == "expr":
            width, blocks = settings.encoder_width, settings.encoder_blocks
            self.expression = ExpressionEncoder(width, blocks, 2 * latent)

    def inquire(self, oracle: Oracle, first_x: Tensor, points: int) -> Inquiry:
        """Algorithm 1: measure `first_x`, then ask step by step until there are `points`."""
        asked, beliefs = [first_x[:, :points]], []
        gaussians, relevance = [], []  # each point is encoded once, so even 27 steps are cheap
        while True:
            gaussian, score = self._encode(asked[-1], oracle(asked[-1]))
            gaussians.append(gaussian)
            relevance.append(score)
            beliefs.append(self._intersect(torch.cat(gaussians, 1), torch.cat(relevance, 1)))
            if not (left := points - sum(x.shape[1] for x in asked)):
                return Inquiry(torch.cat(asked, dim=1), beliefs)
            asked.append(self._propose(beliefs[-1])[:, :left])

    def read_expressions(self, forms: np.ndarray, constants: np.ndarray) -> Tensor:
        return _bounded(self.expression(forms, constants))

    def _encode(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        known = y.isfinite()
        height = torch.where(known, y, 0).clamp(-Y_CLIP, Y_CLIP).asinh()
        gaussian = _bounded(self.data(torch.cat([x, height[..., None]], dim=-1)))
        attending = self.settings.intersection == "attention"
        score = self.attention(gaussian)[..., 0] if attending else torch.zeros_like(y)
        return gaussian, score.masked_fill(~known, IGNORED)

    def _intersect(self, gaussians: Tensor, relevance: Tensor) -> Tensor:
        weights = relevance.softmax(dim=1)[:, None]  # equal, unless there is attention
        match self.settings.intersection:
            case "attention":
                return (weights @ gaussians)[:, 0]
            case "mean":
                mean, log_variance = gaussians.chunk(2, dim=-1)
                return torch.cat([weights @ mean, (weights @ log_variance.exp()).log()], -1)[:, 0]
            case "max":
                return gaussians.masked_fill(weights.mT == 0, IGNORED).max(dim=1).values

    def _propose(self, belief: Tensor) -> Tensor:
        proposal = self.query(belief)
        if self.settings.strategy == "distribution":
            mean, log_variance = _bounded(proposal)[:, None].chunk(2, dim=-1)
            noise = torch.randn(len(belief), self.per_step, mean.shape[-1], device=belief.device)
            proposal = self.inversion(mean + noise * (log_variance / 2).exp())
        return self.x_limit * proposal.view(len(belief), self.per_step, self.variables).tanh()

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        shape = {
            "query": self.settings.model_dump(),
            "x_limit": self.x_limit,
            "variables": self.variables,
        }
        save_tensors(path, "checkpoint", self.state_dict(), settings, network="query", shape=shape)

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        weights, header = load_tensors(path, "checkpoint", network="query")
        shape = header["shape"]
        network = cls(Query(**shape["query"]), shape["x_limit"], shape["variables"])
        network.load_state_dict(weights)
        return network.to(device).eval()


def _bounded(gaussian: Tensor) -> Tensor:
    mean, log_variance = gaussian.chunk(2, dim=-1)
    return torch.cat([mean, log_variance.clamp(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)], dim=-1)
