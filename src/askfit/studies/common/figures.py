"""What the studies' figures have in common.

A table drawn as a figure.
"""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from matplotlib.figure import Figure
from matplotlib.transforms import Bbox


def shared_legend(figure: Figure, title: str, columns: int = 4) -> None:
    """One entry for each label, below all the panels."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    where: Any = "outside lower center"
    figure.legend(entries.values(), entries.keys(), loc=where, ncols=columns, title=title)


INCHES_PER_CHARACTER = 0.075
INCHES_PER_NOTE_CHARACTER = 0.062
INCHES_PER_ROW = 0.27

Row = Sequence[str]


def draw_table(title: str, header: Row, sections: Sequence[Sequence[Row]], note: str) -> Figure:
    """A rule is drawn under the header and under each section."""
    rows = [header, *(row for section in sections for row in section)]
    ruled = {sum(map(len, sections[:count])) for count in range(len(sections) + 1)}
    widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
    width = INCHES_PER_CHARACTER * max(sum(widths), 80)
    note = "\n".join(
        fill(line, int(width / INCHES_PER_NOTE_CHARACTER)) for line in note.split("\n")
    )
    figure = Figure(figsize=(width, 0.8 + 0.13 * note.count("\n") + INCHES_PER_ROW * len(rows)))
    axes = figure.subplots()
    axes.set_axis_off()
    shares = [characters / sum(widths) for characters in widths]
    table = axes.table(rows, colWidths=shares, bbox=Bbox.unit(), edges="open")
    table.auto_set_font_size(False)
    for (row, column), cell in table.get_celld().items():
        cell.visible_edges = "B" if row in ruled else ""
        cell.set_text_props(ha="center" if column else "left", weight="normal" if row else "bold")
    figure.suptitle(title)
    figure.supxlabel(note, fontsize=8)
    return figure
