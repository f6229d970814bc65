"""This module converts a column's cells to floats, whether they hold numbers, dates or times.

For numbers, it removes a unit that the cells share, and works out whether the decimal mark is a
point or a comma. It also detects values such as -999, which may stand for a missing measurement.

Dates and clock times are counted in a unit from an origin. `read_times` chooses the two for data
that are to be fitted, and `read_times_like` reuses those of a saved fit.

The hard cases are ambiguous: 01/02/2024 may be in January or in February, 14:00 may be a time of
day or an elapsed time, and a clock that goes back may have passed midnight. Where the cells do not
decide, the user is asked for `--date-order` or `--time-origin`.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import mode

import numpy as np

from askfit.dataset import Column
from askfit.errors import AskfitError
from askfit.io.cells import (
    AMBIGUOUS_NUMBER,
    NUMBER,
    QUANTITY,
    TIME,
    TO_PYTHON,
    clean_cell,
    guess_number,
    quote,
)
from askfit.io.table import Table, sample_of

# Loggers write these for a missing value, and bench instruments 9.9e37 when out of range.
CODES = [999, 999.9, 999.99, 999.25, 9999, 9999.9, 9999.99, 99999, 999999, 9.9e37, 9.91e37]
CODES += [-code for code in [*CODES, 99, 99.9, 99.99, 32768]]
CODE_DISTANCE = 3  # A code is suspected beyond this many times the range of the other values.
MIN_OTHER_VALUES = 3  # That range needs this many distinct values.


HOUR, DAY = 3600, 86_400  # All durations in this module are in seconds.
UNITS = {"days": DAY, "hours": HOUR, "minutes": 60, "seconds": 1}
MIN_SPAN = 4  # Times are counted in the largest unit of which they span this many.
EARLIEST_CLOCK_TIME = 6 * HOUR  # Times that start before 6:00 are taken to be elapsed times.
MAX_MIDNIGHT_PAUSE = 2 * HOUR  # After a longer pause, times that recur may be replicates.
MAX_RESTARTS = 0.2  # If more of the times than this fraction go back, they are just in no order.
# The groups are the hours, the minutes, any seconds, and any A or P of AM or PM.
_CLOCK = re.compile(r"(?i)(\d+):([0-5]\d(?:[.,]\d+)?)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([AP])M)?")
# The groups are the two or three parts of a date, as they are written, and any clock time.
_DATE = re.compile(r"(\w+)[-/. ](\w+)(?:[-/., ] ?(\d+))?(?:[T ]+(\d+:.*))?")


def read_numbers(table: Table, cells: list[str], name: str) -> tuple[np.ndarray, str]:
    """Return a column's values as (rows,), and the unit that its cells share, or "".

    `cells` have been through `clean_cell`. A cell that is not a finite number gives NaN.
    """
    sample = filter(None, map(QUANTITY.fullmatch, sample_of(cells)))
    affixes = mode([(match["before"], match["after"] or "") for match in sample] or [("", "")])
    if unit := "".join(affixes):
        cells = [_without_unit(cell, affixes) for cell in cells]
    mark = table.options.decimal or _decimal_mark(table, cells, name)
    is_valid, to_python = NUMBER[mark].fullmatch, TO_PYTHON[mark]
    values = np.array([float(c.translate(to_python) if is_valid(c) else "nan") for c in cells])
    return np.where(np.isinf(values), np.nan, values), unit


def suspected_codes(table: Table, values: np.ndarray, trusted: Sequence[float] = ()) -> list[float]:
    """Return the `CODES` among `values` that lie far from the others, or alone have their sign.

    `trusted` holds further values that are known to be real. `--na none` turns this check off.
    """
    is_code = np.isin(values, CODES)
    others = np.union1d(values[~is_code & np.isfinite(values)], trusted)
    if "none" in table.options.na or len(others) < MIN_OTHER_VALUES:
        return []
    distance = np.abs(values - np.clip(values, others[0], others[-1]))
    is_far = distance > CODE_DISTANCE * np.ptp(others)
    has_lone_sign = ~np.isin(np.sign(values), np.sign(others))
    return np.unique(values[is_code & (is_far | has_lone_sign)]).tolist()


def _without_unit(cell: str, affixes: tuple[str, str]) -> str:
    """Return the number in a cell that has the column's usual (prefix, suffix), and otherwise "".

    Only a zero or a missing-value code may lack them.
    """
    if (match := QUANTITY.fullmatch(cell)) and (match["before"], match["after"] or "") == affixes:
        return match["number"]
    return cell if guess_number(cell) in (0, *CODES) else ""


def _decimal_mark(table: Table, cells: list[str], name: str) -> str:
    """Return the column's decimal mark, "." or ",".

    A number such as 1,234 can be read in two ways. The evidence is taken from its own column, then
    from the other columns, and last from the separator. If none of these decides, it is refused.
    """
    mark, ambiguous = _evident_mark(cells), next(filter(AMBIGUOUS_NUMBER.fullmatch, cells), "")
    written_mark, separator = "," if "," in ambiguous else ".", table.separator
    if not ambiguous or mark == written_mark:
        return mark or "."
    if not mark and separator:
        columns = zip(*(map(clean_cell, row.cells) for row in sample_of(table.rows)), strict=False)
        marks = set(map(_evident_mark, columns)) - {""}
        mark = marks.pop() if len(marks) == 1 else ""
    has_evidence = bool(mark)
    if not has_evidence:
        # Beside a bare 951, the number 1.902 may well be in the thousands.
        integers = [abs(int(cell)) for cell in cells if re.fullmatch(r"[-+]?\d{2,3}", cell)]
        is_mixed = separator != "," and max(integers, default=0) > 2 * abs(guess_number(ambiguous))
        usual_mark = "," if separator == ";" else "."
        mark = written_mark if written_mark == usual_mark and not is_mixed else ""
    where = f"{table.rows[cells.index(ambiguous)].line} has {ambiguous!r} in column {name!r}"
    if not mark or not separator:
        raise AskfitError(
            f"line {where}, which may hold a decimal mark or a thousands separator. Name the "
            "decimal mark with --decimal point or --decimal comma"
        )
    # Tell the user if it was read as thousands, or if only the semicolons speak for the comma.
    if mark != written_mark or (mark == "," and not has_evidence):
        value = ambiguous.translate(TO_PYTHON[mark])
        table.notes.append(f"Line {where}, which was read as {value}.")
    return mark


def _evident_mark(cells: Iterable[str]) -> str:
    """Return the decimal mark of the first number that can be read in only one way, or ""."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    marks = ("".join(mark for mark in NUMBER if NUMBER[mark].fullmatch(cell)) for cell in marked)
    return next((mark for mark in marks if len(mark) == 1), "")


