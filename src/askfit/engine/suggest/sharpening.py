"""Where to measure next when the formula is known: the locally optimal designs."""

from collections.abc import Callable

import numpy as np

from askfit.engine.intervals.derived import Quantity
from askfit.engine.model import Model
from askfit.engine.noise import Scatter
from askfit.engine.suggest.box import Box
from askfit.engine.suggest.committee import Advice
from askfit.errors import InputError
from askfit.expr.program import with_slopes

NODES = 1001
DIAL_STEPS = 2000
RIDGE = 1e-9  # of what the nodes tell on average. It stands for the data while there are too few
MOST_EXCHANGES = 30

# From the covariance so far, (nodes,) what a point at each would gain.
Criterion = Callable[[np.ndarray], np.ndarray]


@np.errstate(all="ignore")
def sharpen(
    model: Model, box: Box, count: int, quantities: list[Quantity], errors: str | None = None
) -> Advice:
    """Points that best fix the quantities, in view of the model's data, or else all its constants.

    For all the constants they are the D-optimal points, as many as there are constants. The data
    then decide only their order, and which of them to repeat. With no data, `errors` is the noise.
    """
    loose = [not constant.fixed for constant in model.constants]
    if not any(loose):
        raise InputError("The formula has no constant to sharpen.")
    nodes = box.nodes(NODES)
    if len(box.ranges) == 1:  # a half-saturation constant may be a thousandth of the range
        from_low = box.ranges[0]._replace(knee=1e-7 * np.ptp(box.ends))
        even, fine = (r.at(np.linspace(0, 1, NODES), DIAL_STEPS) for r in (*box.ranges, from_low))
        nodes = np.union1d(even, fine)[:, None]
    y, slopes = with_slopes(model.template, nodes, model.values)
    power = {"relative": 1.0, "combined": 1.0, "poisson": 0.5}.get(errors or "", 0.0)
    floor = 0.1 if errors == "combined" else 1e-3  # It is a fraction of the largest y.
    guessed = Scatter(1.0, power, floor * np.abs(y[np.isfinite(y)]).max(initial=0))
    sds = (model.data.noise.scatter(1.0) if len(model.data) else guessed).at(y, nodes)
    rows = np.where(np.isfinite(y)[:, None], slopes[:, loose] / sds[:, None], 0).clip(-1e100, 1e100)
    units = np.sqrt((rows**2).mean(axis=0)).clip(1e-300)
    if not rows.any():
        raise InputError("Within this range, the formula does not depend on its constants.")
    rows, ridge = rows / units, RIDGE * np.eye(sum(loose))
    known = ridge
    if len(model.data):
        measured = with_slopes(model.template, model.data.X, model.values)[1][:, loose]
        measured = measured * model.data.noise.weights[:, None] / units
        known = ridge + measured.T @ measured

    def of_all(covariance: np.ndarray) -> np.ndarray:
        return ((rows @ covariance) * rows).sum(axis=1)

    if quantities:
        at_nothing = np.zeros((1, 0))
        wanted = np.vstack([with_slopes(q.tree, at_nothing, model.values)[1] for q in quantities])
        wanted = wanted[:, loose] / units
        if not wanted.any(axis=1).all():
            raise InputError("A derived quantity must depend on a constant that is fitted.")
        wanted /= np.sqrt(((wanted @ np.linalg.inv(rows.T @ rows + ridge)) * wanted).sum(axis=1))[
            :, None
        ]

        def of_quantities(covariance: np.ndarray) -> np.ndarray:
            return ((rows @ covariance @ wanted.T) ** 2).sum(axis=1) / (1 + of_all(covariance))

        chosen = _exchanged(rows, known, count, of_quantities)
        reason = f"this sharpens {' and '.join(quantity.name for quantity in quantities)} the most"
    else:
        support = _exchanged(rows, ridge, sum(loose), of_all)
        chosen, reason = [], "this is one of the points that fix the constants best (D-optimal)"
        for _ in range(count):
            untried = [node for node in support if node not in chosen] or support
            gains = of_all(np.linalg.inv(known + rows[chosen].T @ rows[chosen]))
            chosen.append(untried[int(gains[untried].argmax())])
    return Advice(nodes[chosen], [reason] * count, nodes, y[None], model.data.noise.kind)


def _exchanged(rows: np.ndarray, known: np.ndarray, count: int, gain: Criterion) -> list[int]:
    """So many nodes: chosen one by one, and then each replaced by the best given all the others."""
    chosen: list[int] = []
    for _ in range(MOST_EXCHANGES if count <= 50 else 1):
        before = list(chosen)
        for place in range(count):
            others = rows[chosen[:place] + chosen[place + 1 :]]
            chosen[place : place + 1] = [
                int(gain(np.linalg.inv(known + others.T @ others)).argmax())
            ]
        if chosen == before:
            break
    return chosen
