"""Decides which of a table's columns is x, which is y, and which hold errors and groups.

Reads the labels that put rows into groups.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from askfit.errors import AskfitError
from askfit.io.cells import TIME, count_values, kinds_of, loose, plain, quote
from askfit.io.table import Table, sample_of
from askfit.search.multivariate.searcher import MAX_COLUMNS

_INDEX = re.compile(r"(index|idx|id|row|rownames?|no|nr|num|number|obs|run|sample)\.?")
_ERROR = r"(err(or)?s?|sig(ma)?|\u03c3|sd|se|sem|st(d|andard)?.?(dev|err)\w*|std|uncert\w*|unc|±)"


def filled_columns(table: Table) -> dict[int, str]:
    """Return the name, which may be empty, at each place that holds anything."""
    width = max((len(row.cells) for row in table.rows), default=0)
    names = dict.fromkeys(range(width), "") | dict(enumerate(table.names))
    return {i: n for i, n in names.items() if n or any(r.cell(i).strip() for r in table.rows)}


def find_named(names: dict[int, str], name: str, what: str, option: str) -> int:
    """Find a column or a sheet by its exact name, by that in any case, or by its number from 1."""
    is_unnamed_pair = len(names) == 2 and not any(names.values())
    known = dict(zip(names, "xy", strict=True)) if is_unnamed_pair else names
    matches = (
        [i for i, own in known.items() if own and own == name]
        or [i for i, own in known.items() if own and loose(own) == loose(name)]
        or [i for number, i in enumerate(names, start=1) if str(number) == name.strip()]
    )
    if len(matches) != 1:
        fault = f"several {what}s are" if matches else f"no {what} is"
        raise AskfitError(f"{fault} named {name!r}. Give {option} one of {_listing(names)}")
    return matches[0]


def bare_name(name: str) -> str:
    """Return a column's name as it is compared, without a unit in brackets."""
    return loose(re.sub(r"(?<=\w)\s*[(\[].*", "", name))


def pick_columns(
    table: Table, columns: dict[int, str], inputs: Sequence[str], asked: dict[str, str]
) -> tuple[list[int], dict[str, int]]:
    """Return the places of the inputs, and those of "y" and of any "sigma" and "by" in `asked`."""
    if len(columns) < (len(inputs) or 1) + len({"y", *asked}):
        fault = "just one column, so there is no x" if len(columns) == 1 else "too few columns"
        raise AskfitError(f"the table has {fault}. Add one, or name the separator with --sep")
    x = [find_named(columns, name, "column", "--x") for name in inputs]
    roles = {role: find_named(columns, name, "column", f"--{role}") for role, name in asked.items()}
    if len(set(named := [*x, *roles.values()])) < len(named):
        raise AskfitError(f"the options must name different columns among {_listing(columns)}")
    others, needed = [i for i in columns if i not in named], (not x) + ("y" not in roles)
    # pandas and R write a first column that has no name, and only names the rows.
    is_unnamed = table.names and columns[first := min(columns)] in ("", "Unnamed: 0")
    if len(others) > needed and is_unnamed and first in others and _is_index(table, first):
        del others[0]
    called = {bare_name(columns[place]): place for place in others}
    if [re.split(r"[\W_]", name)[0] for name in called] == ["y", "x"] and needed == 2:
        called = dict(zip("yx", others, strict=True))  # They have names such as y_obs and x_set.
    if "y" not in roles:
        is_clear = len(others) == needed or ((x or "x" in called) and "z" not in called)
        if len(others) > needed and not (is_clear and "y" in called):
            is_named = any(re.match(r"\D", name) for name in [*columns.values()][1:])
            hint = ". Keep commas out of decimals, and write a grid or matrix as one row a point"
            raise AskfitError(
                f"there are {len(columns)} columns: {_listing(columns)}. Choose with --x and --y, "
                f"or with --y alone for all the others as inputs{'' if is_named else hint}"
            )
        roles["y"] = called.get("y", others[-1])
        others.remove(roles["y"])
        # A position that is called x often follows a time, and is then the output.
        if not x and called.get("x") == roles["y"] and not called.keys() & {"t", "time"}:
            raise AskfitError("the second column is called x. Say which is the input with --x")
    if not x and len(others) > 1:
        _refuse_error_column([columns[place] for place in others], columns[roles["y"]])
        x = _inputs_among(others, table, columns) if "y" in asked else [called["x"]]
    if len(x := x or others) > MAX_COLUMNS:
        raise AskfitError(f"there are {len(x)} inputs. Choose at most {MAX_COLUMNS} with --x")
    names = [columns[place] for place in x if columns[place]]
    if twice := [name for name in names if names.count(name) > 1]:
        raise AskfitError(f"several inputs are named {twice[0]!r}. Rename them, or choose with --x")
    return x, roles


