"""This module holds the torch export of a fit. It is imported only when that is asked for."""

import torch

from askfit.api.export import evaluate_with
from askfit.api.fitted import Fit
from askfit.errors import InputError
from askfit.expr.tree import Node, number, shared, with_shared
from askfit.fit.intervals.saved import read_template


class FormulaModule(torch.nn.Module):
    """This maps X, (..., variables), to y, (...). A single input may also be given as (rows,).

    The parameter `constants` holds the fitted constants in float64, in the order of `names`. Those
    that were fixed or rounded are part of the formula, and are not trained.
    """

    def __init__(self, fit: Fit) -> None:
        super().__init__()
        self.variables, constants = len(fit.curve.x_columns), fit.record.get("constants", [])
        template = read_template(fit.record, self.variables)
        if template is None:  # A saved fit may hold nothing but its formula.
            template, constants = fit.curve.tree, []
        free = [c for c in constants if not (c.get("fixed") or c.get("tidied"))]
        leaves = {
            index: shared(free.index(c)) if c in free else number(c["value"])
            for index, c in enumerate(constants)
        }
        self.template, self.names = with_shared(template, leaves), [c["name"] for c in free]
        values = torch.tensor([c["value"] for c in free], dtype=torch.float64)
        self.constants = torch.nn.Parameter(values)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """Evaluate the formula in the precision of the constants."""
        X = (X[:, None] if X.ndim == 1 and self.variables == 1 else X).to(self.constants.dtype)
        if X.shape[-1:] != (self.variables,):
            raise InputError(f"X should have {self.variables} columns, not the shape {[*X.shape]}.")

        def leaf(node: Node) -> torch.Tensor:
            if node.op == "var":
                return X[..., int(node.value)]
            return (
                self.constants[int(node.value)] if node.op == "shared" else X.new_tensor(node.value)
            )

        return evaluate_with(torch, self.template, leaf).expand(X.shape[:-1])
