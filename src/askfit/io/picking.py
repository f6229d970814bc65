"""Which of a table's columns is which."""

import re
from typing import NamedTuple

from askfit.engine.dataset import plain_names
from askfit.engine.several.columns import MOST_COLUMNS
from askfit.errors import AskfitError
from askfit.io.grid import MISSING, is_moment, is_value, quote, sample_of
from askfit.io.header import loose
from askfit.io.layout import Table

INDEX_NAME = re.compile(r"(?i)#|(index|idx|id|row|rownames?|no|nr|num|number|obs|run|sample)\.?")


class Asked(NamedTuple):
    """The names or numbers that the user gave."""

    x: tuple[str, ...]
    y: str | None
    sigma: str | None
    by: str | None

    @property
    def names(self) -> list[str]:
        """All of them."""
        return [*self.x, *(name for name in self[1:] if isinstance(name, str))]


class Picked(NamedTuple):
    """Places in a row."""

    x: list[int]
    y: int
    sigma: int | None
    by: int | None


def pick_columns(table: Table, columns: dict[int, str], asked: Asked, separator: str) -> Picked:
    """What was not named must follow from what is left. Adds a note where it had to choose."""
    if len(columns) == 1:
        raise AskfitError(
            "the table has just one column, so there is no x. Add a column for it. If there are "
            "two, separate them with commas, semicolons, tabs or spaces"
        )
    roles = [
        *plain_names(len(asked.x) or 1),
        "y",
        *(r for r in ("sigma", "by") if getattr(asked, r)),
    ]
    if len(columns) < len(roles):
        raise AskfitError(
            f"{' and '.join(roles)} need a column each, but the table has {len(columns)}. "
            "Separate columns with commas, semicolons, tabs or spaces"
        )
    x = [find_column(columns, name) for name in asked.x]
    y, sigma, by = (
        None if name is None else find_column(columns, name)
        for name in (asked.y, asked.sigma, asked.by)
    )
    named = [place for place in (*x, y, sigma, by) if place is not None]
    if len(set(named)) < len(named):
        options = ["--x"] * bool(x) + [f"--{r}" for r in ("y", "sigma", "by") if getattr(asked, r)]
        raise AskfitError(
            f"{' and '.join(options)} must be different columns among {_listing(columns)}"
        )
    others, needed = [place for place in columns if place not in named], (not x) + (y is None)
    if len(others) > needed > 0 and others[0] == min(columns) and _has_index(table, columns):
        del others[0]
    if y is not None and not x and len(others) > 1:
        x = _inputs_among(others, table, columns)
    elif len(others) > needed > 0:
        hint = ". If commas also mark decimals, separate columns with semicolons"
        raise AskfitError(
            f"there are {len(columns)} columns: {_listing(columns)}. Choose with --x and --y, or "
            "with --y alone for all the others as inputs"
            + hint
            * (separator == "," and not any(columns.values()))
        )
    x = x or [others.pop(0)]
    if len(x) > MOST_COLUMNS:
        raise AskfitError(f"there are {len(x)} inputs. Choose at most {MOST_COLUMNS} with --x")
    if twice := [
        columns[i] for i in x if columns[i] and [columns[j] for j in x].count(columns[i]) > 1
    ]:
        raise AskfitError(f"several inputs are named {twice[0]!r}. Rename them, or choose with --x")
    return Picked(x, others[0] if y is None else y, sigma, by)


def _inputs_among(places: list[int], table: Table, columns: dict[int, str]) -> list[int]:
    """The columns of numbers, but for one that only counts the rows."""
    inputs, rows = [], sample_of(table.rows)
    for place in places:
        cells = [row.cells[place].strip() for row in rows if place < len(row.cells)]
        filled = [cell for cell in cells if cell not in MISSING]
        numbers = sum(is_value(cell) and not is_moment(cell) for cell in filled)
        counts = all(map(str.isdigit, filled)) and len(set(filled)) == len(rows) > 0
        is_index = counts and INDEX_NAME.fullmatch(columns[place].strip())
        inputs += [place] * (not is_index and (2 * numbers > len(filled) or not rows))
    if not inputs:
        raise AskfitError(f"no other column holds numbers. Choose with --x: {_listing(columns)}")
    numbered = {place: name or f"column {n}" for n, (place, name) in enumerate(columns.items(), 1)}
    note = f"The inputs are {', '.join(numbered[place] for place in inputs)}."
    if left := [numbered[place] for place in places if place not in inputs]:
        note += f" Left out as an index, or as not numbers: {', '.join(left)}."
    table.notes.append(note)
    return inputs


def _has_index(table: Table, columns: dict[int, str]) -> bool:
    """Whether the first column only names the rows, as pandas and R write it: with no name."""
    first, name = next(iter(columns.items()), (0, "?"))
    if not any(columns.values()) or name not in ("", "Unnamed: 0"):
        return False
    cells = [row.cells[first].strip() for row in table.rows if first < len(row.cells)]
    names = (cell.isdigit() or not is_value(cell) for cell in cells)
    return len(set(cells)) == len(cells) and all(names)


def filled_columns(table: Table) -> dict[int, str]:
    """The name, which may be empty, at each position that holds anything."""
    width = max((len(row.cells) for row in table.rows), default=0)
    names = dict.fromkeys(range(width), "") | dict(enumerate(table.header))
    return {
        i: name
        for i, name in names.items()
        if name or any(i < len(cells) and cells[i].strip() for _, cells in table.rows)
    }


def find_column(columns: dict[int, str], name: str) -> int:
    """By its exact name, by that in any case, or by its number from 1."""
    unnamed_pair = len(columns) == 2 and not any(columns.values())
    known = dict(zip(columns, "xy", strict=True)) if unnamed_pair else columns
    matches = (
        [i for i, column in known.items() if column and column == name]
        or [i for i, column in known.items() if column and loose(column) == loose(name)]
        or [i for number, i in enumerate(columns, start=1) if str(number) == name.strip()]
    )
    if len(matches) == 1:
        return matches[0]
    fault = "several columns are" if matches else "no column is"
    fix = "Pick one by its number" if matches else "Pick one by its name or number"
    raise AskfitError(f"{fault} named {name!r}. {fix}: {_listing(columns)}")


def _listing(columns: dict[int, str]) -> str:
    names = [quote(name) if name else "unnamed" for name in list(columns.values())[:30]]
    listing = ", ".join(f"{name} ({number})" for number, name in enumerate(names, start=1))
    return listing + ", ..." * (len(columns) > len(names))
