"""This module wraps askfit's fitting code in a scikit-learn estimator.

`SymbolicRegressor.fit` runs the same code as `askfit fit`. The estimator keeps the resulting `Fit`,
and takes its fitted attributes from that. So `load` can rebuild an estimator from any saved fit.
"""

import json
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, column_or_1d

from askfit.api.analysis import Settings, analyse
from askfit.api.export import export
from askfit.api.fitted import Fit, Predictions
from askfit.api.inputs import (
    as_dataset,
    as_label,
    as_labels,
    as_matrix,
    as_strings,
    as_vector,
    column_names,
    series_name,
)
from askfit.api.report import all_constants, markdown_report, text_report
from askfit.dataset import default_names
from askfit.errors import FitWarning, InputError
from askfit.expr.readable import latex_name, to_latex, with_exact_exponents
from askfit.expr.symbolic import to_sympy
from askfit.files import write_file
from askfit.text import find_input

STATISTICS = ("points", "dof", "rss", "chi2", "r2", "residual_sd", "aicc", "lack_of_fit")


class Report(str):
    """This is text that a prompt or a notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """This scikit-learn estimator finds a formula for y, or fits a formula that you specify.

    Args:
        formula: A formula to fit, such as "a*exp(-k*x)". The formulas in a list are compared, and
            the best is kept. With no formula and no law, askfit searches for one.
        start: Initial guesses for any of the formula's constants, such as {"k": 0.5}.
        effort: A factor on the search's budget, above 0 and at most 100.
        model: The path of another checkpoint for the network that proposes candidate formulas.
        random_state: The random seed. None means 0.
        errors: The error model of y: "equal", "relative" to the curve, "combined" from both,
            "poisson" for counts, or "lognormal" for scatter by factors. Giving one states that the
            errors are independent, and a formula that you specify is then fitted to every row. With
            None the error model is selected from the data, and intervals allow for correlation.
        robust: Whether to exclude all outliers, up to 30% of the rows. Otherwise only isolated
            outliers are excluded.
        law: The name of a built-in formula, such as "michaelis-menten", or a list of names. The
            command `askfit laws` lists them.
        bounds: The (low, high) of any constants, with None for an open end: {"K": (0, None)}.
        fix: Constants to hold at given values, such as {"n": 1}.
        without: Functions that the search may not use, such as ["sin", "cos"].
        derive: A function of the constants to report, such as "half_life=log(2)/k", or a list.
        absolute_sigma: Whether to take the `sigma` of `fit` as exact. Otherwise it is scaled up if
            the scatter is larger. With `trials`, it rules out overdispersion.
        shared: The constants that have one value in all the `groups` of `fit`, such as ["Km"].
        search: Whether to search as well, and rank the result among the formulas that you specify.
        peaks: The number of peaks to fit to a spectrum, from 1 to 20, in place of a formula.
        shape: Their shape: "gaussian", "lorentzian" or "pseudo-voigt". None lets the data decide.
        baseline: What they stand on: "none", "constant", "linear", "quadratic", "cubic" or
            "exponential". None lets the data decide.
        n_jobs: The number of cores for a search in several variables. None means 1, and -1 all of
            them. The result is the same for any number.

    Attributes:
        formula_: The formula in x, or in x1, x2 and so on, as a string that SymPy can read. With
            groups it is None, and each `group` has its own.
        params_: The constants and derived quantities by name, as in `params_["Km"].value`. Each
            has the fields that `constants_` lists.
        constants_: One dict for each constant, with its `name`, `value` and `stderr`, its 95%
            interval from `low` to `high`, whether it was rounded (`tidied`) or `fixed`, and its
            unrounded `free_value`.
        covariance_: The covariance matrix of the constants, of shape (constants, constants).
        derived_: One dict for each derived quantity, with `name`, `value`, `stderr`, `low` and
            `high`.
        groups_: The labels of the groups, as strings.
        difference_: The test of whether the groups differ, as in the JSON of `askfit fit`.
        rss_: The residual sum of squares, in y's units squared.
        statistics_: A dict of `points`, `dof`, `rss`, `chi2`, `r2`, `residual_sd`, `aicc` and
            `lack_of_fit`, as in the JSON of `askfit fit`.
        candidates_: The candidate formulas from simple to accurate, as in the JSON of `askfit fit`.
        ranking_: The formulas that were compared, the best first, as in that JSON.
        notes_: Sentences on what to know before trusting the fit. Each one that is a reason to
            doubt it is also issued as a `FitWarning`.
        errors_: The error model that was used: one of `errors`, "given" for `sigma`, or
            "binomial" for `trials`.
        set_aside_: The indices of the outliers that were excluded, among the rows passed to `fit`.
        x_: The inputs in ascending order, of shape (rows,), or (rows, variables) for several.
        y_: The outputs in the order of `x_`, of shape (rows,). With `trials` they are proportions.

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
        shared: str | Sequence[str] | None = None,
        search: bool = False,
        peaks: int | None = None,
        shape: str | None = None,
        baseline: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.formula, self.start, self.effort = formula, start, effort
        self.model, self.random_state = model, random_state
        self.errors, self.robust, self.law = errors, robust, law
        self.bounds, self.fix, self.without, self.derive = bounds, fix, without, derive
        self.absolute_sigma, self.shared, self.search = absolute_sigma, shared, search
        self.peaks, self.shape, self.baseline, self.n_jobs = peaks, shape, baseline, n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sigma: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        subject: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        x_sigma: ArrayLike | None = None,
        where: str | ArrayLike | None = None,
    ) -> Self:
        """Find or fit the formula, and return the estimator.

        A Series or a DataFrame lends its names to the formula, the report and the plot.

        Args:
            X: The inputs, of shape (rows,) or (rows, variables).
            y: The measured outputs, of shape (rows,).
            sigma: The standard error of y, in y's units: one number, or an array of shape (rows,).
            groups: A label for each row. Each group gets its own constants, but for `shared` ones.
            subject: A label for each row, for repeated measures. Intervals and tests then count
                subjects, and not rows.
            trials: The number of trials, for all rows or for each. y then counts the successes, and
                the formula gives their probability.
            x_sigma: The standard error of X: one number, one for each input, an array like X, or
                a dict or a DataFrame with some of the inputs' names.
            where: The rows to fit: a boolean mask, or a condition such as "conc > 0" on the
                columns that are passed here. The other rows may hold NaN.
        """
        if y is None:
            raise InputError("The fit requires y to be passed, but the target y is None.")
        if getattr(y, "shape", ())[1:] == (1,) and not series_name(y):
            column_or_1d(y, warn=True)  # scikit-learn's estimators warn about a column vector.
        names, name = column_names(X), series_name(X)
        # Beside an x, the name of a Series is free for a constant, as T is in A*exp(-x/T).
        words = set(re.findall(r"\w+", " ".join(as_strings(self.formula))))
        shown = names or ([name] if name and not {"x", name} <= words else [])
        data = as_dataset(
            X,
            y,
            sigma,
            shown,
            groups=groups,
            subject=subject,
            trials=trials,
            x_sigma=x_sigma,
            where=where,
        )
        fit, derive_error = analyse(data, Settings(**self.get_params()))
        self._set_fit(fit, names)
        for text in fit.record["warnings"]:
            warnings.warn(text, FitWarning, stacklevel=2)
        if derive_error:
            raise derive_error
        return self

    def predict(self, X: ArrayLike, return_std: bool = False, *, groups: Any = None) -> Any:
        """Evaluate the formula at X.

        Args:
            X: The inputs, of shape (rows,) or (rows, variables). With several variables, a
                DataFrame's columns are matched by name.
            return_std: Whether to return the curve's standard error too. After a search, it allows
                for the other formulas that are plausible.
            groups: For a fit by groups, one label or a label for each row. A DataFrame may hold
                them instead, in the column that they were fitted from.

        Returns:
            An array y of shape (rows,), or the pair (y, stderr) with `return_std`. y is NaN or
            infinite wherever the formula is.
        """
        if return_std:
            prediction = self._predict_band(X, 0.95, "confidence", groups)
            return prediction.y, prediction.stderr
        points, labels = self._check_inputs(X, groups)
        y = np.empty(len(points))
        for label in set(labels):
            y[labels == label] = self._fit.curves[label](points[labels == label])
        return y

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R² of the predictions. After a fit with `trials`, y must hold proportions."""
        check_is_fitted(self)
        if self.errors_ == "binomial" and as_vector(y, "y").max() > 1:
            raise InputError("The formula gives a probability, so score it on y/trials.")
        return float(super().score(X, y, sample_weight))

    def interval(
        self, X: ArrayLike, level: float = 0.95, kind: str = "confidence", *, groups: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper limit of a pointwise band at X, each of shape (rows,).

        Args:
            X: The inputs, as for `predict`.
            level: The confidence level, between 0 and 1.
            kind: "confidence" for the curve itself, or "prediction" for a new measurement.
            groups: The rows' groups, as for `predict`.
        """
        prediction = self._predict_band(X, level, kind, groups)
        return prediction.low, prediction.high

    def inverse(
        self,
        y: ArrayLike,
        level: float = 0.95,
        kind: str | None = None,
        *,
        pool: bool = False,
        at: Mapping[str, float] | None = None,
    ) -> list[dict[str, float]]:
        """Read x off the curve, as in calibration. A y with no solution or several gets a warning.

        Args:
            y: One value of y, or a list.
            level: The confidence level, between 0 and 1.
            kind: "prediction" if y was measured, or "confidence" if it is exact, such as a target.
                None means "prediction" with `pool`, and otherwise "confidence".
            pool: Whether the values of y are replicate readings of one sample.
            at: With several inputs, the value of each but the one to solve for, such as {"P": 2}.

        Returns:
            One dict for each solution, with its `y`, its `x`, the `stderr` of x, and the interval
            from `low` to `high`. `pandas.DataFrame` makes a table of them.
        """
        check_is_fitted(self)
        if not isinstance(at or {}, Mapping):
            raise InputError('at should give the inputs by name, as in {"P": 2}.')
        names, at = [column.name for column in self._fit.x_columns], at or {}
        values = as_vector([*at.values()], "at").tolist()
        held = {find_input("at", str(name), names): x for name, x in zip(at, values, strict=True)}
        kind = kind or ("prediction" if pool else "confidence")
        found = self._fit.inverse(as_vector(np.atleast_1d(y), "y"), level, kind, held, pool)
        for note in found.notes:
            if not note.startswith("From the fit"):  # `fit` has issued those.
                warnings.warn(note, FitWarning, stacklevel=2)
        columns = found.y, found.X[:, found.solved_for], found.stderr, found.low, found.high
        keys = "y", "x", "stderr", "low", "high"
        return [dict(zip(keys, row, strict=True)) for row in np.transpose(columns).tolist()]

    def group(self, label: Any) -> Self:
        """Return one group's curve as a fitted estimator, whose constants have plain names."""
        check_is_fitted(self)
        names = list(getattr(self, "feature_names_in_", []))
        return clone(self).set_params(shared=None)._set_fit(self._fit.group(as_label(label)), names)

    def summary(self) -> str:
        """Return the report that `askfit fit` prints. A notebook typesets the estimator itself."""
        check_is_fitted(self)
        return Report(text_report(self._fit))

    def to_frame(self) -> Any:
        """Return `params_` as a pandas DataFrame with `value`, `stderr`, `low` and `high`."""
        import pandas as pd

        check_is_fitted(self)
        columns = ["value", "stderr", "low", "high"]
        rows = [[getattr(constant, key) for key in columns] for constant in self.params_.values()]
        return pd.DataFrame(rows, pd.Index(list(self.params_), name="name"), columns)

    def plot(
        self, ax: Any = None, log: str | None = None, *, color: Any = None, label: str = ""
    ) -> Any:
        """Draw the data, the curve and its bands, as `--plot` does. A loaded fit has no data.

        Args:
            ax: Matplotlib's Axes, to draw only the main panel there, or a Figure or a SubFigure to
                fill with all the panels. With None, a new pyplot figure is made.
            log: The logarithmic axes: "x", "y", "xy" or "none". With None, the data decide.
            color: A colour for the data and the curve, unless there are groups.
            label: Their name in the legend. With a label, no title is set, so that several fits
                can share the axes, each in the next colour.

        Returns:
            The Axes or the figure that was drawn on.
        """
        from askfit.api.plots.fit import plot_fit  # Matplotlib is slow to import.

        check_is_fitted(self)
        return plot_fit(self._fit, ax, log, color, label)

    def export(self, target: str) -> Any:
        """Return the formula for use without askfit, with all its digits.

        Args:
            target: "numpy" gives a function that takes an array for each input. "torch" gives a
                module that takes X, and whose parameter `constants` can be trained further. "c"
                gives the source of a function `formula`. "spreadsheet" gives a formula whose inputs
                are the cells A2, B2 and so on.
        """
        check_is_fitted(self)
        return export(self._fit, target)

    def sympy(self) -> sympy.Expr:
        """Return the formula as a SymPy expression, whose symbols have the inputs' names."""
        check_is_fitted(self)
        names = [column.name for column in self._fit.x_columns]
        return to_sympy(with_exact_exponents(self._fit.curve.tree), names, integers=True)

    def latex(self) -> str:
        """Return the formula for LaTeX's math mode, with the report's digits and no left side."""
        check_is_fitted(self)
        curve, equation = self._fit.curve, self._fit.record.get("latex") or ""
        if equation.startswith(left := f"{latex_name(curve.y_column.name)} = "):
            return equation.removeprefix(left)
        return to_latex(curve.tree, [column.name for column in curve.x_columns])

    def save(self, path: str | Path) -> None:
        """Write the JSON that `askfit fit --json` prints, for `load` and `askfit predict`."""
        check_is_fitted(self)
        write_file(Path(path), json.dumps(self._fit.record, indent=2, allow_nan=False))

    def _repr_markdown_(self) -> str | None:
        """Return what a notebook displays for a fitted estimator."""
        return markdown_report(self._fit) if hasattr(self, "_fit") else None

    def _repr_html_(self) -> str | None:
        """Return scikit-learn's diagram, but only before the fit, as it would hide the rest."""
        return self._repr_mimebundle_().get("text/html")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Return the forms in which a notebook can display the estimator."""
        if markdown := self._repr_markdown_():
            return {"text/plain": self.summary(), "text/markdown": markdown}
        return super()._repr_mimebundle_(**options)

    def _set_fit(self, fit: Fit, names: Sequence[str]) -> Self:
        """Set the fitted attributes, and return the estimator.

        An old saved fit lacks some keys. `names` is empty unless a DataFrame named the inputs.
        """
        self._fit, record, self.n_features_in_ = fit, fit.record, len(fit.x_columns)
        for key in ("formula", "errors", "rss", "difference"):
            setattr(self, f"{key}_", record.get(key))
        for key in ("constants", "derived", "candidates", "ranking", "notes"):
            setattr(self, f"{key}_", record.get(key, []))
        self.params_ = {c.name: SimpleNamespace(**c._asdict()) for c in all_constants(record)}
        self.statistics_ = {key: record.get(key) for key in STATISTICS}
        self.groups_, self.covariance_ = fit.labels, np.array(record.get("covariance") or [], float)
        self.set_aside_ = np.array(record.get("set_aside", []), int) - 1  # JSON rows count from 1.
        if (data := fit.data) is not None:
            self.x_, self.y_ = data.x if data.variables == 1 else data.X, data.y
        self.__dict__.pop("feature_names_in_", None)  # An earlier fit may have set it.
        if names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def _check_inputs(self, X: Any, groups: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return X as (rows, variables) in the fit's order, and each row's label or else ""."""
        check_is_fitted(self)
        names, by = column_names(X), self._fit.record.get("by")
        if groups is None and by in names:
            groups = X[by]
        expected = [column.name for column in self._fit.x_columns]
        is_named = hasattr(self, "feature_names_in_") or (
            len(expected) == 1 and expected[0] in names
        )
        if is_named and names and (len(expected) > 1 or len(names) > 1):
            if missing := [name for name in expected if name not in names]:
                raise InputError(f"X has no column {missing[0]!r}. It needs {', '.join(expected)}.")
            X = X[expected]
        if (points := as_matrix(X, "X")).shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {points.shape[1]} features, but SymbolicRegressor is expecting "
                f"{self.n_features_in_} features as input. Reshape your data to (rows, variables)."
            )
        labels = np.full(len(points), as_label(groups), object)
        if np.ndim(groups):
            labels = as_labels(groups, "groups", len(points))
        if not set(labels) <= self._fit.curves.keys():
            known = f"one of {', '.join(self.groups_)} for each row" if self.groups_ else "None"
            raise InputError(f"For this fit, groups should be {known}.")
        return points, labels

    def _predict_band(self, X: ArrayLike, level: float, kind: str, groups: Any) -> Predictions:
        """Return y with its standard error and its band."""
        points, labels = self._check_inputs(X, groups)
        if any(curve.ends is None for curve in self._fit.curves.values()):
            raise InputError("This fit was saved before askfit had bands. Fit it again for those.")
        return self._fit.predict(points, level, kind, labels.tolist() if self.groups_ else None)


def load(path: str | Path, group: str | None = None) -> SymbolicRegressor:
    """Open a fit that `askfit fit --json` printed, or that `SymbolicRegressor.save` wrote.

    Args:
        path: The JSON file. A file from askfit's first release has no bands.
        group: The label of one group, to take only its curve from a fit by groups.

    Returns:
        A fitted `SymbolicRegressor`, without the data `x_` and `y_`.

    Example:
        >>> import askfit
        >>> askfit.SymbolicRegressor(formula="a*x").fit([1, 2, 3], [2, 4, 6]).save("fit.json")
        >>> askfit.load("fit.json").predict([10]).round(6).tolist()
        [20.0]
    """
    fit = Fit.read(Path(path))
    names = [column.name for column in fit.x_columns]
    model = SymbolicRegressor()._set_fit(fit, names if names != default_names(len(names)) else [])
    return model if group is None else model.group(group)
