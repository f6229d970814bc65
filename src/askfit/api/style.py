"""This module sets the look of every figure, for the tool and for the pipeline, and saves them."""

from collections.abc import Iterable
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from askfit.files import atomic

# Decorate each function that builds or saves a figure with `@styled`.
styled = mpl.rc_context(
    {
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
        "pdf.fonttype": 42,  # This embeds TrueType fonts, so a PDF's text stays editable.
    }
)


@styled
def save(figure: Figure, paths: Iterable[Path], dpi: int) -> None:
    """Write the figure to each path, in the format that its suffix names.

    Each file is written atomically. A PDF gets no date, so the same figure gives the same bytes.
    """
    # Each save would adjust a crowded layout further. It is computed first and then frozen, so that
    # every format gets the same layout.
    if layout := figure.get_layout_engine():
        figure.set_dpi(dpi)
        for _ in range(2):
            layout.execute(figure)
        figure.set_layout_engine("none")
    for path in paths:
        metadata = {"CreationDate": None} if path.suffix.lower() == ".pdf" else None
        with atomic(path) as temporary:
            figure.savefig(temporary, format=path.suffix[1:], dpi=dpi, metadata=metadata)