def holds_times(cells: Sequence[str]) -> bool:
    """Return whether the column holds more dates or clock times than other numbers."""
    sample = [cell for cell in sample_of(cells) if re.search(r"\d", cell)]
    return 2 * sum(bool(TIME.fullmatch(cell)) for cell in sample) > len(sample)


def read_times(table: Table, cells: Sequence[str], name: str) -> tuple[np.ndarray, Column]:
    """Return a column's times as (rows,), and a `Column` with the unit and origin chosen for them.

    A cell that is not a time gives NaN. A note tells the user what was chosen.
    """
    written, remark, is_daily = _clock_seconds(cells), "", False
    if np.isnan(written).all():
        seconds, first = _date_seconds(cells, table.options.date_order)
        is_daily = not np.nan_to_num(seconds % DAY).any()
        origin = str(first).removesuffix(" 00:00:00" if is_daily else "")
    else:
        seconds, origin, remark = _count_clock_times(table, cells, written, name)
    suitable = (unit for unit in UNITS if is_daily or np.nanmax(seconds) >= MIN_SPAN * UNITS[unit])
    unit = next(suitable, "seconds")
    table.notes.append(f"Column {name!r} is counted in {unit} since {origin}.{remark}")
    return seconds / UNITS[unit], Column(name, unit, origin)


