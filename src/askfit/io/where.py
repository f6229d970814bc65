"""This module applies the condition of `--where` to a table whose cells are still text."""

from functools import cache, partial

import numpy as np

from askfit.expr.conditions import Values, select_rows
from askfit.io.cells import MISSING, clean_cell
from askfit.io.columns import read_labels
from askfit.io.conversion import holds_times, read_numbers, read_times, read_times_like
from askfit.io.table import Table, list_lines
from askfit.text import input_aliases


def rows_where(
    table: Table, condition: str, columns: dict[int, str], roles: dict[str, int]
) -> np.ndarray:
    """Return a mask, (rows,), of the rows that meet the condition, and note how many they are.

    The condition may name any of the `columns`, or call x and y by their `roles`.
    """
    named = [index for index, name in columns.items() if name]
    aliases = input_aliases([columns[index] for index in named], with_numbers=False)
    indices = {alias: named[position] for alias, position in aliases.items()}
    taken = {name.casefold() for name in indices}
    indices |= {role: i for role, i in roles.items() if role.isidentifier() and role not in taken}

    @cache
    def read(index: int) -> Values:
        notes, name = list(table.notes), columns[index]
        cells = list(map(clean_cell, table.column(index, may_fill=index != roles["y"])))
        if holds_times(cells):
            times, column = read_times(table, cells, name)
            if index in roles.values():  # The note on its unit is added when it is read again.
                table.notes[:] = notes
            last = float(np.nanmax(times))
            return Values(times, lambda text: read_times_like(table, [text], column, last)[0])
        numbers = read_numbers(table, cells, name)[0]
        if all(cells[row] in MISSING for row in np.flatnonzero(np.isnan(numbers))):
            return Values(numbers)
        return Values(np.array(read_labels(table, index), object))

    readers = {name: partial(read, index) for name, index in indices.items()}
    selected, unknown = select_rows(condition, readers, len(table.rows))
    if unknown.any():
        lines = list_lines([table.rows[row].line for row in np.flatnonzero(unknown)])
        table.notes.append(f"Left out {lines}, where the condition needs a number that is missing.")
    return selected
