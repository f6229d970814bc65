"""Layers that run one network, or a whole population of them in one call.

Activations always start with an axis of members. A single network is one member and has ordinary
weights. A population's weights carry that axis too.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

ONE_DNN_ROWS = 256  # with fewer, a call for each member costs more than it saves


class Linear(nn.Linear):
    """(members, ..., inputs) to (members, ..., outputs)."""

    def forward(self, input: Tensor) -> Tensor:
        if self.weight.dim() == 2:
            return super().forward(input)
        rows = input.flatten(1, -2)
        if rows.is_cpu and rows.shape[1] >= ONE_DNN_ROWS and torch.backends.mkldnn.is_available():
            output = torch.stack([self.of_member(*member) for member in enumerate(rows)])
        elif rows.is_cuda:
            output = torch.baddbmm(self.bias[:, None], rows, self.weight.mT)
        else:
            output = torch.bmm(rows, self.weight.mT).add_(self.bias[:, None])
        return output.unflatten(1, input.shape[1:-1])

    def of_member(self, member: int, input: Tensor, activation: str = "none") -> Tensor:
        """By oneDNN. `bmm` goes to MKL, which runs at half its speed on AMD processors."""
        weight, bias = self.weight[member], self.bias[member]
        return torch.ops.mkldnn._linear_pointwise(input, weight, bias, activation, [], "")


class LayerNorm(nn.LayerNorm):
    """Over the last axis of (members, ..., width)."""

    def forward(self, input: Tensor) -> Tensor:
        if self.weight.dim() == 1:
            return super().forward(input)
        normal = functional.layer_norm(input, self.normalized_shape, eps=self.eps).flatten(1, -2)
        return torch.addcmul(self.bias[:, None], normal, self.weight[:, None]).view_as(input)


class Embedding(nn.Embedding):
    """Tokens (members or 1, ...) to vectors (members, ..., width)."""

    def forward(self, input: Tensor) -> Tensor:
        if self.weight.dim() == 2:
            return super().forward(input)
        member = torch.arange(len(self.weight), device=input.device)
        offset = member.view(-1, *[1] * (input.dim() - 1)) * self.num_embeddings
        return functional.embedding(input + offset, self.weight.flatten(0, 1))


class BatchNorm(nn.BatchNorm1d):
    """Over the last axis. Single networks only."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, -2)).view_as(input)


def mlp(*sizes: int) -> nn.Sequential:
    """Linear layers with ReLU between them. Single networks only, and no axis of members."""
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers[:-1])
