"""INVALID ON PURPOSE: this module reproduces the label leak that the paper was retracted for.

The decoder's labels are its own input, without the shift by one token, so it only has to learn to
copy. Its "predictions" are read from that same teacher-forced pass, which is given the answer.

Only the script `run_leaky.py` imports this module, and a test keeps it so. The network is never
saved or returned, so that it cannot be mistaken for a model.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from askfit.nets.equations.decoding import until_end
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Network, Training
from askfit.nets.tokens import END, PADDING, Packed, pack
from askfit.nets.training import Run, train
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.supervised import Supervised
from askfit.studies.srne.corpus import read_prefix
from askfit.studies.srne.evaluation import evaluate_greedy
from askfit.studies.srne.pretraining import new_network
from askfit.studies.srne.scoring import score_equations


class _LeakyObjective(Supervised):
    """This is the supervised loss with the paper's error: each label is the input token itself."""

    def _batch(self, rows: np.ndarray) -> tuple[Tensor, Packed]:
        packed = pack([[*self.sequences[row], END] for row in rows], self.network.device)
        labels = packed.tokens.masked_fill(packed.labels == PADDING, PADDING)  # This is the leak.
        return self.network.encode(self.points[rows]), packed._replace(labels=labels)

    @torch.no_grad()
    def prediction(self, row: int) -> str:
        """Return the likeliest tokens of a pass whose input is the row's true equation."""
        copied = self.network(*self._batch(np.array([row]))).argmax(dim=-1)[0, 0, 1:]
        return self.network.vocabulary.decode(until_end(copied.tolist()))


def demonstrate_leak(
    training: Corpus,
    validation: Corpus,
    test_sets: Mapping[str, Corpus],
    shape: Network,
    settings: Training,
    x_limit: float,
    run: Run,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Train a network with the leak, and return its scores on each case and its loss curve.

    The scores come under three protocols. `leaked` reads the predictions as the paper did.
    `leaked_noise` does the same with Gaussian noise in place of the points, which shows that the
    points are not used. `greedy` makes the network decode from the points alone.
    """
    network = new_network(shape, run)
    objective, validator = _LeakyObjective(network, training), _LeakyObjective(network, validation)
    curve = train(network, objective, validator, settings, run.seed, run.resume)
    tables = [evaluate_greedy(network, test_sets, x_limit)]
    for name, cases in test_sets.items():
        x, y = (random_stream(run.seed, name, k).standard_normal(cases.y.shape) for k in "xy")
        inputs = {"leaked": cases, "leaked_noise": replace(cases, x=x[..., None], y=y)}
        tables += [
            _score_copies(network, cases, shown, x_limit).assign(test_set=name, protocol=protocol)
            for protocol, shown in inputs.items()
        ]
    return pd.concat(tables, ignore_index=True).assign(regressor="INVALID_label_leak"), curve


def _score_copies(
    network: EquationNet, cases: Corpus, shown: Corpus, x_limit: float
) -> pd.DataFrame:
    """Score against `cases` what the network copies when it is given the points of `shown`."""
    leaked = _LeakyObjective(network, shown)
    predictions = [read_prefix(leaked.prediction(row)) for row in range(len(cases))]
    return score_equations(cases, predictions, x_limit).assign(ce=leaked.case_losses())
