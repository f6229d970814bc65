"""The scikit-learn estimator."""

import json
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from askfit.api.inputs import as_dataset, listed, names_of, read_formulas, table
from askfit.dataset import default_names
from askfit.errors import FitWarning, InputError
from askfit.expr.readable import to_latex, with_exact_exponents
from askfit.expr.symbolic import to_sympy
from askfit.files import write_file
from askfit.fit.comparing import compare
from askfit.fit.fitting import fit
from askfit.fit.intervals.curve import Curve, Prediction
from askfit.fit.intervals.saved import Record, read_saved_fit
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints
from askfit.search.univariate.proposer import load_proposer


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that finds a formula for y, or fits your own.

    Args:
        formula: Your own formula, such as "a*exp(-k*x)". With None, one is searched for. Of a list,
            the best is taken.
        start: Starting values for any of its constants, such as {"k": 0.5}.
        effort: Multiplies the search's budget. Above 0, and at most 100.
        model: Another checkpoint of the network that proposes forms.
        random_state: The seed. None means 0.
        errors: States that y's errors are independent, and "equal", "relative" to the curve,
            "combined" from both, or "poisson" for counts. Your own formula then keeps every row.
            With None the error model is selected, and intervals allow for correlated errors.
        robust: Exclude all outliers, up to 30% of the rows. Otherwise only lone ones are excluded.
        law: A named formula, such as "michaelis-menten", or a list. `askfit laws` lists them.
        bounds: For any constants, as in {"K": (0, None)}.
        fix: Constants that are not to be fitted, as in {"n": 1}.
        without: Functions that the search may not use, as in ["sin", "cos"].
        derive: Quantities to report, as in "half_life=log(2)/k", or a list.
        absolute_sigma: Trust the sigmas that are given to `fit`. Otherwise they are scaled up
            where the scatter is larger.

    Attributes:
        formula_: The formula in x, or in x1, x2 and so on, as text that SymPy reads.
        constants_: For each constant, its `name`, `value`, `stderr`, its 95% interval from `low`
            to `high`, whether it was `tidied` or `fixed`, and its unrounded `free_value`.
        covariance_: Of the constants, as (constants, constants).
        derived_: For each quantity, its `name`, `value`, `stderr`, `low` and `high`.
        rss_: The sum of squared residuals, in y's units squared.
        candidates_: Formulas from simple to accurate, as in the JSON of `askfit fit`.
        ranking_: Your formulas, if there are several, as in that JSON.
        notes_: Sentences on what to know before trusting the fit. Each one that is a reason to
            doubt it is also issued as a `FitWarning`.
        errors_: The kind of errors that was used, or "given" for sigmas.
        set_aside_: The indices of the rows that were not fitted, in the order given.
        x_: The inputs in ascending order, as (rows,), or (rows, variables) for several.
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
        formula: str | Sequence[str] | None = None,
        start: Mapping[str, float] | None = None,
        effort: float = 1.0,
        model: str | Path | None = None,
        random_state: int | None = 0,
        errors: str | None = None,
        robust: bool = False,
        law: str | Sequence[str] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        fix: Mapping[str, float] | None = None,
        without: str | Sequence[str] | None = None,
        derive: str | Sequence[str] | None = None,
        absolute_sigma: bool = False,
    ) -> None:
        self.formula, self.start, self.effort = formula, start, effort
        self.model, self.random_state = model, random_state
        self.errors, self.robust, self.law = errors, robust, law
        self.bounds, self.fix, self.without, self.derive = bounds, fix, without, derive
        self.absolute_sigma = absolute_sigma

    def fit(self, X: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None) -> Self:
        """Find or fit the formula, and return the estimator.

        Args:
            X: The inputs, as (rows,) or (rows, variables). A DataFrame's columns name them.
            y: The output at each, as (rows,).
            sigma: The standard deviation of y's errors, in y's units: one number, or (rows,).
        """
        if y is None:
            raise InputError("The fit requires y to be passed, but the target y is None.")
        if getattr(y, "shape", ())[1:] == (1,):
            column_or_1d(y, warn=True)  # as scikit-learn's own estimators do
        data = as_dataset(X, y, sigma, names := names_of(X))
        own = read_formulas(listed(self.formula), listed(self.law), data)
        known: Any = [{} if part is None else part for part in (self.start, self.fix, self.bounds)]
        options = Options(
            own[0] if own else None,
            Constraints(*known),
            self.effort,
            self.random_state or 0,
            None if own or self.model is None else load_proposer(Path(self.model)),
            errors=self.errors,
            absolute_sigma=self.absolute_sigma,
            robust=self.robust,
            without=re.findall(r"[^\s,]+", " ".join(listed(self.without))),
        )
        ranking = compare(fit, data, options, own, with_search=False) if len(own) > 1 else []
        result: Any = ranking[0].result if ranking else fit(data, options)
        record = result.deriving(listed(self.derive)).to_json()
        for text in record["warnings"]:
            warnings.warn(text, FitWarning, stacklevel=2)
        self.x_, self.y_ = data.x if data.variables == 1 else data.X, data.y
        return self._take(
            record | {"ranking": [one.to_json() for one in ranking]}, result.curve, names
        )

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The formula at X, as (rows,). It is NaN or infinite wherever the formula is.

        Args:
            X: As for `fit`. With several variables, a DataFrame's columns are matched by name.
            return_std: Return the curve's standard error too. After a search, that allows for the
                other formulas that are plausible.
        """
        points = self._points(X)
        return self._predicted(points)[:2] if return_std else self._curve(points)

    def interval(
        self, X: ArrayLike, level: float = 0.95, kind: str = "confidence"
    ) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high edge of a band at X, each as (rows,).

        Args:
            X: As for `predict`.
            level: The chance that it holds the truth.
            kind: "confidence" for the curve itself, or "prediction" for a new measurement.
        """
        found = self._predicted(self._points(X), level, kind)
        return found.low, found.high

    def sympy(self) -> sympy.Expr:
        """The formula as a SymPy expression, in a DataFrame's names or else as in `formula_`."""
        check_is_fitted(self)
        names = [x_column.name for x_column in self._curve.x_columns]
        return to_sympy(with_exact_exponents(self._curve.tree), names, integers=True)

    def latex(self) -> str:
        """The formula for LaTeX's math mode, without a left side."""
        check_is_fitted(self)
        return to_latex(self._curve.tree, [x_column.name for x_column in self._curve.x_columns])

    def save(self, path: str | Path) -> None:
        """Write the JSON that `askfit fit --json` prints, for `load` and `askfit predict`."""
        check_is_fitted(self)
        write_file(Path(path), json.dumps(self._record, indent=2, allow_nan=False))

    def _take(self, record: Record, curve: Curve, names: Sequence[str]) -> Self:
        self._record, self._curve, self.n_features_in_ = record, curve, len(curve.x_columns)
        self.formula_, self.errors_ = record["formula"], record.get("errors")
        for key in ("constants", "derived", "candidates", "ranking", "notes"):
            setattr(self, f"{key}_", record.get(key, []))
        self.rss_, self.covariance_ = (
            record.get("rss"),
            np.array(record.get("covariance") or [], float),
        )
        self.set_aside_ = np.array(record.get("set_aside", []), int) - 1
        self.__dict__.pop("feature_names_in_", None)
        if names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def _points(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        wanted, own = list(getattr(self, "feature_names_in_", [])), names_of(X)
        if wanted and own and (len(wanted) > 1 or len(own) > 1):
            if missing := [name for name in wanted if name not in own]:
                raise InputError(f"X has no column {missing[0]!r}. It needs {', '.join(wanted)}.")
            X = X[wanted]  # type: ignore[index, call-overload]
        if (points := table(X, "X")).shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {points.shape[1]} features, but SymbolicRegressor is expecting "
                f"{self.n_features_in_} features as input. Reshape your data to (rows, variables)."
            )
        return points

    def _predicted(
        self, X: np.ndarray, level: float = 0.95, kind: str = "confidence"
    ) -> Prediction:
        if self._curve.ends is None:
            raise InputError("This fit was saved before askfit had bands. Fit it again for those.")
        return self._curve.predict(X, level, kind)


def load(path: str | Path, group: str | None = None) -> SymbolicRegressor:
    """Open a fit that `askfit fit --json` printed, or that `SymbolicRegressor.save` wrote.

    Args:
        path: The JSON file. One from the first release has no bands.
        group: Which curve to take, from a fit that has groups.

    Returns:
        A fitted `SymbolicRegressor`, without the data `x_` and `y_`.
    """
    record, curve = read_saved_fit(Path(path), group)
    names = [column.name for column in curve.x_columns]
    return SymbolicRegressor()._take(record, curve, names * (names != default_names(len(names))))
