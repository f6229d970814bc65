"""This module opens any checkpoint that the pipeline has trained, for `askfit.load_network`.

A checkpoint's header names its architecture. Each is wrapped so that it takes and returns plain
arrays, and is decoded as its study decodes it. Nothing is rescaled, so these objects show what a
network does on the data that it is given.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sympy
import torch
from numpy.typing import ArrayLike

from askfit.api.inputs import as_matrix, as_vector
from askfit.api.regressor import SymbolicRegressor
from askfit.arrays import load_arrays
from askfit.errors import InputError
from askfit.expr.symbolic import to_sympy
from askfit.expr.tree import Node
from askfit.nets.equations.beam_search import PrefixGrammar
from askfit.nets.equations.curve_net import STENCIL, CurveNet
from askfit.nets.equations.decoding import write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.set_transformer import SetTransformerNet, SymformerNet
from askfit.nets.layers import as_points
from askfit.nets.queries.error_policy import ErrorPolicy
from askfit.nets.queries.policies import PointerNet, PolicyNet
from askfit.nets.queries.query_net import QueryNet
from askfit.nets.queries.suggestions import pointer_queries, quosr_queries
from askfit.studies.common.symbolic_metrics import fold_numbers
from askfit.studies.srne.baselines import predict_equations
from askfit.studies.srne.corpus import VOCABULARY, read_prefix

CPU = torch.device("cpu")
EQUATION_NETS = {net.kind: net for net in (EquationNet, SetTransformerNet, SymformerNet, CurveNet)}
QUERY_NETS: dict[str, type[QueryNet | PolicyNet | PointerNet | ErrorPolicy]] = {
    "query": QueryNet,
    PolicyNet.kind: PolicyNet,
    PointerNet.kind: PointerNet,
    ErrorPolicy.kind: ErrorPolicy,
}
# These are the budgets of config.yaml, in the order that `predict_equations` takes them.
SEARCH_BUDGETS = {
    EquationNet.kind: (32, 16),
    SetTransformerNet.kind: (32, 10),
    SymformerNet.kind: (256, 20),
}
MAX_POINTS = 1000
MAX_POLICY_POINTS = 300
PAPERS_X_LIMIT = 3.0  # A policy that has no range of its own gets that of the papers.
PAPERS_POINTS = 30


@dataclass(frozen=True)
class FormulaNetwork:
    """This is a trained SymbolicGPT, NeSymReS, Symformer or SRNE network."""

    module: EquationNet
    settings: dict[str, Any]

    def formula(self, x: ArrayLike, y: ArrayLike, seed: int = 0) -> sympy.Expr | None:
        """Return the network's formula for these points, or None if it writes no valid one."""
        x, y = _as_measurements(x, y, self.module.variables)
        x, y = x[np.isfinite(y)], y[np.isfinite(y)]
        if len(y) < STENCIL:
            raise InputError(f"A formula needs {STENCIL} points with a finite y, not {len(y)}.")
        tree = self._predict(x[None], y[None], seed)
        return None if tree is None else to_sympy(tree, ["x"], integers=True)

    def _predict(self, x: np.ndarray, y: np.ndarray, seed: int) -> Node | None:
        network = self.module
        if network.vocabulary != VOCABULARY:
            budget = SEARCH_BUDGETS[network.kind]
            return next(iter(predict_equations(network, x, y, budget, seed)["fitted"]))
        allowed = PrefixGrammar(network).allowed if isinstance(network, CurveNet) else None
        tree = read_prefix(write_texts(network, as_points(x, y), allowed=allowed)[0])
        return None if tree is None else _without_huge_numbers(tree)


def _without_huge_numbers(node: Node) -> Node:
    """Turn each large constant subtree into a float, since SymPy never finishes `4**4**4**4`."""
    if not node.has_variable and not abs((folded := fold_numbers(node)).value) <= 1e3:
        return folded
    return node._replace(args=tuple(map(_without_huge_numbers, node.args)))


@dataclass(frozen=True)
class ProposerNetwork:
    """This is the network that proposes candidate formulas to the search of `askfit fit`."""

    path: Path
    settings: dict[str, Any]

    def formula(self, x: ArrayLike, y: ArrayLike, seed: int = 0) -> sympy.Expr:
        """Return the formula that the search finds with this network's proposals."""
        return SymbolicRegressor(model=self.path, random_state=seed).fit(x, y).sympy()


