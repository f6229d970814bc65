"""Honest fitness: CE from a shifted teacher-forced pass, MSE from free-running decoding."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from askfit.data.corpus import Corpus
from askfit.expr.operators import OPERATORS
from askfit.expr.program import evaluate
from askfit.metrics import errors
from askfit.nets.equation_net import EquationNet
from askfit.nets.packing import pack
from askfit.nets.pointnet import as_points
from askfit.nets.vocabulary import END, START, Vocabulary
from askfit.regress.decoding import decode, until_end
from askfit.regress.supervised import cross_entropy, tokenize
from askfit.srne.equations import OPERATOR_WORDS, read_prefix


class Scores(NamedTuple):
    ce: np.ndarray  # (members,)
    mse: np.ndarray  # (members,), infinite if any one equation is invalid


class Fitness:
    def __init__(self, cases: Corpus, vocabulary: Vocabulary, device: torch.device) -> None:
        self.cases, self.vocabulary = cases, vocabulary
        self.points = as_points(cases.x, cases.y).to(device)
        self.packed = pack(tokenize(vocabulary, cases.target.tolist()), device)
        words = (vocabulary.decode([token]) for token in range(len(vocabulary)))
        arities = [OPERATORS[word].arity if word in OPERATOR_WORDS else 0 for word in words]
        self.arities = torch.tensor(arities, device=device)
        # Relatives mostly write the same equations, so each is evaluated once.
        self.error = lru_cache(maxsize=1 << 16)(self._error)

    @torch.no_grad()
    def __call__(self, population: EquationNet) -> Scores:
        summary = population.encode(self.points)
        ce = cross_entropy(population, summary, self.packed).double().cpu().numpy()
        written = decode(population, summary, give_up=self._is_doomed).byte().cpu().numpy()
        mse = [
            sum(self.error(case, tokens.tobytes()) for case, tokens in enumerate(member))
            for member in written
        ]
        return Scores(np.where(np.isnan(ce), np.inf, ce), np.array(mse) / len(self.cases))

    def _is_doomed(self, tokens: Tensor) -> Tensor:
        """One malformed equation settles a member's MSE, so its others need no decoding."""
        ended = tokens == END
        change = (self.arities[tokens] - 1).masked_fill(ended, 0)
        missing = 1 + change.cumsum(dim=-1) - change  # arguments still owed before each token
        return ((ended != (missing == 0)) | (tokens == START)).flatten(1).any(dim=1)

    def _error(self, case: int, tokens: bytes) -> float:
        tree = read_prefix(self.vocabulary.decode(until_end(list(tokens))))
        if tree is None:
            return np.inf
        return errors.mse(self.cases.y[case], evaluate(tree, self.cases.x[case]))
