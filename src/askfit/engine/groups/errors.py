"""Selecting one error model for all the groups."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from askfit.engine.dataset import Dataset
from askfit.engine.outliers import Strictness
from askfit.engine.own.fit import ParametricFitter
from askfit.engine.selection import ERRORS_NATS, ErrorModelSelector, could_be_counts
from askfit.errors import InputError

MAX_GROUPS = 30  # The largest groups decide.
EFFORT = 0.2


def select_common_errors(
    fitter: ParametricFitter, parts: Sequence[Dataset], strictness: Strictness | None
) -> str:
    """Return the error model under which the groups' descriptions are shortest in total.

    A group that cannot tell an error model from equal errors counts the same under both.
    """
    selector = ErrorModelSelector(fitter, None, strictness, is_parametric=True)
    savings: dict[str, float] = dict.fromkeys(["equal", "relative", "combined", "poisson"], 0.0)
    offered: Counter[str] = Counter()
    for part in sorted(parts, key=lambda part: -len(part))[:MAX_GROUPS]:
        with suppress(InputError):  # The group is reported when it is fitted.
            chosen = selector(part, fitter.search(part, EFFORT))
            others = [o for o in selector.other_errors(chosen) if (o.kept == chosen.kept).all()]
            nats = {one.errors: one.nats - ERRORS_NATS[one.errors] for one in [chosen, *others]}
            nats = {errors: value for errors, value in nats.items() if value < float("inf")}
            offered.update(nats.keys())
            for errors, value in nats.items():
                savings[errors] += nats.get("equal", value) - value
    # Each group fits the two parts of combined errors for itself, and pays for that.
    costs = ERRORS_NATS | {"combined": ERRORS_NATS["combined"] + offered["combined"]}
    if not all(map(could_be_counts, parts)) or 2 * offered["poisson"] <= offered["equal"]:
        del savings["poisson"]
    return max(savings, key=lambda errors: savings[errors] - costs[errors])
