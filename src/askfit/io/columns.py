"""This module decides which of a table's columns hold x, y, the errors of y, and the groups.

The user's options come first. The remaining roles are inferred from the columns' names and order,
and a table that leaves them in doubt is refused. The module also reads the group column's labels.

Throughout, `columns` maps the index of each non-empty column to its name, which may be "".
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from askfit.errors import AskfitError
from askfit.io.cells import TIME, clean_cell, count_values, kinds_of, name_key, quote
from askfit.io.table import Table, sample_of
from askfit.search.interface import MAX_COLUMNS

MAX_LISTED_COLUMNS = 30  # A message lists at most this many names.
# These match the usual names of a column that numbers the rows, and of a column of errors.
_INDEX = re.compile(r"(index|idx|id|row|rownames?|no|nr|num|number|obs|run|sample)\.?")
_ERROR = r"(err(or)?s?|sig(ma)?|\u03c3|sd|se|sem|st(d|andard)?.?(dev|err)\w*|std|uncert\w*|unc|±)"


def filled_columns(table: Table) -> dict[int, str]:
    """Map the index of each column that has a name or any content to its name, or to ""."""
    width = max((len(row.cells) for row in table.rows), default=0)
    names = dict.fromkeys(range(width), "") | dict(enumerate(table.names))
    return {i: n for i, n in names.items() if n or any(r.cell(i).strip() for r in table.rows)}


def find_by_name(names: dict[int, str], name: str, noun: str, option: str) -> int:
    """Return the key in `names` of the column or the sheet that a user calls `name`.

    An exact match is tried first, then one that ignores case and spacing, and then the number
    counted from 1. Two unnamed columns are called x and y. `noun` and `option` are for the message.
    """
    is_unnamed_pair = len(names) == 2 and not any(names.values())
    titles = dict(zip(names, "xy", strict=True)) if is_unnamed_pair else names
    matches = (
        [i for i, title in titles.items() if title and title == name]
        or [i for i, title in titles.items() if title and name_key(title) == name_key(name)]
        or [i for number, i in enumerate(names, start=1) if str(number) == name.strip()]
    )
    if len(matches) != 1:
        problem = f"several {noun}s are" if matches else f"no {noun} is"
        raise AskfitError(f"{problem} named {name!r}. Give {option} one of {_listing(names)}")
    return matches[0]


def pick_columns(
    table: Table, columns: dict[int, str], inputs: Sequence[str], requested: dict[str, str]
) -> tuple[list[int], dict[str, int]]:
    """Return the indices of the input columns, and the index of the column for each other role.

    `inputs` holds the names that the user gave for x. `requested` maps other roles, each of
    which starts with its option's name, to the name that the user gave. The result has those roles,
    and always "y".
    """
    if len(columns) < (len(inputs) or 1) + len({"y", *requested}):
        problem = "just one column, so there is no x" if len(columns) == 1 else "too few columns"
        raise AskfitError(f"the table has {problem}. Add one, or name the separator with --sep")
    x = [find_by_name(columns, name, "column", "--x") for name in inputs]
    roles = {
        role: find_by_name(columns, name, "column", f"--{role.split()[0]}")
        for role, name in requested.items()
    }
    taken = [*x, *roles.values()]
    if len(set(taken)) < len(taken):
        raise AskfitError(f"the options must name different columns among {_listing(columns)}")
    others = [index for index in columns if index not in taken]
    needed = [not x, "y" not in roles].count(True)  # This many of x and y must still be inferred.

    # pandas and R write a first column that has no name, and only names the rows.
    first = min(columns)
    is_unnamed = table.names and columns[first] in ("", "Unnamed: 0")
    if len(others) > needed and is_unnamed and first in others and _is_index(table, first):
        others.remove(first)
    by_name = {_bare_name(columns[index]): index for index in others}
    if [re.split(r"[\W_]", name)[0] for name in by_name] == ["y", "x"] and needed == 2:
        by_name = dict(zip("yx", others, strict=True))  # They have names such as y_obs and x_set.

    if "y" not in roles:
        has_x_and_y = (x or "x" in by_name) and "y" in by_name and "z" not in by_name
        if len(others) > needed and not has_x_and_y:
            has_names = any(re.match(r"\D", name) for name in list(columns.values())[1:])
            hint = ". Keep commas out of decimals, and write a grid or matrix as one row per point"
            raise AskfitError(
                f"there are {len(columns)} columns: {_listing(columns)}. Choose with --x and --y, "
                f"or with --y alone for all the others as inputs{'' if has_names else hint}"
            )
        roles["y"] = by_name.get("y", others[-1])
        others.remove(roles["y"])
        # A position that is called x often follows a time, and is then the output.
        if not x and by_name.get("x") == roles["y"] and not by_name.keys() & {"t", "time"}:
            raise AskfitError("the second column is called x. Say which is the input with --x")

    if not x and len(others) > 1:
        _refuse_error_column([columns[index] for index in others], columns[roles["y"]])
        x = _numeric_columns(others, table, columns) if "y" in requested else [by_name["x"]]
    x = x or others
    if len(x) > MAX_COLUMNS:
        raise AskfitError(f"there are {len(x)} inputs. Choose at most {MAX_COLUMNS} with --x")
    names = [columns[index] for index in x if columns[index]]
    if twice := [name for name in names if names.count(name) > 1]:
        raise AskfitError(f"several inputs are named {twice[0]!r}. Rename them, or choose with --x")
    return x, roles


def _bare_name(name: str) -> str:
    """Return the `name_key` of a column's name, without any unit in brackets."""
    return name_key(re.sub(r"(?<=\w)\s*[(\[].*", "", name))


