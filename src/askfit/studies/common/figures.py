"""This module has the drawing code that the studies share: a common legend, and a table."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

# A table's figure is sized from its text, with these estimates.
INCHES_PER_CHARACTER = 0.075
INCHES_PER_NOTE_CHARACTER = 0.062
INCHES_PER_ROW = 0.27
INCHES_PER_NOTE_LINE = 0.13
MARGIN_INCHES = 0.8  # The title and the note's first line fit in this height.
COLUMN_PADDING, MIN_TABLE_WIDTH = 3, 80  # Both are in characters.

Row = Sequence[str]


def shared_legend(figure: Figure, title: str, columns: int = 4) -> None:
    """Add a legend below all the panels, with one entry for each distinct label."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    location: Any = "outside lower center"
    figure.legend(entries.values(), entries.keys(), loc=location, ncols=columns, title=title)


def draw_table(title: str, header: Row, sections: Sequence[Sequence[Row]], note: str) -> Figure:
    """Draw a table with a line under the header and under each section, and a note below it."""
    rows = [header, *(row for section in sections for row in section)]
    underlined = {sum(map(len, sections[:count])) for count in range(len(sections) + 1)}
    widths = [max(map(len, column)) + COLUMN_PADDING for column in zip(*rows, strict=True)]
    width = INCHES_PER_CHARACTER * max(sum(widths), MIN_TABLE_WIDTH)
    note_width = int(width / INCHES_PER_NOTE_CHARACTER)
    note = "\n".join(fill(line, note_width) for line in note.split("\n"))
    height = MARGIN_INCHES + INCHES_PER_NOTE_LINE * note.count("\n") + INCHES_PER_ROW * len(rows)
    figure = Figure(figsize=(width, height))
    axes = figure.subplots()
    axes.set_axis_off()
    fractions = [characters / sum(widths) for characters in widths]
    table = axes.table(rows, colWidths=fractions, bbox=Bbox.unit(), edges="open")
    table.auto_set_font_size(False)
    for (row, column), cell in table.get_celld().items():
        cell.visible_edges = "B" if row in underlined else ""
        cell.set_text_props(ha="center" if column else "left", weight="normal" if row else "bold")
    figure.suptitle(title)
    figure.supxlabel(note, fontsize=8)
    return figure
