"""Training SymbolicGPT at paper size, beside this machine's rate of plain matrix products."""

import numpy as np
import torch
from timing import alternate, median_with_interval

from askfit.nets.device import choose_device, mixed_precision
from askfit.nets.training import Run, make_optimizer, optimizer_step
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.regressors import new_symbolicgpt, skeleton_objective
from support.configs import load_config

ROUNDS = 6

quosr, device = load_config("paper").quosr, choose_device("auto", threads=1)
batch, steps = quosr.pretrain.batch_size, 50 if device.type == "cuda" else 1
network = new_symbolicgpt(quosr.model, Run(0, device))
objective = skeleton_objective(network, held_out_rows(quosr.corpus, 0, "benchmark", 4 * batch))
optimizer, rng = make_optimizer(network, quosr.pretrain), np.random.default_rng(0)


def matrix_size(*modules: torch.nn.Module) -> int:
    return sum(p.numel() for module in modules for p in module.parameters() if p.dim() == 2)


def train() -> None:
    for _ in range(steps):
        rows = rng.permutation(len(objective))[:batch]
        optimizer_step(network, optimizer, objective.batch_loss(rows), quosr.pretrain.clip)


# Six operations for each use of a weight, by real tokens only. Attention is not counted.
uses = objective.mean_length * matrix_size(network.blocks, network.head)
uses += quosr.corpus.points * matrix_size(network.encoder.lift, network.encoder.per_point)
operations = 6 * steps * batch * (uses + matrix_size(network.encoder.per_set))

size = 8192 if device.type == "cuda" else 2048
with mixed_precision(device):
    square = torch.randn(size, size, device=device) @ torch.eye(size, device=device)
times = alternate(train, lambda: [square @ square for _ in range(8)], ROUNDS)
ours, peak = operations / times[:, 0], 8 * 2 * size**3 / times[:, 1]
step = np.median(times[:, 0]) / steps
epoch = step * quosr.corpus.skeletons * quosr.corpus.constant_draws / batch
print(f"On {device} in {square.dtype}: {step:.3g} s a step, so {epoch:.0f} s an epoch")
print(f"  {np.median(ours) / 1e9:.0f} of {np.median(peak) / 1e9:.0f} GFLOP/s", end=", ")
print(f"share {median_with_interval(ours / peak)}")