def _refuse_error_column(names: list[str], y_name: str) -> None:
    """Refuse to take a column for an input if it has a name such as SD, y_err, dy, CI95 or y_hi."""
    y = f"({re.escape(_bare_name(y_name))}|y)"
    pattern = rf"(.*[\W_]|{y})?{_ERROR}([\W_].*|{y})?|(delta|[deδus])[ _]?{y}|\+/?-"
    pattern += rf"|(.*[\W_])?ci ?(\d\d)?|{y}[\W_](lo|hi|low|high|lower|upper|var|min|max)"
    if errors := [name for name in names if re.fullmatch(pattern, _bare_name(name))]:
        raise AskfitError(
            f"column {errors[0]!r} looks like a column of errors, and not an input. Give it to "
            "--sigma if it holds the standard errors of y, or to --x-sigma for those of x, or name "
            "the inputs with --x"
        )


def _numeric_columns(indices: list[int], table: Table, columns: dict[int, str]) -> list[int]:
    """Return those of the columns that hold mostly numbers, and note that they are the inputs.

    Dates and clock times do not count as numbers here, and a row index is left out.
    """
    inputs = []
    for index in indices:
        cells = [clean_cell(row.cell(index)) for row in sample_of(table.rows)]
        kinds = kinds_of(cells).replace("-", "")
        numbers = count_values(kinds) - sum(bool(TIME.fullmatch(cell)) for cell in cells)
        is_index = _INDEX.fullmatch(name_key(columns[index])) and _is_index(table, index)
        if not cells or (2 * numbers > len(kinds) and not is_index):
            inputs.append(index)
    if not inputs:
        raise AskfitError(f"no other column holds numbers. Choose with --x: {_listing(columns)}")
    titles = {index: name or f"column {n}" for n, (index, name) in enumerate(columns.items(), 1)}
    table.notes.append(f"The inputs are {', '.join(titles[index] for index in inputs)}.")
    if left_out := [titles[index] for index in indices if index not in inputs]:
        table.notes[-1] += f" Left out as an index, or as not numbers: {', '.join(left_out)}."
        table.notes[-1] += " To fit groups, give their column to --by."
    return inputs


def _is_index(table: Table, column: int) -> bool:
    """Return whether the column has a different word or whole number on each row."""
    cells = {row.cell(column).strip() for row in table.rows}
    return len(cells) == len(table.rows) and all(c.isdigit() or kinds_of([c]) != "n" for c in cells)


def _listing(columns: dict[int, str]) -> str:
    """List the names with their numbers for a message, as in "'t' (1), unnamed (2)"."""
    names = [quote(name) if name else "unnamed" for name in columns.values()][:MAX_LISTED_COLUMNS]
    listing = ", ".join(f"{name} ({number})" for number, name in enumerate(names, start=1))
    return f"{listing}, ..." if len(columns) > len(names) else listing


def read_labels(table: Table, column: int) -> list[str]:
    """Return each row's group, or "" if it has none.

    Labels that have the same `label_key` are refused, unless `--labels` says whether to merge them.
    A merged group takes its most common spelling.
    """
    cells, mode = table.column(column), table.options.labels
    most_common, groups = dict[str, str](), {}
    for cell, _ in Counter(cells).most_common():
        label = clean_label(cell)
        group = label if mode == "exact" else most_common.setdefault(label_key(label), label)
        if group != label and not mode:
            raise AskfitError(
                f"the labels {quote(group)} and {quote(label)} (line "
                f"{table.rows[cells.index(cell)].line}) may be one group or two. Keep them apart "
                "with --labels exact, or merge them with --labels ignore-case"
            )
        if group != label:
            table.notes.append(f"Took {quote(label)} for the group {group}.")
        # Programs write the group 7 as 7.0.
        groups[cell] = group if mode == "exact" else re.sub(r"^(-?\d+)\.0$", r"\1", group)
    return [groups[cell] for cell in cells]


def clean_label(cell: str) -> str:
    """Remove the differences that nobody can see: spacing, invisible marks, forms of accents."""
    text = " ".join(unicodedata.normalize("NFC", cell).split())
    return "" if text == "#N/A" else "".join(filter(str.isprintable, text))


def label_key(label: str) -> str:
    """Return a key that is equal for labels that differ in case, a final dot or trailing zeros."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return (text.rstrip("0") if re.fullmatch(r"-?\d+\.\d+", text) else text).removesuffix(".")
