"""One look for every figure, and one colour for each arm."""

from collections.abc import Iterable
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from askfit.files import atomic

# Okabe and Ito's colour-blind-safe palette. The order is the order in figures.
COLOURS = {
    "origin": "#777777",
    "uniform": "#0072B2",
    "normal": "#009E73",
    "query": "#D55E00",
    "uniform_shuffled": "#56B4E9",
    "pysr": "#E69F00",
    "pretrained": "#777777",
    "srne": "#CC79A7",
}
MARKERS = {"uniform": "o", "normal": "^", "query": "x"}
LABELS = {
    "origin": "Origin",
    "uniform": "Uniform",
    "normal": "Normal",
    "query": "Query",
    "uniform_shuffled": "Control",
    "pysr": "PySR",
    "pretrained": "Pretrained",
    "srne": "SRNE",
}

# Figures are built and saved inside this style.
styled = mpl.rc_context(
    {
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
        "pdf.fonttype": 42,
    }
)


def in_order(arms: Iterable[str]) -> list[str]:
    return sorted(set(arms), key=list(COLOURS).index)


@styled
def save(figure: Figure, paths: Iterable[Path], dpi: int) -> None:
    for path in paths:
        undated = {"CreationDate": None} if path.suffix == ".pdf" else None
        with atomic(path) as partial:
            figure.savefig(partial, format=path.suffix[1:], dpi=dpi, metadata=undated)
