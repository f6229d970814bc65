"""This module wraps askfit's fitting code in a scikit-learn estimator.

`SymbolicRegressor.fit` runs the same code as `askfit fit`. The estimator keeps the JSON record of
the result, and takes its fitted attributes from that record. So `load` can rebuild an estimator
from any saved fit.
"""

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

from askfit.api.inputs import as_dataset, as_matrix, as_strings, column_names, read_formulas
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
    """This scikit-learn estimator finds a formula for y, or fits a formula that you specify.

    Args:
        formula: A formula to fit, such as "a*exp(-k*x)". The formulas in a list are compared, and
            the best is kept. With no formula and no law, askfit searches for one.
        start: Initial guesses for any of the formula's constants, such as {"k": 0.5}.
        effort: A factor on the search's budget, above 0 and at most 100.
        model: The path of another checkpoint for the network that proposes candidate formulas.
        random_state: The random seed. None means 0.
        errors: The error model of y: "equal", "relative" to the curve, "combined" from both, or
            "poisson" for counts. Giving one states that the errors are independent, and a formula
            that you specify is then fitted to every row. With None the error model is selected from
            the data, and intervals allow for correlated errors.
        robust: Whether to exclude all outliers, up to 30% of the rows. Otherwise only isolated
            outliers are excluded.
        law: The name of a built-in formula, such as "michaelis-menten", or a list of names. The
            command `askfit laws` lists them.
        bounds: The (low, high) of any constants, with None for an open end: {"K": (0, None)}.
        fix: Constants to hold at given values, such as {"n": 1}.
        without: Functions that the search may not use, such as ["sin", "cos"].
        derive: A function of the constants to report, such as "half_life=log(2)/k", or a list.
        absolute_sigma: Whether to take the `sigma` of `fit` as exact. Otherwise it is scaled up if
            the scatter is larger.

    Attributes:
        formula_: The formula in x, or in x1, x2 and so on, as a string that SymPy can read.
        constants_: One dict for each constant, with its `name`, `value` and `stderr`, its 95%
            interval from `low` to `high`, whether it was rounded (`tidied`) or `fixed`, and its
            unrounded `free_value`.
        covariance_: The covariance matrix of the constants, of shape (constants, constants).
        derived_: One dict for each derived quantity, with `name`, `value`, `stderr`, `low` and
            `high`.
        rss_: The residual sum of squares, in y's units squared.
        candidates_: The candidate formulas from simple to accurate, as in the JSON of `askfit fit`.
        ranking_: The formulas that were compared, the best first, as in that JSON.
        notes_: Sentences on what to know before trusting the fit. Each one that is a reason to
            doubt it is also issued as a `FitWarning`.
        errors_: The error model that was used, or "given" if `fit` was given `sigma`.
        set_aside_: The indices of the outliers that were excluded, among the rows passed to `fit`.
        x_: The inputs in ascending order, of shape (rows,), or (rows, variables) for several.
        y_: The outputs in the order of `x_`, of shape (rows,).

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
            X: The inputs, of shape (rows,) or (rows, variables). A DataFrame's columns name them.
            y: The measured outputs, of shape (rows,).
            sigma: The standard error of y, in y's units: one number, or an array of shape (rows,).
        """
        if y is None:
            raise InputError("The fit requires y to be passed, but the target y is None.")
        if getattr(y, "shape", ())[1:] == (1,):
            column_or_1d(y, warn=True)  # scikit-learn's estimators warn about a column vector.
        names = column_names(X)
        data = as_dataset(X, y, sigma, names)
        formulas = read_formulas(as_strings(self.formula), as_strings(self.law), data)
        arguments = {"start": self.start, "fixed": self.fix, "bounds": self.bounds}
        given: dict[str, Any] = {k: value for k, value in arguments.items() if value is not None}
        options = Options(
            formula=formulas[0] if formulas else None,
            known=Constraints(**given),
            effort=self.effort,
            seed=self.random_state or 0,
            proposer=None if formulas or self.model is None else load_proposer(Path(self.model)),
            errors=self.errors,
            absolute_sigma=self.absolute_sigma,
            robust=self.robust,
            without=re.findall(r"[^\s,]+", " ".join(as_strings(self.without))),
        )
        is_comparison = len(formulas) > 1
        ranking = compare(fit, data, options, formulas, with_search=False) if is_comparison else []
        result: Any = ranking[0].result if is_comparison else fit(data, options)
        record = result.deriving(as_strings(self.derive)).to_json()
        record["ranking"] = [entry.to_json() for entry in ranking]
        for text in record["warnings"]:
            warnings.warn(text, FitWarning, stacklevel=2)
        self.x_, self.y_ = data.x if data.variables == 1 else data.X, data.y
        return self._set_fit(record, result.curve, names)

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Evaluate the formula at X.

        Args:
            X: The inputs, of shape (rows,) or (rows, variables). With several variables, a
                DataFrame's columns are matched by name.
            return_std: Whether to return the curve's standard error too. After a search, it allows
                for the other formulas that are plausible.

        Returns:
            An array y of shape (rows,), or the pair (y, stderr) with `return_std`. y is NaN or
            infinite wherever the formula is.
        """
        points = self._check_inputs(X)
        if not return_std:
            return self._curve(points)
        prediction = self._predict_band(points)
        return prediction.y, prediction.stderr

    def interval(
        self, X: ArrayLike, level: float = 0.95, kind: str = "confidence"
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper limit of a pointwise band at X, each of shape (rows,).

        Args:
            X: The inputs, as for `predict`.
            level: The confidence level, between 0 and 1.
            kind: "confidence" for the curve itself, or "prediction" for a new measurement.
        """
        prediction = self._predict_band(self._check_inputs(X), level, kind)
        return prediction.low, prediction.high

    def sympy(self) -> sympy.Expr:
        """Return the formula as a SymPy expression. A DataFrame's column names are its symbols."""
        check_is_fitted(self)
        names = [column.name for column in self._curve.x_columns]
        return to_sympy(with_exact_exponents(self._curve.tree), names, integers=True)

    def latex(self) -> str:
        """Return the formula for LaTeX's math mode, without a left-hand side."""
        check_is_fitted(self)
        return to_latex(self._curve.tree, [column.name for column in self._curve.x_columns])

    def save(self, path: str | Path) -> None:
        """Write the JSON that `askfit fit --json` prints, for `load` and `askfit predict`."""
        check_is_fitted(self)
        write_file(Path(path), json.dumps(self._record, indent=2, allow_nan=False))

    def _set_fit(self, record: Record, curve: Curve, names: Sequence[str]) -> Self:
        """Set the fitted attributes from a fit's JSON record, and return the estimator.

        An old saved fit lacks some keys. `names` is empty unless the user named the inputs.
        """
        self._record, self._curve, self.n_features_in_ = record, curve, len(curve.x_columns)
        self.formula_, self.errors_ = record["formula"], record.get("errors")
        for key in ("constants", "derived", "candidates", "ranking", "notes"):
            setattr(self, f"{key}_", record.get(key, []))
        self.rss_ = record.get("rss")
        self.covariance_ = np.array(record.get("covariance") or [], float)
        self.set_aside_ = np.array(record.get("set_aside", []), int) - 1  # JSON rows count from 1.
        self.__dict__.pop("feature_names_in_", None)  # An earlier fit may have set it.
        if names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def _check_inputs(self, X: ArrayLike) -> np.ndarray:
        """Return X as floats of shape (rows, variables), with its columns in the fit's order."""
        check_is_fitted(self)
        expected, names = list(getattr(self, "feature_names_in_", [])), column_names(X)
        if expected and names and (len(expected) > 1 or len(names) > 1):
            if missing := [name for name in expected if name not in names]:
                raise InputError(f"X has no column {missing[0]!r}. It needs {', '.join(expected)}.")
            X = X[expected]  # type: ignore[index, call-overload]
        if (points := as_matrix(X, "X")).shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {points.shape[1]} features, but SymbolicRegressor is expecting "
                f"{self.n_features_in_} features as input. Reshape your data to (rows, variables)."
            )
        return points

    def _predict_band(
        self, X: np.ndarray, level: float = 0.95, kind: str = "confidence"
    ) -> Prediction:
        """Return y with its standard error and its band, at X of shape (rows, variables)."""
        if self._curve.ends is None:
            raise InputError("This fit was saved before askfit had bands. Fit it again for those.")
        return self._curve.predict(X, level, kind)


def load(path: str | Path, group: str | None = None) -> SymbolicRegressor:
    """Open a fit that `askfit fit --json` printed, or that `SymbolicRegressor.save` wrote.

    Args:
        path: The JSON file. A file from askfit's first release has no bands.
        group: The label of the group whose curve to take, if the fit has groups.

    Returns:
        A fitted `SymbolicRegressor`, without the data `x_` and `y_`.

    Example:
        >>> import askfit
        >>> askfit.SymbolicRegressor(formula="a*x").fit([1, 2, 3], [2, 4, 6]).save("fit.json")
        >>> askfit.load("fit.json").predict([10]).round(6).tolist()
        [20.0]
    """
    record, curve = read_saved_fit(Path(path), group)
    names = [column.name for column in curve.x_columns]
    is_named = names != default_names(len(names))
    return SymbolicRegressor()._set_fit(record, curve, names if is_named else [])
