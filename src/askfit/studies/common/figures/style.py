"""What the studies' figures have in common."""

from typing import Any

from matplotlib.figure import Figure


def shared_legend(figure: Figure, title: str, columns: int = 4) -> None:
    """One entry for each label, below all the panels."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    where: Any = "outside lower center"
    figure.legend(entries.values(), entries.keys(), loc=where, ncols=columns, title=title)
