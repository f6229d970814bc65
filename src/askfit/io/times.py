"""Dates and clock times as numbers, with the unit and the origin that they are counted in."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from askfit.errors import AskfitError

DAY = 86_400
# The largest unit of which the times span at least a few.
UNITS, FEW = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}, 4
_DATES = ["%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y-%m", "%d.%m.%Y", "%d.%m.%y"]
_DATES += [s.join(order) for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"]) for s in "/-"]
_DATES += ["%d/%m/%y", "%m/%d/%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y"]
_DATES += ["%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d-%m-%y", "%m-%d-%y", "%b %Y", "%B %Y", "%b-%y"]
_YEAR_FIRST = ["%y/%m/%d", "%y-%m-%d"]  # these fit nearly any date, so they count only if likelier
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_CLOCK = re.compile(r"(?i)(\d+):([0-5]\d(?:\.\d+)?)(?::([0-5]\d(?:\.\d+)?))? ?(?:([AP])M)?")


class Elapsed(NamedTuple):
    """Times as numbers."""

    values: np.ndarray
    unit: str  # a key of UNITS
    origin: str  # the date or the clock time at which the value is 0, in ISO 8601
    remark: str = ""  # a sentence on any choice that had to be made


class Unreadable(AskfitError):
    """A cell that is not a time like the column's first. Its argument is the cell's place."""


def read_times(cells: Sequence[str]) -> Elapsed:
    """None of the cells is empty, and they are in the file's order."""
    if _CLOCK.fullmatch(cells[0].replace(",", ".")):
        return _clock_times([cell.replace(",", ".") for cell in cells])
    return _dates([cell.replace(" UTC", "Z") for cell in cells])


def recounted(values: np.ndarray, now: tuple[str, str], wanted: tuple[str, str]) -> np.ndarray:
    """Times that are counted in one (unit, origin), in another."""
    try:
        origins = read_times(both := sorted([wanted[1], now[1]]))  # or it might pass midnight
        apart = float(np.diff(origins.values)[0]) * UNITS[origins.unit]
        apart *= 1 if both[0] == wanted[1] else -1
        return (values * UNITS[now[0]] + apart) / UNITS[wanted[0]]
    except (AskfitError, KeyError):
        raise AskfitError(f"its times are not of the same kind as the fit's {wanted[1]}") from None


def _dates(cells: Sequence[str]) -> Elapsed:
    moments = _moments(cells)
    zoned = [moment.tzinfo is not None for moment in moments]
    if len(set(zoned)) > 1:
        raise Unreadable(zoned.index(not zoned[0]))
    first = min(moments).astimezone(UTC) if zoned[0] else min(moments)
    seconds = np.array([(moment - first).total_seconds() for moment in moments])
    whole_days = not (seconds % DAY).any()
    unit = "days" if whole_days else _unit_for(seconds.max())
    origin = first.isoformat(" ").removesuffix(" 00:00:00" * whole_days)
    return Elapsed(seconds / UNITS[unit], unit, origin)


def _moments(cells: Sequence[str]) -> list[datetime]:
    with suppress(ValueError):
        return list(map(datetime.fromisoformat, cells))
    readings, reached = [], 0
    for date in _DATES:
        moments = _in_format(cells, date)
        reached = max(reached, len(moments))
        if len(moments) == len(cells) and moments not in readings:
            readings.append(moments)
    if not readings:
        raise Unreadable(reached)
    for moments in (_in_format(cells, date) for date in _YEAR_FIRST):
        if len(moments) == len(cells) and 10 * _span(moments) < _span(readings[0]):
            readings.append(moments)
    if len(readings) > 1:
        raise AskfitError(
            f"the day, the month and the year cannot be told apart in dates such as {cells[-1]!r}. "
            "Write them as in 2024-03-31"
        )
    return readings[0]


def _span(moments: list[datetime]) -> timedelta:
    return max(moments) - min(moments)


def _in_format(cells: Sequence[str], date: str) -> list[datetime]:
    """As many of the cells as can be read. Spreadsheets leave out a time of midnight."""
    times, moments = list(_TIMES), []
    for cell in cells:
        for time in times:
            with suppress(ValueError):
                moments.append(datetime.strptime(cell, date + time))
                times.sort(key=time.__ne__)  # the next cell is most likely the same
                break
        else:
            break
    return moments


def _clock_times(cells: Sequence[str]) -> Elapsed:
    found = list(map(_CLOCK.fullmatch, cells))
    if None in found:
        raise Unreadable(found.index(None))
    clocks = [match.groups() for match in found if match]
    has_seconds = [third is not None for _, _, third, _ in clocks]
    if len(set(has_seconds)) > 1:  # 1:30 beside 1:30:00 could be hours or minutes
        raise Unreadable(has_seconds.index(not has_seconds[0]))
    parts = np.array([[float(part or 0) for part in clock[:3]] for clock in clocks])
    for row, (*_, half) in zip(parts, clocks, strict=True):
        row[0] = row[0] % 12 + 12 * (half in "Pp") if half else row[0]
    seconds, remarks = parts @ [3600, 60, 1], []
    if (parts[:, 1] % 1).any():  # only seconds have decimals
        seconds /= 60
    elif not has_seconds[0] and not clocks[0][3]:
        remarks.append(f"{cells[-1]} was taken for hours and minutes.")
    steps = np.diff(seconds, prepend=seconds[0])
    midnights = steps <= -DAY / 2
    if midnights.any() and (steps[~midnights] >= 0).all() and seconds.max() < DAY:
        seconds = seconds + DAY * midnights.cumsum()
        remarks.append("They run past midnight.")
    elif (steps < 0).any():
        back = cells[int((steps < 0).argmax())]
        remarks.append(
            f"They go back at {back}, and were all taken for one day. If not, add dates."
        )
    # A stopwatch starts at zero, and a wall clock anywhere.
    origin = seconds.min() if seconds.min() > np.ptp(seconds) else 0.0
    unit = _unit_for(seconds.max() - origin)
    start = str(timedelta(seconds=origin)).zfill(8)
    return Elapsed((seconds - origin) / UNITS[unit], unit, start, " ".join(remarks))


def _unit_for(span: float) -> str:
    return next((unit for unit, size in UNITS.items() if span >= FEW * size), "seconds")
