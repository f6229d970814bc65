"""QUOSR's query network, which chooses the next points to measure from those measured so far.

Each measured point is encoded as a diagonal Gaussian in a latent space. Their intersection is
called the belief, since it stands for the functions that agree with all the measurements. A decoder
maps the belief to the next queries. A Gaussian is stored as its means followed by its
log-variances. The equation numbers are those of the QUOSR paper (Jin et al.).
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

MAX_TOKENS = 201  # The expression encoder reads up to this many tokens, including START.
LOG_VARIANCE_LIMIT = 6.0  # Log-variances are clamped to plus or minus this.
# A failed measurement gets this score. It is finite so that a set in which all have failed still
# has a belief.
MASKED = -1e9


class QueryTrace(NamedTuple):
    """A trace records where the network measured, and its belief after each step."""

    x: Tensor  # (sets, points, variables), in the order measured
    beliefs: list[Tensor]  # (sets, 2 * latent) for each step, starting with the initial points


class QueryNet(nn.Module):
    """The query network proposes points between -x_limit and x_limit in each variable.

    `data`, `attention`, `query` and `inversion` are the paper's MLPs of the same names, in
    equations 6, 8, 9 and 10. The ablations in `settings` replace or add parts.
    """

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
        """Measure `first_x`, then query step by step until there are `points` (Algorithm 1).

        `first_x` has shape (sets, initial points, variables). A point whose response is not finite
        still counts, but is left out of the belief.
        """
        queries = [first_x[:, :points]]
        beliefs: list[Tensor] = []
        earlier_score = None
        while True:
            gaussians, scores = self._encode(queries[-1], oracle(queries[-1]))
            if earlier_score is not None:
                # The belief so far can stand for all the earlier points, as one point that has
                # their total weight. So a late step costs no more than an early one.
                gaussians = torch.cat([beliefs[-1][:, None], gaussians], dim=1)
                scores = torch.cat([earlier_score, scores], dim=1)
            beliefs.append(self._intersect(gaussians, scores))
            earlier_score = scores.logsumexp(dim=1, keepdim=True)
            if not (remaining := points - sum(x.shape[1] for x in queries)):
                return QueryTrace(torch.cat(queries, dim=1), beliefs)
            queries.append(self._propose(beliefs[-1])[:, :remaining])

    def read_expressions(self, forms: np.ndarray, constants: np.ndarray) -> Tensor:
        """Encode formulas as Gaussians (functions, 2 * latent). Only the "expr" ablation can."""
        return _clamp_log_variance(self.expression(forms, constants))

    def _encode(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Return each point's Gaussian (eq. 6) and its attention score (the logit in eq. 8).

        Their shapes are (sets, points, 2 * latent) and (sets, points).
        """
        is_finite = y.isfinite()
        compressed_y = torch.where(is_finite, y, 0).clamp(-Y_CLIP, Y_CLIP).asinh()
        gaussian = _clamp_log_variance(self.data(torch.cat([x, compressed_y[..., None]], dim=-1)))
        attending = self.settings.intersection == "attention"
        score = self.attention(gaussian)[..., 0] if attending else torch.zeros_like(y)
        return gaussian, score.masked_fill(~is_finite, MASKED)

    def _intersect(self, gaussians: Tensor, scores: Tensor) -> Tensor:
        """Combine the points' Gaussians into each set's belief, of shape (sets, 2 * latent)."""
        weights = scores.softmax(dim=1)[..., None]  # Without attention, these are equal.
        match self.settings.intersection:
            case "attention":  # eqs. 7 and 8
                return (weights * gaussians).sum(dim=1)
            case "mean":  # eq. 16
                mean, log_variance = gaussians.chunk(2, dim=-1)
                variance = (weights * log_variance.exp()).sum(dim=1)
                return torch.cat([(weights * mean).sum(dim=1), variance.log()], dim=-1)
            case "max":  # eq. 17
                return gaussians.masked_fill(weights == 0, MASKED).max(dim=1).values

    def _propose(self, belief: Tensor) -> Tensor:
        """Return the next queries, with shape (sets, points per step, variables).

        Query-by-distribution samples latent vectors and maps them to x (eqs. 9 and 10).
        Query-by-set and query-by-point output x directly (eqs. 19 and 20).
        """
        proposal = self.query(belief)
        if self.settings.strategy == "distribution":
            mean, log_variance = _clamp_log_variance(proposal)[:, None].chunk(2, dim=-1)
            noise = torch.randn(len(belief), self.per_step, mean.shape[-1], device=belief.device)
            proposal = self.inversion(mean + noise * (log_variance / 2).exp())
        return self.x_limit * proposal.view(len(belief), self.per_step, self.variables).tanh()

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Write a checkpoint with the weights and the architecture, and record the `settings`."""
        shape = {
            "query": self.settings.model_dump(),
            "x_limit": self.x_limit,
            "variables": self.variables,
        }
        save_tensors(path, "checkpoint", self.state_dict(), settings, network="query", shape=shape)

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        """Return the network that `save` wrote, in evaluation mode on `device`."""
        weights, header = load_tensors(path, "checkpoint", network="query")
        shape = header["shape"]
        network = cls(Query(**shape["query"]), shape["x_limit"], shape["variables"])
        network.load_state_dict(weights)
        return network.to(device).eval()


class ExpressionEncoder(nn.Module):
    """This transformer encodes a formula, for the ablation that trains on the loss of eq. 2.

    It reads the symbols of the skeleton, with an embedding of each constant's value added to that
    of its `C`.
    """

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
        """Encode skeletons (functions,) and their constants (functions, constants).

        The result has shape (functions, outputs), and is read off at each skeleton's START token.
        """
        device, vocabulary = self.values.weight.device, SYMBOLS.vocabulary
        sequences = tokenize(vocabulary, [SYMBOLS.write(form) for form in forms])
        tokens, labels, positions, owner = pack(sequences, device)
        is_token = labels != PADDING

        # Number the constants within each packed sequence, to look up their values.
        is_constant = tokens == vocabulary.encode("C")[0]
        constants_so_far = is_constant.cumsum(dim=1)
        start = torch.arange(tokens.shape[1], device=device) - positions
        constant_index = (constants_so_far - constants_so_far.gather(1, start) - 1).clamp(min=0)
        table = torch.from_numpy(constants).to(self.values.weight, non_blocking=True)
        values = table[owner, constant_index]
        x = self.tokens(tokens) + self.positions(positions)
        x = (x + self.values(torch.where(is_constant, values, 0)[..., None]))[None]

        # A token attends to all of its own sequence, in both directions, but never to padding.
        group = owner.masked_fill(~is_token, -1)
        for block in self.blocks:
            x = block(x, (group[:, :, None] == group[:, None, :])[:, None])
        # Sorting finds the START tokens in sequence order. Indexing by a mask would stall a GPU.
        start_owner = owner.masked_fill(~is_token | (positions != 0), len(forms)).flatten()
        return self.head(x[0].flatten(0, 1)[start_owner.argsort()[: len(forms)]])


def _clamp_log_variance(gaussian: Tensor) -> Tensor:
    mean, log_variance = gaussian.chunk(2, dim=-1)
    return torch.cat([mean, log_variance.clamp(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)], dim=-1)
