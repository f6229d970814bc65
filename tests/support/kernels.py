"""Compiles the kernels that a fit of one variable does not need into Numba's cache."""

import numpy as np
import torch

from askfit.dataset import Dataset
from askfit.expr.parser import parse
from askfit.expr.program import Functions
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Network
from askfit.nets.tokens import Vocabulary
from askfit.studies.common.constants import fit_bfgs_restarts
from askfit.studies.quosr.library import Library
from askfit.studies.srne.evolution.cpu_decoder import CpuDecoder

x, skeleton = np.linspace(1, 2, 3)[:, None], parse("C*x1")
fit_bfgs_restarts(skeleton, x, x[:, 0], 1, np.random.default_rng(0))
Library({skeleton: 1.0}, 3).shortest(x, x[:, 0])
Functions.of(["x1"])(x[None])
X = np.random.default_rng(0).random((30, 2))
fit(Dataset.of(X, np.sin(X).sum(axis=1)), Options(effort=0.01))
shape = Network(
    width=2, blocks=1, heads=1, context=16, dropout=0, batch_norm=False, layer_norm=True
)
population = EquationNet.stack([EquationNet(shape, Vocabulary(("x",), " "))])
CpuDecoder(population).decode(torch.zeros(1, 1, 2), torch.tensor([1]), None)