def read_times_like(table: Table, cells: Sequence[str], fitted: Column, last: float) -> np.ndarray:
    """Return times as (rows,), in the unit and from the origin of the `fitted` column.

    `last` is the largest value that the column had in the fit.
    """
    unit, origin = UNITS.get(fitted.unit, np.nan), _clock_seconds([fitted.origin])[0]
    if start := _parse_date(fitted.origin, "ymd"):
        times, _ = _date_seconds(cells, table.options.date_order, start)
    else:
        times, end = _clock_seconds(cells) - origin, last * unit
        # A time before the origin belongs to the next day if that is nearer to the fit's data.
        times[(times < 0) & (times + DAY - end < -times)] += DAY
        if 0 < origin < DAY < end:  # The fit ran for over a day, so a time of day is ambiguous.
            times[:] = np.nan
    if np.isnan(times / unit).all():
        expected = f"{fitted.unit} since {fitted.origin}" if fitted.origin else "plain numbers"
        raise AskfitError(f"the times in {fitted.name!r} do not match the fit's. Write {expected}")
    return times / unit


def format_clock(seconds: float) -> str:
    """Write a duration as HH:MM:SS, with microseconds if it has any."""
    text = f"{seconds // HOUR:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:09f}"
    return text.removesuffix(".000000")


def _count_clock_times(
    table: Table, cells: Sequence[str], written: np.ndarray, name: str
) -> tuple[np.ndarray, str, str]:
    """Return the seconds as (rows,), their origin, and sentences on any assumption that was made.

    `written` holds the `_clock_seconds` of the cells. Times of day count from the earliest, and
    elapsed times from zero.
    """
    days = _count_midnights(table, written)
    seconds = written + DAY * days
    low, high, largest = np.nanmin(seconds), np.nanmax(seconds), cells[int(np.nanargmax(written))]
    remark = ""
    if (np.diff(written) < 0).any():
        remark = " They run past midnight." if days.any() else " They were taken for one day."
    if re.fullmatch(r"\d+:\d+", largest):
        remark += f" {largest} is in hours and minutes."
    if table.options.time_origin:
        is_time_of_day = table.options.time_origin == "earliest"
    else:
        starts_late = low >= EARLIEST_CLOCK_TIME and high < min(2 * low, DAY)
        is_elapsed, has_am_pm = re.search(r"(?i)elapsed|duration|since", name), largest[-1] in "Mm"
        is_time_of_day = bool(days.any() or has_am_pm or (starts_late and not is_elapsed))
    origin = low if is_time_of_day else 0
    return seconds - origin, format_clock(origin), remark


def _count_midnights(table: Table, seconds: np.ndarray) -> np.ndarray:
    """Return how many midnights have passed before each row, within its group, as (rows,).

    Without `--time-origin`, times that may just as well be replicates are refused.
    """
    days, origin = np.zeros(len(seconds)), table.options.time_origin
    rows = sorted(np.flatnonzero(np.isfinite(seconds)), key=table.groups.__getitem__)
    is_first = np.array([True, *(table.groups[a] != table.groups[b] for a, b in pairwise(rows))])
    times = seconds[rows]
    steps = np.where(is_first, 0, np.diff(times, prepend=0))
    goes_back = steps < 0
    if origin == "zero" or times.max() >= DAY or not goes_back.any():
        return days
    ordered = np.sort(times)
    if (gaps := np.diff(ordered)).max() > DAY / 2:  # The times cluster about one midnight.
        days[rows] = times <= ordered[gaps.argmax()]
    elif (steps[goes_back] <= -DAY / 2).all():  # Each step back is a midnight.
        count = goes_back.cumsum()
        days[rows] = count - np.maximum.accumulate(count * is_first)  # Each group starts at 0.
    times = times + DAY * days[rows]
    steps = np.where(is_first, 0, np.diff(times, prepend=0))
    if days.any():
        has_no_pause = np.ptp(times) < DAY or steps[goes_back].max() <= MAX_MIDNIGHT_PAUSE
        is_ambiguous = not ((steps >= 0).all() and has_no_pause)
    else:  # A clock that starts again now and then may be on another day.
        is_ambiguous = times.min() >= EARLIEST_CLOCK_TIME and goes_back.mean() <= MAX_RESTARTS
    if is_ambiguous and not origin:
        row = table.rows[days.argmax() if days.any() else rows[goes_back.argmax()]]
        raise AskfitError(
            f"line {row.line} ({quote(*row.cells)}) may lie past midnight. Add the dates, or "
            "--time-origin earliest for clock times, or --time-origin zero for elapsed times"
        )
    return days


