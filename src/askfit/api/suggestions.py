"""Choosing where to measure next."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap, zip_longest
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from askfit.api.inputs import as_dataset, column, listed, names_of, read_formulas
from askfit.dataset import Dataset
from askfit.design.box import Box, Range
from askfit.design.committee import Suggestions, fill_space, query_by_committee
from askfit.design.optimal import suggest_for_formulas
from askfit.errors import InputError
from askfit.fit.options import Options
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.selection import check_errors
from askfit.search.multivariate.searcher import MAX_COLUMNS
from askfit.search.univariate.proposer import WEIGHTS, load_proposer
from askfit.seeds import derive_seed

STRATEGIES = ("committee", "quosr")
SHIPPED_POLICY = WEIGHTS / "adaptive.safetensors"
MAX_POINTS = 1000
SPARE_POINTS = 6  # asked of the query network, which may repeat itself
POLICY_ROWS = 300  # a longer table is thinned for the query network


@dataclass(frozen=True)
class Suggester:
    """One strategy for choosing points within one box."""

    box: Box
    strategy: str = "committee"
    model: Path | None = None  # the checkpoint of that strategy's network
    options: Options = field(default_factory=Options)  # of the fits that it makes
    formulas: Sequence[UserFormula] = ()  # the user's own, in place of the committee's
    derive: Sequence[str] = ()  # quantities to sharpen, in place of a lone formula's constants

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"The strategy is {' or '.join(STRATEGIES)}, not {self.strategy!r}.")
        if self.strategy == "quosr" and (self.options.errors or self.options.robust):
            raise InputError("The strategy quosr has no model of the noise. Use the committee.")
        if self.strategy == "quosr" and (self.formulas or len(self.box.ranges) > 1):
            raise InputError("The strategy quosr is for one variable, and takes no formula.")
        if self.derive and len(self.formulas) != 1:
            raise InputError("A derived quantity needs one formula or law.")
        if self.options.known and not self.formulas:
            raise InputError("Starts, bounds and fixed values need a formula of your own.")
        self.options.known.check([name for formula in self.formulas for name in formula.names])

    def advise(self, data: Dataset, count: int, failed: np.ndarray | None = None) -> Suggestions:
        """`count` more points. `failed`: (points, variables) were tried, and gave no y."""
        check_count(count, "The number of points")
        if data.variables != len(self.box.ranges):
            inputs = ", ".join(column.name for column in data.x_columns)
            raise InputError(
                f"Give one range for each input ({inputs}), not {len(self.box.ranges)}."
            )
        taken = data.X if failed is None else np.vstack([data.X, failed])
        check_errors(data, self.options.errors)
        box = self.box.suited_to(taken)
        if self.formulas:
            return suggest_for_formulas(data, box, count, self.formulas, self.options, self.derive)
        if self.strategy == "quosr":
            if count > 1 and not self.model and len(np.unique(data.y)) < 2:
                # With no answer between its questions, it would search half of the range only.
                reason = "no change in y steers the policy yet, so this covers the range"
                return fill_space(box, taken, count)._replace(reasons=[reason] * count)
            seed = derive_seed(self.options.seed, len(taken))
            return self._ask_policy(data, taken[len(data) :], box, count, seed)
        options = replace(self.options, proposer=load_proposer(self.model))
        return query_by_committee(data, box, taken, count, options)

    def _ask_policy(
        self, data: Dataset, failed: np.ndarray, box: Box, count: int, seed: int
    ) -> Suggestions:
        from askfit.nets.queries.suggestions import next_points  # loads torch

        few, model = data.thinned(POLICY_ROWS), self.model or SHIPPED_POLICY
        y = (few.y - few.y.mean()) / few.noise.y_spread if len(few) else few.y
        X, y = np.vstack([few.X, failed]), np.append(y, np.full(len(failed), np.nan))
        shares = next_points(model, box.shares(X), y, count + SPARE_POINTS, seed)
        reason = "the learned policy expects to learn most here"
        asked = list(map(tuple, box.at(shares)))
        chosen = [*dict.fromkeys(asked), *asked][:count]  # repeats only as a last resort
        return Suggestions(np.array(chosen), [reason] * count)


def as_box(bounds: Any, allowed: Any = None) -> Box:
    """From a user's (low, high) or a list of them, and the settings that each variable allows."""
    ranges, settings = _for_each_variable(bounds), _for_each_variable(allowed)
    if not ranges and not settings:
        raise InputError("Give the range that you can measure, or the settings that are allowed.")
    if ranges and settings and len(ranges) != len(settings):
        raise InputError(
            "Give ranges and allowed settings for the same variables, with None for none."
        )
    if max(len(ranges), len(settings)) > MAX_COLUMNS:
        raise InputError(f"There may be at most {MAX_COLUMNS} ranges.")
    return Box(tuple(starmap(_as_range, zip_longest(ranges, settings))))


