"""This module chooses where to measure next, for `askfit.suggest` and for `askfit suggest`.

`suggest` checks a user's arguments and builds a `Suggester`, which applies one of three methods:

- By default it uses query by committee, and measures where the best candidate formulas disagree.
- If the user specifies formulas, it uses optimal experimental design for those.
- The strategy "quosr" follows a query policy, a network that was trained to choose points.

The methods themselves are in `askfit.design` and `askfit.nets.queries`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap, zip_longest
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from askfit.api.inputs import as_dataset, as_strings, as_vector, column_names, read_formulas
from askfit.dataset import Dataset
from askfit.design.box import Box, Range
from askfit.design.committee import Suggestions, fill_space, query_by_committee
from askfit.design.optimal import suggest_for_formulas
from askfit.design.variance import likely_to_fail
from askfit.errors import InputError
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.selection import check_errors
from askfit.search.interface import MAX_COLUMNS
from askfit.search.univariate.proposer import WEIGHTS, load_proposer
from askfit.seeds import derive_seed

STRATEGIES = ("committee", "quosr")
# These are the default query policies, for one variable and for several.
UNIVARIATE_POLICY = WEIGHTS / "adaptive.safetensors"
MULTIVARIATE_POLICY = WEIGHTS / "error_policy.safetensors"
MAX_POINTS = 1000  # One call may ask for this many points.
SPARE_POINTS = 6  # A policy in one variable may repeat itself, so it is asked for so many more.
MAX_POLICY_ROWS = 300  # A longer table is subsampled for the query policy.
POLICY_REASON = "the learned policy expects to learn most here"


def suggest(
    x: ArrayLike,
    y: ArrayLike,
    bounds: ArrayLike | None,
    n: int = 3,
    *,
    sigma: ArrayLike | None = None,
    strategy: str = "committee",
    model: str | Path | None = None,
    random_state: int | None = 0,
    errors: str | None = None,
    robust: bool = False,
    allowed: ArrayLike | Sequence[ArrayLike | None] | None = None,
    formula: str | Sequence[str] | None = None,
    law: str | Sequence[str] | None = None,
    start: Mapping[str, float] | None = None,
    fix: Mapping[str, float] | None = None,
    derive: str | Sequence[str] | None = None,
) -> np.ndarray:
    """Choose the next points to measure, given the measurements so far.

    Args:
        x: The inputs measured so far, of shape (rows,) or (rows, variables). It may be empty.
        y: The measured outputs, of shape (rows,).
        bounds: The (low, high) of the x that you can measure, or a list of one such pair for each
            variable. With `allowed` it may be None.
        n: The number of points to suggest, at most 1,000.
        sigma: The standard error of y, in y's units: one number, or an array of shape (rows,).
        strategy: "committee" measures where the formulas that fit so far disagree. "quosr" follows
            a learned query policy, which is much faster and needs torch.
        model: The path of another checkpoint for that strategy's network.
        random_state: The random seed. None means 0.
        errors: The error model of y. See `SymbolicRegressor`.
        robust: Whether up to 30% of the rows may be outliers. See `SymbolicRegressor`.
        allowed: The only values that x can be set to. For several variables, give a list for each,
            or None where any value within the bounds will do.
        formula: A formula, to get the points that best determine its constants (a D-optimal
            design). A list of formulas gives the points that tell them apart.
        law: The name of a built-in formula, or a list of names, to use in the same way.
        start: Initial guesses of the constants, such as {"k": 0.5}. They are needed if the rows are
            too few to fit.
        fix: Constants whose values are known, such as {"n": 1}.
        derive: A quantity to determine in place of the constants, such as "half_life=log(2)/k".

    Returns:
        The next x, the most useful first, of shape (n,), or (n, variables) for several variables.

    Example:
        >>> import askfit
        >>> askfit.suggest([], [], bounds=(0, 10)).tolist()
        [0.0, 5.0, 10.0]
    """
    box, checkpoint = as_box(bounds, allowed), Path(model) if model else None
    inputs = x if np.size(x) else np.empty((0, len(box.ranges)))
    data = as_dataset(inputs, y, sigma, column_names(x))
    constraints = Constraints(start=start or {}, fixed=fix or {})
    options = Options(known=constraints, seed=random_state or 0, errors=errors, robust=robust)
    formulas = read_formulas(as_strings(formula), as_strings(law), data)
    suggester = Suggester(box, strategy, checkpoint, options, formulas, as_strings(derive))
    points = suggester.suggest(data, n).X
    return points[:, 0] if data.variables == 1 else points


@dataclass(frozen=True)
class Suggester:
    """A suggester applies one strategy for choosing points within one region.

    Attributes:
        box: The region that can be measured.
        strategy: One of `STRATEGIES`.
        model: A checkpoint of that strategy's network, or None for the one that askfit ships.
        options: The options of the fits that the strategy makes.
        formulas: User-specified formulas, which take the place of the committee.
        derive: Quantities to determine in place of the constants of a single formula.
    """

    box: Box
    strategy: str = "committee"
    model: Path | None = None
    options: Options = field(default_factory=Options)
    formulas: Sequence[UserFormula] = ()
    derive: Sequence[str] = ()

    def __post_init__(self) -> None:
        """Refuse settings that do not go together."""
        if self.strategy not in STRATEGIES:
            raise InputError(f"The strategy is {' or '.join(STRATEGIES)}, not {self.strategy!r}.")
        if self.strategy == "quosr" and (self.options.errors or self.options.robust):
            raise InputError("The strategy quosr has no error model. Use the strategy committee.")
        if self.strategy == "quosr" and self.formulas:
            raise InputError("The strategy quosr takes no formula. Use the strategy committee.")
        if self.derive and len(self.formulas) != 1:
            raise InputError("A derived quantity needs one formula or law.")
        if self.options.known and not self.formulas:
            raise InputError("Initial guesses, bounds and fixed values need a formula or a law.")
        self.options.known.check([name for formula in self.formulas for name in formula.names])

    def suggest(self, data: Dataset, count: int, failed: np.ndarray | None = None) -> Suggestions:
        """Choose `count` points to measure, given the measurements in `data`.

        `failed` holds the points that were tried and gave no y, as (points, variables).
        """
        check_count(count, "The number of points")
        if data.variables != len(self.box.ranges):
            inputs = ", ".join(column.name for column in data.x_columns)
            raise InputError(
                f"Give one range for each input ({inputs}), not {len(self.box.ranges)}."
            )
        _check_order_of_ranges(data, self.box)
        tried = data.X if failed is None else np.vstack([data.X, failed])
        check_errors(data, self.options.errors)
        box = self.box.suited_to(tried)
        if self.formulas:
            return suggest_for_formulas(data, box, count, self.formulas, self.options, self.derive)
        if self.strategy == "quosr":
            return self._query_policy(data, box, tried, count)
        options = replace(self.options, proposer=load_proposer(self.model))
        return query_by_committee(data, box, tried, count, options)

    def _query_policy(self, data: Dataset, box: Box, tried: np.ndarray, count: int) -> Suggestions:
        """Let the query policy choose. `tried` holds the rows of `data`, then the failed points."""
        box, failures = box.compressed(), len(tried) - len(data)
        if count > 1 and not self.model and len(np.unique(data.y)) < 2:
            # With no measurement between its queries, the policy would cover only half the range.
            reason = "no change in y steers the policy yet, so this covers the range"
            return fill_space(box, tried, count, failures)._replace(reasons=[reason] * count)
        if data.variables == 1:
            queries = list(map(tuple, self._ask_network(data, box, tried, count + SPARE_POINTS)))
            # Distinct points come first, so that a point is repeated only as a last resort.
            chosen = [*dict.fromkeys(queries), *queries][:count]
            return Suggestions(np.array(chosen), [POLICY_REASON] * count)
        # The network knows nothing of allowed settings or of where measurements fail, and it has a
        # limited number of candidates. Any of its points that would be wasted is replaced.
        points, old = self._ask_network(data, box, tried, count), set(map(tuple, tried.tolist()))
        points = points[~likely_to_fail(box, points, tried, failures)]
        new = [point for point in dict.fromkeys(map(tuple, points.tolist())) if point not in old]
        points, reasons = np.reshape(new, (-1, data.variables)), [POLICY_REASON] * len(new)
        if missing := count - len(new):
            others = fill_space(box, np.vstack([points, tried]), missing, failures).X
            points = np.vstack([points, others])
            reasons += ["the policy has no new point to offer, so this covers the range"] * missing
        return Suggestions(points, reasons)

    def _ask_network(self, data: Dataset, box: Box, tried: np.ndarray, count: int) -> np.ndarray:
        """Return the query network's next `count` points, (count, variables)."""
        from askfit.nets.queries.suggestions import next_points  # This imports torch.

        # The network sees y in units of its spread, and each x as a fraction of its range.
        sample, failed = data.thinned(MAX_POLICY_ROWS), tried[len(data) :]
        y = sample.y / sample.noise.y_spread if len(sample) else sample.y
        X, y = np.vstack([sample.X, failed]), np.append(y, np.full(len(failed), np.nan))
        shipped = UNIVARIATE_POLICY if data.variables == 1 else MULTIVARIATE_POLICY
        checkpoint, seed = self.model or shipped, derive_seed(self.options.seed, len(tried))
        return box.at(next_points(checkpoint, box.shares(X), y, count, seed))


