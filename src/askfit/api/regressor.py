"""The scikit-learn estimator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from askfit.api.arrays import as_points, column
from askfit.api.report import as_record
from askfit.engine.fitting import fit_points
from askfit.engine.latex import as_latex
from askfit.engine.own_formula import read_own_formula
from askfit.engine.symbolic import as_sympy


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Finds a formula for y in one variable, or fits `formula` from `start`.

    `effort` scales the search's budget, and `model` is another checkpoint of the proposer.

    After `fit`, `formula_`, `constants_`, `rss_`, `candidates_` and `notes_` are as in the JSON of
    `askfit fit`, and `x_` and `y_` are the points, sorted by x.
    """

    def __init__(
        self,
        formula: str | None = None,
        start: Mapping[str, float] | None = None,
        effort: float = 1.0,
        model: str | Path | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.formula, self.start, self.effort = formula, start, effort
        self.model, self.random_state = model, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None) -> Self:
        """X is (rows,) or (rows, 1). `sigma` is the standard deviation of each y's error."""
        points = as_points(X, y, sigma)
        names = [name for name in getattr(X, "columns", []) if isinstance(name, str)]
        x_name = names[0] if names else "x"
        own = None if self.formula is None else read_own_formula(self.formula, x_name)
        model = None if self.model is None else Path(self.model)
        seed = self.random_state or 0
        findings = fit_points(points, own, self.start, self.effort, model, seed, x_name)
        record = as_record(findings)
        self._chosen, self._x_name = findings.chosen, x_name
        self.formula_, self.constants_ = record["formula"], record["constants"]
        self.rss_, self.candidates_ = record["rss"], record["candidates"]
        self.notes_, self.x_, self.y_, self.n_features_in_ = record["notes"], points.x, points.y, 1
        self.__dict__.pop("feature_names_in_", None)
        if names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Exactly the formula: NaN or infinite where that is."""
        check_is_fitted(self)
        return self._chosen(column(X, "X"))

    def sympy(self) -> sympy.Expr:
        """In the symbol x, or in the column's name if X was a DataFrame."""
        check_is_fitted(self)
        return as_sympy(self._chosen, self._x_name)

    def latex(self) -> str:
        check_is_fitted(self)
        return as_latex(self._chosen.tree, self._x_name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        return tags
