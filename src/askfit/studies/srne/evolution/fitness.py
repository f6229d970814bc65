"""Honest fitness: CE from a shifted teacher-forced pass, MSE from free-running decoding."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from askfit.expr.program import evaluate
from askfit.nets.decoding.grammar import PrefixGrammar
from askfit.nets.decoding.stepwise import decode, until_end
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.packing import PADDING, pack
from askfit.nets.equations.pointnet import as_points
from askfit.nets.equations.vocabulary import tokenize
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.metrics import errors
from askfit.studies.common.regress.supervised import label_losses
from askfit.studies.srne.equations import read_prefix
from askfit.studies.srne.evolution.cpu_decoder import CpuDecoder, suits
from askfit.studies.srne.evolution.gpu_decoder import GpuDecoder, suits_gpu


class Scores(NamedTuple):
    """The two objectives, for each network of a population."""

    ce: np.ndarray  # (members,)
    mse: np.ndarray  # (members,), infinite if any one equation is invalid


class Fitness:
    """Scores a whole population on the equations that select it."""

    def __init__(
        self, cases: Corpus, network: EquationNet, numeric: bool = True, bounded: bool = False
    ) -> None:
        """For populations of networks like this one. Unless `numeric`, every MSE is infinite.

        If `bounded`, an equation's error is its share of y's variance, and at most 1, even if it
        is invalid.
        """
        self.numeric, self.bounded = numeric, bounded
        self.cases, self.vocabulary, device = cases, network.vocabulary, network.device
        self.points = as_points(cases.x, cases.y).to(device)
        self.packed = pack(tokenize(self.vocabulary, cases.target.tolist()), device)
        self.real = self.packed.labels != PADDING
        self.grammar = PrefixGrammar(network)
        # Relatives mostly write the same equations, so each is evaluated once.
        self.error = lru_cache(maxsize=1 << 16)(self._error)

    @torch.no_grad()
    def __call__(self, population: EquationNet) -> Scores:
        summary = population.encode(self.points)
        compiled = CpuDecoder(population) if suits(population) else None
        logits = (compiled or population)(summary, self.packed)
        ce = (label_losses(logits, self.packed).sum(dim=1) / self.real.sum()).double().cpu().numpy()
        ce = np.where(np.isnan(ce), np.inf, ce)
        if not self.numeric:
            return Scores(ce, np.full_like(ce, np.inf))

        rows, counts = self._unsettled(logits)
        summary = summary.take_along_dim(rows[..., None], dim=1)
        if compiled:
            is_hopeless = None if self.bounded else self.grammar.is_malformed
            written = compiled.decode(summary, counts, is_hopeless)
        else:
            decoder = GpuDecoder.of(population) if suits_gpu(population) else population
            written = decode(decoder, summary, give_up=None if self.bounded else self._is_doomed)
        members = zip(rows.tolist(), written.byte().cpu().numpy(), counts.tolist(), strict=True)
        mse = [
            sum(map(self.error, cases[:count], map(bytes, tokens)))
            for cases, tokens, count in members
        ]
        return Scores(ce, np.array(mse) / len(self.cases))

    def _unsettled(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The cases that each member must decode: (members, the most that any has), and how many.

        Where the likeliest token is the true one at every place, greedy decoding would write the
        true equation, whose error is 0.
        """
        wrong = ((logits.argmax(dim=-1) != self.packed.labels) & self.real).flatten(1).float()
        mistakes = wrong.new_zeros(len(wrong), len(self.cases))
        settled = mistakes.index_add_(1, self.packed.owner.flatten(), wrong) == 0
        counts = (~settled).sum(dim=1)
        return settled.byte().argsort(stable=True)[:, : max(int(counts.max()), 1)], counts

    def _is_doomed(self, tokens: Tensor) -> Tensor:
        """One malformed equation settles a member's MSE, so its others need no decoding."""
        return self.grammar.is_malformed(tokens).any(dim=1)

    def _error(self, case: int, tokens: bytes) -> float:
        tree = read_prefix(self.vocabulary.decode(until_end(list(tokens))))
        x, y = self.cases.x[case], self.cases.y[case]
        predicted = y * np.nan if tree is None else evaluate(tree, x)
        return (
            min(errors.one_minus_r2(y, predicted), 1) if self.bounded else errors.mse(y, predicted)
        )
