"""Turns dates and clock times into numbers, counted in a unit from an origin."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

from askfit.engine.dataset import Column
from askfit.errors import AskfitError
from askfit.io.cells import TIME
from askfit.io.table import Table, sample_of

DAY = 86_400
UNITS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
MIN_SPAN = 4  # Times are counted in the largest unit of which they span this many.
STOPWATCH_START = 6 * 3600  # Times that start before 6:00 are taken to be elapsed times.
_CLOCK = re.compile(r"(?i)(\d+):([0-5]\d(?:[.,]\d+)?)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([AP])M)?")
_DATE = re.compile(r"(\w+)[-/. ](\w+)(?:[-/., ] ?(\d+))?(?:[T ]+(\d+:.*))?")


def holds_times(cells: Sequence[str]) -> bool:
    """Return whether the column holds more dates or clock times than other numbers."""
    sample = [cell for cell in sample_of(cells) if re.search(r"\d", cell)]
    return 2 * sum(bool(TIME.fullmatch(cell)) for cell in sample) > len(sample)


def read_times(table: Table, cells: Sequence[str], name: str) -> tuple[np.ndarray, Column]:
    """Count times from an origin that suits them. A cell that is not a time gives NaN."""
    if np.isnan(read := _clock_seconds(cells)).all():
        dates, remark = _dates(cells, table.options.date_order), ""
        seconds = _since(first := min(filter(None, dates), default=datetime.min), dates)
        is_daily = not np.nan_to_num(seconds % DAY).any()
        origin = str(first).removesuffix(" 00:00:00" if is_daily else "")
    else:
        seconds, last, is_daily = _past_midnight(read), cells[int(np.nanargmax(read))], False
        low, high = np.nanmin(seconds), np.nanmax(seconds)
        remark = f" {last} is in hours and minutes." if re.fullmatch(r"\d+:\d+", last) else ""
        if is_wall_clock := high > np.nanmax(read):
            remark += " They run past midnight."
        elif (np.diff(seconds) < 0).any():
            remark += " They are not in order, and were all taken for one day. If not, add dates."
        is_wall_clock |= (low >= STOPWATCH_START and high < min(2 * low, DAY)) or last[-1] in "Mm"
        is_earliest = table.options.time_origin == "earliest"
        low = low if is_earliest or (is_wall_clock and not table.options.time_origin) else 0.0
        origin = f"{low // 3600:02.0f}:{low // 60 % 60:02.0f}:{low % 60:09f}".replace(".000000", "")
        seconds = seconds - low
    fitting = (unit for unit in UNITS if is_daily or np.nanmax(seconds) >= MIN_SPAN * UNITS[unit])
    unit = next(fitting, "seconds")
    table.notes.append(f"Column {name!r} is counted in {unit} since {origin}.{remark}")
    return seconds / UNITS[unit], Column(name, unit, origin)


def read_times_as(table: Table, cells: Sequence[str], fitted: Column, last: float) -> np.ndarray:
    """Count times as they were counted in a fit's column, whose data ended at the value `last`."""
    size, zero = UNITS.get(fitted.unit, np.nan), _clock_seconds([fitted.origin])[0]
    start, order = _date(fitted.origin, "ymd"), table.options.date_order
    times = _since(start, _dates(cells, order)) if start else _clock_seconds(cells)
    if np.isnan(times / size).all() or (not start and np.isnan(zero)):
        raise AskfitError(f"column {fitted.name!r} holds times, and the fit's held another kind")
    if start:
        return times / size
    times = (_past_midnight(times) if last * size >= DAY else times) - zero
    # A time before the origin belongs to the next day if that brings it nearer to the fit's data.
    return np.where((times < 0) & (times + DAY - last * size < -times), times + DAY, times) / size


def _since(start: datetime, dates: list[datetime | None]) -> np.ndarray:
    alike = (date if date and date.tzinfo == start.tzinfo else None for date in dates)
    return np.array([(date - start).total_seconds() if date else np.nan for date in alike])


def _dates(cells: Sequence[str], order: str | None) -> list[datetime | None]:
    """Read dates in the order that fits the most cells, and refuse if two orders disagree."""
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
    zone = next((date.tzinfo for date in best if date), None)
    return [date if date and date.tzinfo == zone else None for date in best]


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


def _past_midnight(seconds: np.ndarray) -> np.ndarray:
    """Add a day at each midnight, if the times are otherwise in order."""
    known, later = np.isfinite(seconds), seconds.copy()
    steps = np.diff(seconds[known], prepend=seconds[known][0])
    if ((steps >= 0) | (steps <= -DAY / 2)).all() and seconds[known].max() < DAY:
        later[known] += DAY * (steps < 0).cumsum()
    return later