@dataclass(frozen=True)
class QueryNetwork:
    """This is a trained query network: QUOSR's, or one of askfit's policies."""

    module: QueryNet | PolicyNet | PointerNet | ErrorPolicy
    settings: dict[str, Any]

    def suggest(
        self,
        x: ArrayLike,
        y: ArrayLike,
        n: int | None = None,
        seed: int = 0,
        total: int = PAPERS_POINTS,
    ) -> np.ndarray:
        """Return the next `n` points, (n, variables), and by default one step's worth of them.

        A y of NaN is a failed measurement. Only a `PolicyNet` reads `total`, which is the number of
        points that the whole experiment will have.
        """
        network = self.module
        variables = None if isinstance(network, ErrorPolicy) else getattr(network, "variables", 1)
        x, y = _as_measurements(x, y, variables)
        limit = getattr(network, "x_limit", PAPERS_X_LIMIT)
        if (abs(x) > limit).any():
            raise InputError(
                f"This network measures x between {-limit:g} and {limit:g}. For another range, "
                'use askfit.suggest(strategy="quosr", model=...), which rescales the data.'
            )
        n = getattr(network, "per_step", 1) if n is None else n
        if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_POINTS:
            raise InputError(f"n should be a whole number from 1 to {MAX_POINTS:,}, not {n!r}.")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"seed should be a whole number from 0, not {seed!r}.")
        if isinstance(network, QueryNet):
            return quosr_queries(network, x, y, n, seed)
        if isinstance(network, PointerNet):
            return limit * pointer_queries(network, x[:, 0] / limit, y, n)[:, None]
        if isinstance(network, ErrorPolicy):
            return limit * (2 * network.next_points((x / limit + 1) / 2, y, n) - 1)
        if not (least := max(len(y) + n, 2)) <= total <= MAX_POLICY_POINTS:
            raise InputError(f"total should be from {least} to {MAX_POLICY_POINTS}.")
        return network.next_queries(x, y, n, total)


TrainedNetwork = FormulaNetwork | ProposerNetwork | QueryNetwork


def open_checkpoint(path: Path, member: int | None) -> TrainedNetwork:
    """Return the network in a checkpoint, on the CPU. `member` picks one from a population."""
    if path.suffix != ".safetensors":
        raise InputError(f"{path} is not a checkpoint, whose name ends in .safetensors.")
    _, header = load_arrays(path, "checkpoint")
    kind, settings = header.get("network"), header["settings"]
    with torch.random.fork_rng(devices=[]):  # Building a network draws its initial weights.
        if kind in EQUATION_NETS:
            network = EQUATION_NETS[kind].load(path, CPU)
            return FormulaNetwork(_one_member(network, member, path), settings)
        if member is not None:
            raise InputError(f"{path} holds a single network, so leave out `member`.")
        if kind in QUERY_NETS:
            return QueryNetwork(QUERY_NETS[kind].load(path, CPU), settings)
    if kind == "proposer":
        return ProposerNetwork(path, settings)
    raise InputError(f"{path} holds a network of the unknown kind {kind!r}.")


def _one_member(network: EquationNet, member: int | None, path: Path) -> EquationNet:
    if member is None and network.members == 1:
        member = 0
    if not isinstance(member, int | np.integer) or not 0 <= member < network.members:
        raise InputError(
            f"{path} holds {network.members} network{'s' * (network.members > 1)}, so `member` "
            f"should be from 0 to {network.members - 1}."
        )
    return network.subset(int(member)) if network.head.weight.dim() == 3 else network


def _as_measurements(
    x: ArrayLike, y: ArrayLike, variables: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Check a user's points, and return x as (rows, variables) and y. None allows any variables."""
    x, y = as_matrix(x, "x"), as_vector(y, "y", require_finite=False)
    variables = variables or x.shape[1]
    if x.shape != (len(y), variables):
        raise InputError(f"x should have shape ({len(y)}, {variables}), but it has {x.shape}.")
    if len(y) > MAX_POINTS:
        raise InputError(f"A network reads at most {MAX_POINTS:,} points. Take a sample.")
    return x, y
