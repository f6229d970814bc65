"""This module has the drawing code that the studies share: legends, titles and tables of text."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.transforms import Bbox

from askfit.api.style import save, styled
from askfit.files import write_file

PAPER_COLOUR = "#CC0000"  # Every value that a paper reports is marked in this colour.
INCHES_PER_TITLE_CHARACTER = 0.072
LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$", "|": "$|$"}
    | {"\N{MINUS SIGN}": "$-$", "\N{EN DASH}": "--", "\N{MULTIPLICATION SIGN}": r"$\times$"}
    | {"²": "$^2$", "†": r"$^\dagger$", "∞": r"$\infty$", "\n": " "}
)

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


def set_title(figure: Figure, title: str, *details: str) -> None:
    """Put a title above all the panels, and under it sentences such as the scale of the run."""
    width = int(figure.get_figwidth() / INCHES_PER_TITLE_CHARACTER)
    figure.suptitle(f"{fill(title, width)}\n{fill(' '.join(details), width)}".strip(), fontsize=9.5)


def split_figure(
    figure: Figure, heights: Sequence[float] = (1,), widths: Sequence[float] = (1,)
) -> list[SubFigure]:
    """Divide a figure into rows and columns of these relative sizes, and return the parts."""
    rows, columns = len(heights), len(widths)
    grid = figure.add_gridspec(rows, columns, height_ratios=heights, width_ratios=widths)
    return [figure.add_subfigure(grid[cell]) for cell in range(rows * columns)]


def mark_paper(axes: Axes, x: Any, y: Any, label: str = "The paper's value") -> None:
    """Mark points that the paper reports, in the one style that all figures use for them."""
    axes.plot(x, y, "*", color=PAPER_COLOUR, markersize=11, label=label, clip_on=False, zorder=5)


class TextTable(NamedTuple):
    """This is a table of plain text, with a line under the header and under each section."""

    title: str
    header: Row
    sections: Sequence[Sequence[Row]]
    note: str

    def as_csv(self) -> str:
        """Return the header and the rows as CSV."""
        text = io.StringIO()
        rows = [self.header, *(row for section in self.sections for row in section)]
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def as_latex(self) -> str:
        """Return a LaTeX `table`, which needs the package booktabs."""

        def line(row: Row) -> str:
            # Without the braces, a bracket that opens a row would belong to the line break before.
            return "{}" + " & ".join(cell.translate(LATEX_ESCAPES) for cell in row) + r" \\"

        body = "\n\\midrule\n".join("\n".join(map(line, section)) for section in self.sections)
        caption = f"{self.title.rstrip('.')}. {self.note}".translate(LATEX_ESCAPES)
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering\small",
                rf"\caption{{{caption}}}",
                rf"\begin{{tabular}}{{l{'c' * (len(self.header) - 1)}}}",
                *(r"\toprule", line(self.header), r"\midrule", body, r"\bottomrule"),
                r"\end{tabular}",
                "\\end{table}\n",
            ]
        )


def save_in_formats(drawing: Figure | TextTable, paths: Iterable[Path], dpi: int) -> None:
    """Save a figure or a table to each path, in the format that its suffix names."""
    by_suffix = {path.suffix: path for path in paths}
    if isinstance(drawing, TextTable):
        write_file(by_suffix.pop(".tex"), drawing.as_latex())
        write_file(by_suffix.pop(".csv"), drawing.as_csv())
        drawing = draw_table(drawing)
    save(drawing, by_suffix.values(), dpi)


@styled
def draw_table(text: TextTable) -> Figure:
    """Draw a table as a figure, with its note below it."""
    title, header, sections, note = text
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