def _for_each_variable(given: Any) -> list[Any]:
    """A flat list of numbers is one variable's."""
    if given is None:
        return []
    is_nested = np.iterable(given) and any(np.iterable(one) or one is None for one in given)
    is_column = is_nested and all(np.shape(one) == (1,) for one in given)
    return list(given) if is_nested and not is_column and not isinstance(given, str) else [given]


def _as_range(bounds: ArrayLike | None, allowed: ArrayLike | None) -> Range:
    ends = [-math.inf, math.inf]
    if bounds is not None or allowed is None:
        ends = column([] if bounds is None else bounds, "The range", gaps=True).tolist()
        if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
            raise InputError(
                f"The range should be two finite numbers, the lower first, not {ends}."
            )
    if allowed is None:
        return Range(ends[0], ends[1])
    settings = np.unique(column(allowed, "The allowed settings")).tolist()
    if not (settings := [x for x in settings if ends[0] <= x <= ends[1]]):
        raise InputError("None of the allowed settings lies within the range.")
    return Range(settings[0], settings[-1], tuple(settings))


def check_count(count: object, name: str, least: int = 1) -> None:
    """Refuses a number of points that is out of range. `name` starts the message."""
    if not isinstance(count, Integral) or not least <= int(count) <= MAX_POINTS:
        raise InputError(f"{name} should be a whole number from {least} to {MAX_POINTS}.")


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
    """Say where to measure next.

    Args:
        x: The inputs measured so far, as (rows,) or (rows, variables). There may be none.
        y: The output at each, as (rows,).
        bounds: The lowest and the highest x that you can measure, or such a pair for each
            variable. With `allowed` it may be None.
        n: How many points to suggest, at most 1,000.
        sigma: The standard deviation of y's errors, in y's units: one number, or (rows,).
        strategy: "committee" asks where the formulas that fit so far disagree. "quosr" asks
            a learned policy that closes in on sharp features, and needs torch.
        model: Another checkpoint of that strategy's network.
        random_state: The seed. None means 0.
        errors: As for `SymbolicRegressor`.
        robust: As for `SymbolicRegressor`.
        allowed: The only x that your instrument has. For several variables, a list of them for
            each, or None where any x within its bounds will do.
        formula: Your own formula, to get the points that best sharpen its constants. A list of
            them gives the points that tell them apart.
        law: The same, by name.
        start: Guesses of its constants. With too few points to fit, it needs them.
        fix: Constants that are known.
        derive: A quantity to sharpen in place of the constants, as in "half_life=log(2)/k".

    Returns:
        The next x, as (n,), or (n, variables) for several, the most useful first.

    Example:
        >>> import askfit
        >>> askfit.suggest([], [], bounds=(0, 10)).tolist()
        [0.0, 5.0, 10.0]
    """
    box, checkpoint = as_box(bounds, allowed), Path(model) if model else None
    inputs = x if np.size(x) else np.empty((0, len(box.ranges)))
    data = as_dataset(inputs, y, sigma, names_of(x))
    known = Constraints(start or {}, fix or {})
    options = Options(known=known, seed=random_state or 0, errors=errors, robust=robust)
    formulas = read_formulas(listed(formula), listed(law), data)
    points = (
        Suggester(box, strategy, checkpoint, options, formulas, listed(derive)).advise(data, n).X
    )
    return points[:, 0] if data.variables == 1 else points