def _date_seconds(
    cells: Sequence[str], order: str | None, start: datetime | None = None
) -> tuple[np.ndarray, datetime]:
    """Return the seconds since `start`, or since the earliest date, as (rows,), and that date.

    `order` is "dmy", "mdy" or "ymd". With None, the order that reads most cells is taken, and the
    dates are refused if another order reads as many and gives other dates.
    """
    example = next(filter(TIME.fullmatch, cells), "")
    # A year of four digits is recognised at the front. With points, the day comes first.
    is_clear = order or re.match(r"\d{4}|\d+\.", example)
    orders = [order or "dmy"] if is_clear else ["dmy", "mdy", "ymd"]
    parsed = [[_parse_date(cell, candidate) for cell in cells] for candidate in orders]
    best = min(parsed[:2], key=lambda dates: dates.count(None))
    for candidate, dates in zip(orders, parsed, strict=True):
        if dates != best and dates.count(None) <= best.count(None):
            # A year of two digits fits at the front of most dates. So that order counts only if
            # its dates lie much closer together.
            spans = [np.ptp([d.toordinal() for d in each if d] or [0]) for each in (dates, best)]
            if candidate != "ymd" or 10 * spans[0] < spans[1] or not any(best):
                raise AskfitError(
                    "the day, the month and the year cannot be told apart in dates such as "
                    f"{example!r}. Give their order with --date-order dmy, mdy or ymd"
                )
    start = start or min(filter(None, best), key=str, default=datetime.min)
    # A date with a time zone cannot be compared with one that has none.
    usable = (date if date and date.tzinfo == start.tzinfo else None for date in best)
    return np.array([(date - start).total_seconds() if date else np.nan for date in usable]), start


def _parse_date(cell: str, order: str) -> datetime | None:
    """Parse a date and any time after it, or return None. A time zone is converted to UTC.

    `order` is overruled if the cell starts with a month's name or with a year of four digits.
    """
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(cell.replace(" UTC", "Z"))
        return date.astimezone(UTC) if date.tzinfo else date
    if not (match := _DATE.fullmatch(cell)):
        return None
    *parts, clock = match.groups()
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "ymd"
    elif len(parts[0]) == 4 or parts[0].isalpha():
        order = "mdy" if parts[2] else "myd"  # "Mar 2024" has no day, and means the first.
    year, month, day = (parts[order.find(letter)] or "1" for letter in "ymd")
    pattern = f"%{'y' if len(year) == 2 else 'Y'} %{'m' if month.isdigit() else 'b'} %d"
    with suppress(ValueError, OverflowError):
        date = datetime.strptime(f"{year} {month[:3]} {day}", pattern)
        return date + timedelta(seconds=_clock_seconds([clock])[0] if clock else 0)
    return None


def _clock_seconds(cells: Sequence[str]) -> np.ndarray:
    """Convert times such as 14:05 or 2:05:30 PM to seconds, as (rows,). Other cells give NaN."""
    matches = [_CLOCK.fullmatch(cell.replace(",", ".")) for cell in cells]
    clocks = {index: match.groups("") for index, match in enumerate(matches) if match}
    result, has_seconds = np.full(len(cells), np.nan), None
    for index, (hours, minutes, seconds, am_pm) in clocks.items():
        # Beside 1:30:00, the time 1:30 could be in hours or in minutes. So a time is read only if
        # it has as many parts as the first.
        has_seconds = bool(seconds) if has_seconds is None else has_seconds
        if bool(seconds) == has_seconds:
            hour = int(hours) % 12 + (12 if am_pm in "Pp" else 0) if am_pm else float(hours)
            result[index] = HOUR * hour + 60 * float(minutes) + float(seconds or 0)
    # Only seconds have decimals, so 1:03.5 is in minutes and seconds.
    return result / 60 if any("." in minutes for _, minutes, _, _ in clocks.values()) else result