def _refuse_error_column(names: list[str], y_name: str) -> None:
    y = f"({re.escape(bare_name(y_name))}|y)"
    pattern = rf"(.*[\W_]|{y})?{_ERROR}([\W_].*|{y})?|(delta|[deδus])[ _]?{y}|\+/?-"
    pattern += rf"|(.*[\W_])?ci ?(\d\d)?|{y}[\W_](lo|hi|low|high|lower|upper|var|min|max)"
    if errors := [name for name in names if re.fullmatch(pattern, bare_name(name))]:
        raise AskfitError(
            f"column {errors[0]!r} looks like a column of errors, and not an input. Give it to "
            "--sigma if it holds the standard errors of y, or name the inputs with --x"
        )


def _inputs_among(places: list[int], table: Table, columns: dict[int, str]) -> list[int]:
    """Return the columns of numbers, except for dates and an index, and note which they are."""
    inputs = []
    for place in places:
        cells = [plain(row.cell(place)) for row in sample_of(table.rows)]
        kinds = kinds_of(cells).replace("-", "")
        numbers = count_values(kinds) - sum(bool(TIME.fullmatch(cell)) for cell in cells)
        is_index = _INDEX.fullmatch(loose(columns[place])) and _is_index(table, place)
        if not cells or (2 * numbers > len(kinds) and not is_index):
            inputs.append(place)
    if not inputs:
        raise AskfitError(f"no other column holds numbers. Choose with --x: {_listing(columns)}")
    numbered = {place: name or f"column {n}" for n, (place, name) in enumerate(columns.items(), 1)}
    table.notes.append(f"The inputs are {', '.join(numbered[place] for place in inputs)}.")
    if left := [numbered[place] for place in places if place not in inputs]:
        table.notes[-1] += f" Left out as an index, or as not numbers: {', '.join(left)}."
    return inputs


def _is_index(table: Table, place: int) -> bool:
    """Return whether the column has another word or whole number on each row."""
    cells = {row.cell(place).strip() for row in table.rows}
    return len(cells) == len(table.rows) and all(c.isdigit() or kinds_of([c]) != "n" for c in cells)


def _listing(columns: dict[int, str]) -> str:
    names = [quote(name) if name else "unnamed" for name in list(columns.values())[:30]]
    listing = ", ".join(f"{name} ({number})" for number, name in enumerate(names, start=1))
    return listing + ", ..." * (len(columns) > len(names))


def clean_label(cell: str) -> str:
    """Remove the differences that nobody can see: spacing, invisible marks, forms of accents."""
    text = " ".join(unicodedata.normalize("NFC", cell).split())
    return "" if text == "#N/A" else "".join(filter(str.isprintable, text))


def label_key(label: str) -> str:
    """Return what labels share that differ in letter case, a closing point or trailing zeros."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return (text.rstrip("0") if re.fullmatch(r"-?\d+\.\d+", text) else text).removesuffix(".")


def read_labels(table: Table, place: int) -> list[str]:
    """Return each row's group, or "". Labels that look alike are refused without `--labels`."""
    cells, mode = table.column(place), table.options.labels
    usual, groups = dict[str, str](), {}
    for cell, _ in Counter(cells).most_common():
        label = clean_label(cell)
        group = label if mode == "exact" else usual.setdefault(label_key(label), label)
        if group != label and not mode:
            raise AskfitError(
                f"the labels {quote(group)} and {quote(label)} (line "
                f"{table.rows[cells.index(cell)].line}) may be one group or two. Keep them apart "
                "with --labels exact, or merge them with --labels ignore-case"
            )
        table.notes += [f"Took {quote(label)} for the group {group}."] if group != label else []
        # Programs write the group 7 as 7.0.
        groups[cell] = group if mode == "exact" else re.sub(r"^(-?\d+)\.0$", r"\1", group)
    return [groups[cell] for cell in cells]
