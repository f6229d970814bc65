"""Turns dates and clock times into numbers, counted in a unit from an origin."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np

from askfit.dataset import Column
from askfit.errors import AskfitError
from askfit.io.cells import TIME, quote
from askfit.io.table import Table, sample_of

DAY = 86_400
UNITS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
MIN_SPAN = 4  # Times are counted in the largest unit of which they span this many.
STOPWATCH_START = 6 * 3600  # Times that start before 6:00 are taken to be elapsed times.
MAX_NIGHT = 2 * 3600  # After a longer pause, times that come round again may be replicates.
MAX_RESTARTS = 0.2  # If more of the times than this fraction go back, they are just in no order.
_CLOCK = re.compile(r"(?i)(\d+):([0-5]\d(?:[.,]\d+)?)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([AP])M)?")
_DATE = re.compile(r"(\w+)[-/. ](\w+)(?:[-/., ] ?(\d+))?(?:[T ]+(\d+:.*))?")


def holds_times(cells: Sequence[str]) -> bool:
    """Return whether the column holds more dates or clock times than other numbers."""
    sample = [cell for cell in sample_of(cells) if re.search(r"\d", cell)]
    return 2 * sum(bool(TIME.fullmatch(cell)) for cell in sample) > len(sample)


def read_times(table: Table, cells: Sequence[str], name: str) -> tuple[np.ndarray, Column]:
    """Count times from an origin that suits them. A cell that is not a time gives NaN."""
    asked, remark, is_daily = table.options.time_origin, "", False
    if np.isnan(typed := _clock_seconds(cells)).all():
        seconds, first = _date_seconds(cells, table.options.date_order)
        is_daily = not np.nan_to_num(seconds % DAY).any()
        origin = str(first).removesuffix(" 00:00:00" if is_daily else "")
    else:
        seconds = typed + DAY * (days := _days_passed(table, typed))
        low, high, last = np.nanmin(seconds), np.nanmax(seconds), cells[int(np.nanargmax(typed))]
        remark = " They run past midnight." if days.any() else " They were taken for one day."
        remark = remark if (np.diff(typed) < 0).any() else ""
        remark += f" {last} is in hours and minutes." if re.fullmatch(r"\d+:\d+", last) else ""
        is_late = low >= STOPWATCH_START and high < min(2 * low, DAY)
        is_late = is_late and not re.search(r"(?i)elapsed|duration|since", name)
        is_clock = asked == "earliest" if asked else days.any() or is_late or last[-1] in "Mm"
        seconds, origin = (seconds - low, as_clock(low)) if is_clock else (seconds, as_clock(0))
    fitting = (unit for unit in UNITS if is_daily or np.nanmax(seconds) >= MIN_SPAN * UNITS[unit])
    unit = next(fitting, "seconds")
    table.notes.append(f"Column {name!r} is counted in {unit} since {origin}.{remark}")
    return seconds / UNITS[unit], Column(name, unit, origin)


def read_times_as(table: Table, cells: Sequence[str], fitted: Column, last: float) -> np.ndarray:
    """Count times as they were counted in a fit's column, whose data ended at the value `last`."""
    size, zero = UNITS.get(fitted.unit, np.nan), _clock_seconds([fitted.origin])[0]
    if start := _date(fitted.origin, "ymd"):
        times, _ = _date_seconds(cells, table.options.date_order, start)
    else:
        times, end = _clock_seconds(cells) - zero, last * size
        # A time before the origin belongs to the next day if that is nearer to the fit's data.
        times += DAY * ((times < 0) & (times + DAY - end < -times))
        times += np.nan if 0 < zero < DAY < end else 0  # Each time of day came round twice.
    if np.isnan(times / size).all():
        wanted = f"{fitted.unit} since {fitted.origin}" if fitted.origin else "plain numbers"
        raise AskfitError(f"the times in {fitted.name!r} do not match the fit's. Write {wanted}")
    return times / size


def as_clock(seconds: float) -> str:
    """Write a duration as hours, minutes and seconds."""
    text = f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:09f}"
    return text.removesuffix(".000000")