def as_box(bounds: Any, allowed: Any = None) -> Box:
    """Check the `bounds` and `allowed` that `suggest` takes, and return the region they define."""
    ranges, settings = _split_by_variable(bounds), _split_by_variable(allowed)
    if not ranges and not settings:
        raise InputError("Give the range that you can measure, or the settings that are allowed.")
    if ranges and settings and len(ranges) != len(settings):
        raise InputError(
            "Give ranges and allowed settings for the same variables, with None where one has none."
        )
    if max(len(ranges), len(settings)) > MAX_COLUMNS:
        raise InputError(f"There may be at most {MAX_COLUMNS} ranges.")
    return Box(tuple(starmap(_as_range, zip_longest(ranges, settings))))


def _split_by_variable(values: Any) -> list[Any]:
    """Return one item for each variable. A flat list or a column belongs to a single variable."""
    if values is None:
        return []
    is_nested = np.iterable(values) and any(np.iterable(item) or item is None for item in values)
    is_column = is_nested and all(np.shape(item) == (1,) for item in values)
    return list(values) if is_nested and not is_column and not isinstance(values, str) else [values]


def _as_range(bounds: ArrayLike | None, allowed: ArrayLike | None) -> Range:
    """Return one variable's range. Allowed settings that lie outside the bounds are dropped."""
    ends = [-math.inf, math.inf]
    if bounds is not None or allowed is None:
        pair: ArrayLike = [] if bounds is None else bounds
        ends = as_vector(pair, "The range", require_finite=False).tolist()
        if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
            raise InputError(
                f"The range should be two finite numbers, the lower first, not {ends}."
            )
    low, high = ends
    if allowed is None:
        return Range(low, high)
    settings = np.unique(as_vector(allowed, "The allowed settings")).tolist()
    if not (settings := [x for x in settings if low <= x <= high]):
        raise InputError("None of the allowed settings lies within the range.")
    return Range(settings[0], settings[-1], tuple(settings))


def check_count(count: object, name: str, minimum: int = 1) -> None:
    """Refuse a number of points that is out of range. `name` is what the message calls it."""
    if not isinstance(count, Integral) or not minimum <= int(count) <= MAX_POINTS:
        raise InputError(f"{name} should be a whole number from {minimum} to {MAX_POINTS}.")


def _check_order_of_ranges(data: Dataset, box: Box) -> None:
    """Refuse ranges that miss their own inputs' measurements, but would suit each other's."""
    if not len(data):
        return
    low, high = box.ends
    overlaps = (low[:, None] <= data.X.max(axis=0)) & (high[:, None] >= data.X.min(axis=0))
    missing = np.flatnonzero(~overlaps.diagonal())
    if len(missing) > 1 and overlaps[np.ix_(missing, missing)].any(axis=1).all():
        names, first = [column.name for column in data.x_columns], missing[0]
        raise InputError(
            f"The ranges seem to be out of order, since {names[first]} would run from "
            f"{low[first]:g} to {high[first]:g}. Give them in this order: {', '.join(names)}. "
            "If you meant them so, widen one to include a measured value."
        )
