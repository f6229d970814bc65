"""How every figure looks, and how it is saved."""

from collections.abc import Iterable
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from askfit.files import atomic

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


@styled
def save(figure: Figure, paths: Iterable[Path], dpi: int) -> None:
    """Write the figure to each path, in the format that its suffix names."""
    # Each save would move a crowded layout on, so it is settled first and is one for every format.
    if layout := figure.get_layout_engine():
        figure.set_dpi(dpi)
        for _ in range(2):
            layout.execute(figure)
        figure.set_layout_engine("none")
    for path in paths:
        undated = {"CreationDate": None} if path.suffix.lower() == ".pdf" else None
        with atomic(path) as partial:
            figure.savefig(partial, format=path.suffix[1:], dpi=dpi, metadata=undated)
