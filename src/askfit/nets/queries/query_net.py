"""The `expr` ablation's encoder: a belief read from a function's written form.

The query network (eqs. 6 to 10 and 16 to 20): a belief about the function, and the next x.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.nets.layers import Y_CLIP, Block, mlp
from askfit.nets.queries.oracle import Oracle
from askfit.nets.settings import Network, Query
from askfit.nets.tokens import PADDING, SYMBOLS, pack, tokenize

MAX_TOKENS = 201


class ExpressionEncoder(nn.Module):
    """A transformer over the skeleton's symbols, with each constant's value added to its `C`."""

    def __init__(self, width: int, blocks: int, outputs: int) -> None:
        super().__init__()
        sizes = {"width": width, "blocks": blocks, "heads": 8 if width >= 128 else 2}
        shape = Network(**sizes, context=MAX_TOKENS, dropout=0, batch_norm=False, layer_norm=True)
        self.tokens = nn.Embedding(len(SYMBOLS.vocabulary), width)
        self.positions = nn.Embedding(MAX_TOKENS, width)
        self.values = nn.Linear(1, width)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(blocks))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))

    def forward(self, forms: np.ndarray, constants: np.ndarray) -> Tensor:
        """(functions, outputs), read at each form's start token."""
        device, vocabulary = self.values.weight.device, SYMBOLS.vocabulary
        sequences = tokenize(vocabulary, [SYMBOLS.write(form) for form in forms])
        tokens, labels, positions, owner = pack(sequences, device)
        real = labels != PADDING

        is_constant = tokens == vocabulary.encode("C")[0]
        so_far = is_constant.cumsum(dim=1)
        start = torch.arange(tokens.shape[1], device=device) - positions
        which = (so_far - so_far.gather(1, start) - 1).clamp(min=0)
        values = torch.from_numpy(constants).to(self.values.weight, non_blocking=True)[owner, which]
        x = self.tokens(tokens) + self.positions(positions)
        x = (x + self.values(torch.where(is_constant, values, 0)[..., None]))[None]

        group = owner.masked_fill(~real, -1)
        for block in self.blocks:
            x = block(x, (group[:, :, None] == group[:, None, :])[:, None])
        # Sorting finds the start tokens in the order of their owners. A mask would stall a GPU.
        start_owner = owner.masked_fill(~real | (positions != 0), len(forms)).flatten()
        return self.head(x[0].flatten(0, 1)[start_owner.argsort()[: len(forms)]])


LOG_VARIANCE_LIMIT = 6.0
IGNORED = -1e9  # finite, so that a set with no answer at all still has a belief


class QueryTrace(NamedTuple):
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

    def inquire(self, oracle: Oracle, first_x: Tensor, points: int) -> QueryTrace:
        """Algorithm 1: measure `first_x`, then ask step by step until there are `points`."""
        asked, beliefs = [first_x[:, :points]], []
        gaussians, relevance = [], []  # each point is encoded once, so even 27 steps are cheap
        while True:
            gaussian, score = self._encode(asked[-1], oracle(asked[-1]))
            gaussians.append(gaussian)
            relevance.append(score)
            beliefs.append(self._intersect(torch.cat(gaussians, 1), torch.cat(relevance, 1)))
            if not (left := points - sum(x.shape[1] for x in asked)):
                return QueryTrace(torch.cat(asked, dim=1), beliefs)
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
