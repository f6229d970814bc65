"""These functions read what a figure shows."""

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from numpy.testing import assert_allclose


def pairs(rows, x, y):
    return rows[[x, y]].to_numpy(float)


def lines(axes, label=None):
    return [line.get_xydata() for line in axes.lines if label in (None, line.get_label())]


def dots(axes, label=None):
    scatters = [c for c in axes.collections if isinstance(c, PathCollection)]
    return np.concatenate([c.get_offsets() for c in scatters if label in (None, c.get_label())])


def whiskers(axes, along):
    """The two ends of every interval, along x (0) or y (1)."""
    bundles = [c for c in axes.collections if isinstance(c, LineCollection)]
    return {tuple(segment[:, along]) for c in bundles for segment in c.get_segments()}


def bars(axes, label):
    return [bar.get_height() for c in axes.containers if c.get_label() == label for bar in c]


def cells(table):
    rows = [table.header, *(row for section in table.sections for row in section)]
    return [[cell.replace("\N{MINUS SIGN}", "-") for cell in row] for row in rows]


def interval(rows, spec):
    ((value, low, high),) = rows[["value", "low", "high"]].to_numpy()
    return f"{value:{spec}} [{low:{spec}}, {high:{spec}}]"


def same_values(drawn, expected):
    assert len(expected), "nothing to check"
    assert_allclose(np.sort(np.ravel(drawn)), np.sort(np.ravel(expected)))


def ends(rows):
    assert len(rows), "nothing to check"
    return set(map(tuple, pairs(rows, "low", "high")))
