"""INVALID ON PURPOSE: the label leak that the paper was retracted for.

Only its own job imports this, and the rehearsal that times that job.
The decoder's labels are its own input, unshifted, and its "predictions" are read from that pass.
The network never leaves this module: only its scores do.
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


class _Leaked(Supervised):
    def _batch(self, rows: np.ndarray) -> tuple[Tensor, Packed]:
        packed = pack([[*self.sequences[row], END] for row in rows], self.network.device)
        labels = packed.tokens.masked_fill(packed.labels == PADDING, PADDING)  # the bug
        return self.network.encode(self.points[rows]), packed._replace(labels=labels)

    @torch.no_grad()
    def prediction(self, row: int) -> str:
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
    """Each case's scores with the leak, with noise for data and by decoding; the loss curve."""
    network = new_network(shape, run)
    learn, check = _Leaked(network, training), _Leaked(network, validation)
    curve = train(network, learn, check, settings, run.seed, run.resume)
    tables = [evaluate_greedy(network, test_sets, x_limit)]
    for name, cases in test_sets.items():
        x, y = (random_stream(run.seed, name, k).standard_normal(cases.y.shape) for k in "xy")
        shown = {"leaked": cases, "leaked_noise": replace(cases, x=x[..., None], y=y)}
        tables += [
            _copy(network, cases, seen, x_limit).assign(test_set=name, protocol=protocol)
            for protocol, seen in shown.items()
        ]
    return pd.concat(tables, ignore_index=True).assign(regressor="INVALID_label_leak"), curve


def _copy(network: EquationNet, cases: Corpus, shown: Corpus, x_limit: float) -> pd.DataFrame:
    leaked = _Leaked(network, shown)
    found = [read_prefix(leaked.prediction(row)) for row in range(len(cases))]
    return score_equations(cases, found, x_limit).assign(ce=leaked.case_losses())