def _days_passed(table: Table, seconds: np.ndarray) -> np.ndarray:
    """Count the midnights before each row of a group. Refuse if the rows may be replicates."""
    days, origin = np.zeros(len(seconds)), table.options.time_origin
    rows = sorted(np.flatnonzero(np.isfinite(seconds)), key=table.groups.__getitem__)
    is_first = np.array([True, *(table.groups[a] != table.groups[b] for a, b in pairwise(rows))])
    steps = np.diff(times := seconds[rows], prepend=0) * ~is_first
    if origin == "zero" or times.max() >= DAY or not (goes_back := steps < 0).any():
        return days
    if (gaps := np.diff(ordered := np.sort(times))).max() > DAY / 2:  # They cluster about midnight.
        days[rows] = times <= ordered[gaps.argmax()]
    elif (steps[goes_back] <= -DAY / 2).all():
        days[rows] = (count := goes_back.cumsum()) - np.maximum.accumulate(count * is_first)
    steps = np.diff(times := times + DAY * days[rows], prepend=0) * ~is_first
    is_sure = (steps >= 0).all() and (np.ptp(times) < DAY or steps[goes_back].max() <= MAX_NIGHT)
    restarts = times.min() >= STOPWATCH_START and goes_back.mean() <= MAX_RESTARTS
    if not origin and (not is_sure if days.any() else restarts):
        line, cells, _ = table.rows[days.argmax() if days.any() else rows[goes_back.argmax()]]
        raise AskfitError(
            f"line {line} ({quote(*cells)}) may lie past midnight. Add the dates, or --time-origin "
            "earliest for clock times, or --time-origin zero for elapsed times"
        )
    return days


def _date_seconds(
    cells: Sequence[str], order: str | None, start: datetime | None = None
) -> tuple[np.ndarray, datetime]:
    """Return the seconds since `start` or the earliest date, and that date. Refuse two readings."""
    example = next(filter(TIME.fullmatch, cells), "")
    is_clear = order or re.match(r"\d{4}|\d+\.", example)  # With points, the day comes first.
    orders = [order or "dmy"] if is_clear else ["dmy", "mdy", "ymd"]
    readings = [[_date(cell, own) for cell in cells] for own in orders]
    best = min(readings[:2], key=lambda dates: dates.count(None))
    for own, dates in zip(orders, readings, strict=True):
        if dates != best and dates.count(None) <= best.count(None):
            # A year of two digits fits at the front of most dates, so it must be far likelier.
            spans = [np.ptp([d.toordinal() for d in one if d] or [0]) for one in (dates, best)]
            if own != "ymd" or 10 * spans[0] < spans[1] or not any(best):
                raise AskfitError(
                    "the day, the month and the year cannot be told apart in dates such as "
                    f"{example!r}. Give their order with --date-order dmy, mdy or ymd"
                )
    start = start or min(filter(None, best), key=str, default=datetime.min)
    alike = (date if date and date.tzinfo == start.tzinfo else None for date in best)
    return np.array([(date - start).total_seconds() if date else np.nan for date in alike]), start


def _date(cell: str, order: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(cell.replace(" UTC", "Z"))
        return date.astimezone(UTC) if date.tzinfo else date
    with suppress(ValueError, OverflowError):
        *parts, clock = found.groups() if (found := _DATE.fullmatch(cell)) else ["", "", "", ""]
        if parts[0].isalpha() or len(parts[0]) == 4:
            order = "ymd" if parts[0].isdigit() else "mdy" if parts[2] else "myd"
        year, month, day = (parts[order.find(letter)] or "1" for letter in "ymd")
        form = f"%{'y' if len(year) == 2 else 'Y'} %{'m' if month.isdigit() else 'b'} %d"
        date = datetime.strptime(f"{year} {month[:3]} {day}", form)
        return date + timedelta(seconds=_clock_seconds([clock])[0] if clock else 0)
    return None


def _clock_seconds(cells: Sequence[str]) -> np.ndarray:
    clocks = [_CLOCK.fullmatch(cell.replace(",", ".")) for cell in cells]
    known, seconds = [clock for clock in clocks if clock], np.full(len(cells), np.nan)
    for place, clock in enumerate(clocks):
        # Beside 1:30:00, the time 1:30 could be in hours or in minutes.
        if clock and bool(clock[3]) == bool(known[0][3]):
            hours = int(clock[1]) % 12 + 12 * (clock[4] in "Pp") if clock[4] else float(clock[1])
            seconds[place] = 3600 * hours + 60 * float(clock[2]) + float(clock[3] or 0)
    # Only seconds have decimals, so 1:03.5 is in minutes and seconds.
    return seconds / 60 if any("." in clock[2] for clock in known) else seconds
