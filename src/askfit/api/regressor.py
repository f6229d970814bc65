"""The scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from askfit.api.arrays import as_dataset, column
from askfit.engine.fitting import Options, fit
from askfit.engine.own.formula import read_own_formula
from askfit.engine.search.proposals.proposer import load_proposer
from askfit.expr.readable import with_exact_exponents
from askfit.expr.symbolic import to_sympy


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that finds a formula for y in one variable, or fits your own.

    Args:
        formula: Your own formula, such as "a*exp(-k*x)". With None, one is searched for.
        start: Starting values for any of its constants, such as {"k": 0.5}.
        effort: Multiplies the search's budget. Above 0, and at most 100.
        model: Another checkpoint of the network that proposes forms.
        random_state: The seed. None means 0.
        errors: How y's errors vary: "equal", "relative" to the curve, or "poisson" for counts.
            With None the search chooses, and your own formula takes them to be equal.
        robust: Set aside all wild rows, up to 30% of them. Otherwise the search sets aside only
            a lone one, and your own formula none.

    Attributes:
        formula_: The formula in x, as text that SymPy reads.
        constants_: For each constant, its `name`, `value`, `stderr` and whether it was `tidied`.
        rss_: The sum of squared residuals, in y's units squared.
        candidates_: Formulas from simple to accurate, as in the JSON of `askfit fit`.
        notes_: Sentences on what to know before trusting the fit.
        errors_: The kind of errors that was used, or "given" for sigmas.
        set_aside_: The indices of the rows that were not fitted, in the order given.
        x_: The inputs, as (rows,), in ascending order.
        y_: The output at each.

    Example:
        >>> from askfit import SymbolicRegressor
        >>> model = SymbolicRegressor().fit([1, 2, 3, 4, 6], [14, 8, 6, 5, 4])
        >>> model.formula_
        '12/x + 2'
        >>> model.predict([12]).tolist()
        [3.0]
    """

    def __init__(
        self,
        formula: str | None = None,
        start: Mapping[str, float] | None = None,
        effort: float = 1.0,
        model: str | Path | None = None,
        random_state: int | None = 0,
        errors: str | None = None,
        robust: bool = False,
    ) -> None:
        self.formula, self.start, self.effort = formula, start, effort
        self.model, self.random_state = model, random_state
        self.errors, self.robust = errors, robust

    def fit(self, X: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None) -> Self:
        """Find or fit the formula, and return the estimator.

        Args:
            X: The inputs, as (rows,) or (rows, 1). A DataFrame's column gives x its name.
            y: The output at each, as (rows,).
            sigma: The standard deviation of y's errors, in y's units: one number, or (rows,).
        """
        names = [name for name in getattr(X, "columns", []) if isinstance(name, str)]
        data = as_dataset(X, y, sigma, *names[:1])
        own = None if self.formula is None else read_own_formula(self.formula, names or ["x"])
        proposer = None if own or self.model is None else load_proposer(Path(self.model))
        options = Options(own, self.start, self.effort, self.random_state or 0, proposer)
        result = fit(data, replace(options, errors=self.errors, robust=self.robust))
        self.errors_, self.set_aside_ = result.data.noise.kind, np.array(result.set_aside, int) - 1
        self._chosen, record = result.chosen, result.to_json()
        self.formula_, self.constants_ = record["formula"], record["constants"]
        self.rss_, self.candidates_ = record["rss"], record["candidates"]
        self.notes_, self.x_, self.y_, self.n_features_in_ = record["notes"], data.x, data.y, 1
        self.__dict__.pop("feature_names_in_", None)
        if names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The formula at X, as (rows,). It is NaN or infinite wherever the formula is."""
        check_is_fitted(self)
        return self._chosen.predict(column(X, "X")[:, None])

    def sympy(self) -> sympy.Expr:
        """The formula as a SymPy expression in x, or in the column's name if X was a DataFrame."""
        check_is_fitted(self)
        names = [x_column.name for x_column in self._chosen.data.x_columns]
        return to_sympy(with_exact_exponents(self._chosen.tree), names, integers=True)

    def latex(self) -> str:
        """The formula for LaTeX's math mode, without a left side."""
        check_is_fitted(self)
        return self._chosen.latex()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        return tags
