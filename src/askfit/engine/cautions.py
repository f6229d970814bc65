"""What a user should know before trusting a fit."""

import math
from collections.abc import Iterator

import numpy as np

from askfit.engine.discovery import Findings
from askfit.engine.formula import Formula, values_at
from askfit.engine.points import Points
from askfit.expr.tree import Node, apply

FEW_SPARE = 3  # points beyond the number of constants
POOR_R2, GOOD_R2 = 0.5, 0.99
PATTERN_SCORE = 2.6  # standard errors by which neighbouring residuals are alike
MISFIT_SCORE = 3.5  # standard normal scores of chi-squared
FEWEST_FOR_OUTLIERS, OUTLIER_RATIO = 10, 8
GRID = 2001


def cautions(findings: Findings, x_name: str, searched: bool) -> Iterator[str]:
    chosen, points = findings.chosen, findings.points
    spare = len(points) - sum(not constant.tidied for constant in chosen.constants)
    if points.distinct == 1:
        yield f"Every row has the same {x_name}, so nothing can be said of how y depends on it."
    elif np.ptp(points.y) == 0:
        yield "Every row has the same y."
    else:
        yield from _misfits(chosen, points, spare, searched)
        if _error(chosen, points) and (lone := _lone_outlier(points)) is not None:
            yield f"The point at {x_name} = {lone:.15g} lies far from its neighbours. Check it."
        if spare < FEW_SPARE:
            yield f"With only {len(points)} points, many formulas fit. Measure more."
    if findings.error_share:
        yield (
            f"The scatter grows with y, so each row was given a sigma of "
            f"{100 * findings.error_share:.2g}% of its y. Give sigmas of your own to change that."
        )
    for pole in poles(chosen, points):
        yield f"The formula has a pole within the data's range, at {x_name} = {pole:.15g}."
    if loose := [c.name for c in chosen.constants if not (c.tidied or math.isfinite(c.stderr))]:
        yield f"The data do not determine a standard error for {', '.join(loose)}."
    if findings.rivals:
        listed = "".join(f"\n    {rival.text(x_name)}" for rival in findings.rivals)
        yield f"These rivals fit equally well, and only more data can tell them apart:{listed}"


def _error(chosen: Formula, points: Points) -> float:
    """The weighted sum of squares, or zero where that is only rounding."""
    error = float(np.sum(((points.y - chosen(points.x)) * points.weights) ** 2))
    return error if error > 1e4 * points.floor * len(points) else 0.0


def _misfits(chosen: Formula, points: Points, spare: int, searched: bool) -> Iterator[str]:
    residuals = (points.y - chosen(points.x)) * points.weights
    error = _error(chosen, points)
    mean = np.average(points.y, weights=(points.weights / points.weights.max()) ** 2)
    explained = 1 - error / float(np.sum(((points.y - mean) * points.weights) ** 2))
    verdict = "Nothing fits well: the best formula" if searched else "The formula fits badly: it"
    # Wilson and Hilferty's cube root makes chi-squared nearly normal.
    spread = 2 / (9 * max(spare, 1))
    score = ((error / max(spare, 1)) ** (1 / 3) - 1 + spread) / math.sqrt(spread)
    if points.sigma is not None and spare > 0 and score > MISFIT_SCORE:
        yield (
            f"{verdict} misses by more than the sigmas allow (chi-squared {error:.4g} for {spare} "
            "degrees of freedom). The standard errors trust the sigmas, so they are too small."
        )
    elif explained < POOR_R2:
        yield f"{verdict} explains only {max(explained, 0):.0%} of the variance of y."
    elif error and _pattern(residuals) > PATTERN_SCORE:
        subject = verdict if explained < GOOD_R2 else "The formula"
        yield f"{subject} leaves a pattern in the residuals, so the standard errors are too small."
    if points.sigma is not None and spare > 0 and score < -MISFIT_SCORE:
        yield "The points lie closer to the formula than their sigmas suggest. Are those too large?"


def _pattern(residuals: np.ndarray) -> float:
    """How many standard errors Durbin and Watson's ratio lies below that of independent noise."""
    count, ratio = len(residuals), np.sum(np.diff(residuals) ** 2) / (residuals @ residuals)
    return float(1 - ratio / 2) * math.sqrt((count**2 - 1) / max(count - 2, 1))


def _lone_outlier(points: Points) -> float | None:
    """The x of a point without which y is far smoother."""

    def kinks(y: np.ndarray) -> np.ndarray:
        return np.abs(np.diff(y / points.y_unit, 2))

    if len(points) < FEWEST_FOR_OUTLIERS or points.sigma is not None:
        return None
    row = int(kinks(points.y).argmax()) + 1
    lone = kinks(points.y).max() > OUTLIER_RATIO * kinks(np.delete(points.y, row)).max()
    return float(points.x[row]) if lone else None


@np.errstate(all="ignore")
def poles(formula: Formula, points: Points, most: int = 3) -> list[float]:
    """Zeros of a denominator or of a log's argument, near which the formula keeps growing."""
    grid, found = np.linspace(points.x[0], points.x[-1], GRID), set()
    for node in formula.tree.walk():
        for under in _singular_parts(node):
            values = values_at(under, grid)
            for left in np.flatnonzero(values[:-1] * np.sign(values[1:]) <= 0)[: 4 * most]:
                root = _root(under, grid[left], grid[left + 1])
                near = formula(root + (grid[1] - grid[0]) * np.array([1e-2, 1e-5, -1e-2, -1e-5]))
                if np.fmax.reduce(np.abs(near[1::2] - near[::2])) > 0.01 * points.y_unit:
                    found.add(round(root, 6 - math.floor(math.log10(grid[-1] - grid[0]))) + 0.0)
    return sorted(found)[:most]


def _singular_parts(node: Node) -> Iterator[Node]:
    """Expressions that change sign where the node may be infinite."""
    if node.op == "tan":
        yield apply("cos", *node.args)
    elif node.op in ("div", "log") or (node.op == "pow" and not _is_positive(node.args[1])):
        waiting = [node.args[0 if node.op == "pow" else -1]]
        while waiting:
            part = waiting.pop()
            if part.op in ("abs", "sqrt", "pow", "mul"):
                waiting += part.args[: 1 + (part.op == "mul")]
            elif part.has_variable:
                yield part


def _is_positive(node: Node) -> bool:
    return not node.has_variable and values_at(node, np.zeros(1))[0] > 0


def _root(tree: Node, low: float, high: float) -> float:
    for _ in range(6):
        grid = np.linspace(low, high, 201)
        values = values_at(tree, grid)
        left = int(np.argmax(values[:-1] * np.sign(values[1:]) <= 0))
        low, high = grid[left], grid[left + 1]
    return float(low + high) / 2
