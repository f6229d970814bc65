"""Notes on the columns of a fit in several variables."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from askfit.engine.finish.poles import crossed_singularities
from askfit.engine.model import Model
from askfit.engine.several.compiled.layout import MOST_VARIABLES

TOGETHER = 0.98  # the correlation of two columns, of their logs or of their ranks
ROWS, MOST_PAIRS = 5000, 5


def notes_on_inputs(model: Model, searched: bool) -> Iterator[tuple[str, str]]:
    """Codes with their texts."""
    data, unused = model.data.thinned(ROWS), model.unused
    names = [column.name for column in data.x_columns]
    level = [name for name, x in zip(names, model.data.X.T, strict=True) if not np.ptp(x)]
    if searched and len(names) - len(level) > MOST_VARIABLES:
        text = f"Only the {MOST_VARIABLES} columns that tell most about y were searched."
        yield "screened", f"{text} To choose them yourself, name each with --x."
    if level and data.distinct > 1:
        yield "same_input", f"Every row has the same {_listed(level)}, so its effect is unknown."
    if spare := [name for name in unused if name not in level]:
        text = f"The formula does not {'need' if searched else 'have'} {_listed(spare)}."
        spelled = data.x_columns[names.index(spare[0])].in_formula
        yield "unused", text + f" To use it, write {spelled}." * (not searched)
    pairs = [(names[i], names[j], r) for i, j, r in _moving_together(data.X)]
    for first, second, r in [p for p in pairs if not {*p[:2]} <= {*unused}][:MOST_PAIRS]:
        text = f"{first} and {second} move together (correlation {r:.3f}), so the data can hardly"
        yield "together", f"{text} tell their effects apart. Vary one while you hold the other."
    for under in crossed_singularities(model.tree, data):
        yield "pole", f"The formula has a pole among the data, where {model.spell(under)} = 0."


def _listed(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@np.errstate(all="ignore")
def _moving_together(X: np.ndarray) -> Iterator[tuple[int, int, float]]:
    ranks = np.column_stack([np.unique(x, return_inverse=True)[1] for x in X.T])
    views = [X / np.abs(X).max(axis=0), np.log(np.abs(X)), ranks]
    correlations = np.nan_to_num([np.corrcoef(view.T) for view in views])
    for first, second in combinations(range(X.shape[1] if len(X) > 3 else 0), 2):
        if abs(r := max(correlations[:, first, second], key=abs)) > TOGETHER:
            yield first, second, float(r)
