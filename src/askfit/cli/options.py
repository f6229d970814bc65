"""The commands' options, as `--help` shows them.

Options that take several values, which the usual parser has no notion of.

Turns the options that say how to read a file into the reader's own.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperGroup

from askfit.cli.terminal import writing_output
from askfit.errors import AskfitError
from askfit.io.table import ReadOptions
from askfit.text import input_aliases

Strategy = StrEnum("Strategy", ["committee", "quosr"])
Errors = StrEnum("Errors", ["equal", "relative", "combined", "poisson"])
Log = StrEnum("Log", ["x", "y", "xy", "none"])
Kind = StrEnum("Kind", ["confidence", "prediction"])
Labels = StrEnum("Labels", ["exact", "ignore-case"])
Order = StrEnum("Order", ["dmy", "mdy", "ymd"])
Origin = StrEnum("Origin", ["zero", "earliest"])
Texts = list[str] | None

File = Annotated[
    Path, Argument(metavar="FILE", help="CSV, TSV, spaced text or xlsx; - is standard input.")
]
XColumns = Annotated[
    Texts, Option("--x", metavar="COL", help="An input's column. Repeat it for several.")
]
YColumn = Annotated[
    str | None,
    Option("--y", metavar="COL", help="The output's column. Alone, it makes the others inputs."),
]
Sigma = Annotated[str | None, Option(metavar="COL", help="The column of y's standard errors.")]
Plot = Annotated[Path | None, Option(metavar="OUT", help="Draw a .png, .pdf or .svg file.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="Another checkpoint of the network.")]
ErrorKind = Annotated[
    Errors | None,
    Option(case_sensitive=False, help="State how y's errors vary, and that they are independent."),
]
AbsoluteSigma = Annotated[
    bool, Option("--absolute-sigma", help="Trust the sigmas, whatever the scatter.")
]
Robust = Annotated[bool, Option("--robust", help="Exclude outliers, up to 30% of them.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not UTF-8, such as cp1252.")]
SheetName = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="The columns' separator: a character, tab or space.")
]
DecimalMark = Annotated[str | None, Option(metavar="point|comma", help="The decimal mark.")]
MissingValues = Annotated[
    Texts,
    Option(metavar="TEXT", help="A cell that means missing, such as -999; none keeps codes."),
]
SkipRows = Annotated[
    str | None, Option(metavar="N", help="Skip the first N lines, or ranges as in 12-14,40-.")
]
FillDown = Annotated[
    bool, Option("--fill-down", help="An empty input or label repeats the one above it.")
]
LabelMatching = Annotated[
    Labels | None, Option(case_sensitive=False, help="Whether labels such as AA and aa differ.")
]
DateOrder = Annotated[
    Order | None, Option(case_sensitive=False, help="The order of day, month and year in dates.")
]
TimeOrigin = Annotated[
    Origin | None, Option(case_sensitive=False, help="The clock time that counts as 0.")
]
Seed = Annotated[int, Option(metavar="N", help="Another seed makes another search.")]
Formulas = Annotated[
    Texts, Option(metavar="TEXT", help='Your own, such as "a*(1-exp(-k*x))". Repeat it to compare.')
]
Laws = Annotated[Texts, Option(metavar="NAME", help="A named formula; see `askfit laws`.")]
Starts = Annotated[Texts, Option(metavar="NAME=VALUE ...", help="Starting values of constants.")]
Fixes = Annotated[Texts, Option(metavar="NAME=VALUE ...", help="Constants that are not fitted.")]
Bounds = Annotated[Texts, Option(metavar="NAME=LOW:HIGH ...", help="Such as K=0: n=0.5:4.")]
Derive = Annotated[Texts, Option(metavar="NAME=FORMULA", help='Such as "half_life=log(2)/k".')]

Effort = Annotated[float, Option(metavar="TIMES", help="Search longer, or less.")]
Search = Annotated[bool, Option("--search", help="Rank the search's formula among your own.")]
Without = Annotated[Texts, Option(metavar="NAMES", help="Ban functions, such as sin,cos.")]
By = Annotated[str | None, Option(metavar="COL", help="Fit each group that this column names.")]
Shared = Annotated[Texts, Option(metavar="NAME ...", help="Constants that all groups share.")]
LogAxes = Annotated[Log | None, Option(case_sensitive=False, help="The plot's log axes.")]

Ranges = Annotated[
    Texts, Option("--range", metavar="LOW HIGH", help="The x you can measure. One for each input.")
]
Allowed = Annotated[
    Texts, Option(metavar="[COL=]X ...", help="The only settings that an input has.")
]
Count = Annotated[int, Option("-n", metavar="N", help="How many points.")]
StrategyName = Annotated[
    Strategy,
    Option(case_sensitive=False, help="Where formulas disagree, or where a learned policy asks."),
]

SavedFit = Annotated[Path, Argument(metavar="FIT.json", help="What `askfit fit --json` printed.")]
At = Annotated[
    Texts, Option(metavar="X ...", help="Points. With several inputs, as in 300,2 310,4.")
]
PointsFile = Annotated[Path | None, Option("--file", metavar="FILE", help="A table of points.")]
Inverse = Annotated[Texts, Option(metavar="Y ...", help="Read x off the curve at these y.")]
BandKind = Annotated[
    Kind, Option(case_sensitive=False, help="Of the curve, or of a new measurement.")
]
Level = Annotated[float, Option(metavar="SHARE", help="The chance that an interval holds.")]
GroupColumn = Annotated[
    str | None, Option(metavar="COL", help="The groups' column in --file, if it is not the fit's.")
]
GroupName = Annotated[str | None, Option(metavar="NAME", help="Of a fit that has groups.")]


_NUMBER = r"[-+\N{MINUS SIGN}]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?(?i:inf|nan)"
_NUMBERS, _PAIR = rf"({_NUMBER})([,; ] *({_NUMBER}))*[,;]?", r"[^-].*=.*|[^-=]=.*"
_NAMES = r"\w+([, ]+\w+)*,?"
# What each such option takes, after its first value.
FURTHER_VALUES = dict.fromkeys(["--start", "--fix", "--bounds", "--derive"], _PAIR)
FURTHER_VALUES |= dict.fromkeys(["--at", "--allowed"], f"{_NUMBERS}|{_PAIR}")
FURTHER_VALUES |= dict.fromkeys(["--range", "--inverse"], _NUMBERS)
FURTHER_VALUES |= dict.fromkeys(["--shared", "--without"], _NAMES)
JOINER = "\0"  # between one option's values; no argument can hold it


class Group(TyperGroup):
    """Reports a failure to write the help, which is printed while the arguments are parsed."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with writing_output():
            return super().parse_args(ctx, args)


class PlainCommand(TyperCommand):
    """Does the same for a subcommand."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with writing_output():
            return super().parse_args(ctx, args)


class Command(PlainCommand):
    """Joins an option's further values to its first, and refuses an option that is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = _joined(args)
        *_, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[0]} is given {count} times, and takes one value.")
        return super().parse_args(ctx, args)


def _joined(args: Sequence[str]) -> list[str]:
    joined: list[str] = []
    pattern, wants_first = None, False
    for arg in args:
        if pattern and not wants_first and re.fullmatch(pattern, arg) and not _is_file(arg):
            joined[-1] += JOINER + arg
            continue
        if not wants_first:
            pattern = FURTHER_VALUES.get(arg.partition("=")[0])
        wants_first = not wants_first and arg in FURTHER_VALUES
        joined.append(arg)
    return joined


def _is_file(arg: str) -> bool:
    return len(arg) < 250 and not re.fullmatch(_NUMBERS, arg) and Path(arg).is_file()


def each_value(given: Sequence[str] | None) -> list[str]:
    """Of every time that the option was given."""
    return [value for text in given or () for value in text.split(JOINER)]


def read_names(given: Sequence[str] | None) -> list[str]:
    """Separated by commas or spaces."""
    return re.findall(r"[^\s,;]+", " ".join(each_value(given)))


def read_numbers(option: str, text: str, expects_commas: bool = False) -> list[float]:
    """Separated by commas or spaces. One that may be 1,5 for 1.5 or 1,000 for 1000 is refused."""
    for word in re.split(rf"[\s;{JOINER}]+", text):
        is_pair = re.fullmatch(r"[-+]?\d+,\d+", word) and not expects_commas
        if is_pair or re.search(r"\d,0\d", word):
            raise AskfitError(
                f"In {option}, {word} could be one number or several. Write decimal points and no "
                "thousands separators, and put spaces between numbers."
            )
    words = re.findall(rf"[^\s,;{JOINER}]+", text.replace("\N{MINUS SIGN}", "-"))
    if not words or not all(re.fullmatch(_NUMBER, word) for word in words):
        raise AskfitError(f"{option} takes numbers, not {text.replace(JOINER, ' ')!r}.")
    return list(map(float, words))


def find_input(option: str, name: str, names: Sequence[str]) -> int:
    """The place of the input that goes by this name in a formula, in any case."""
    for fold in (str, str.casefold):
        known = {fold(alias): place for alias, place in input_aliases(names).items()}
        if fold(name.strip()) in known:
            return known[fold(name.strip())]
    raise AskfitError(f"{option} names {name!r}, but the inputs are {', '.join(names)}.")


def read_values(option: str, given: Sequence[str] | None) -> dict[str, float]:
    """NAME=VALUE ..."""
    try:
        return {name: _as_float(value) for name, value in _pairs(option, given)}
    except ValueError as error:
        raise AskfitError(f"{option} takes NAME=VALUE, as in a=1.5, not {error}.") from None


def read_bounds(given: Sequence[str] | None) -> dict[str, tuple[float | None, float | None]]:
    """NAME=LOW:HIGH ..., where either end may be left out."""
    bounds = {}
    try:
        for name, text in _pairs("--bounds", given):
            if text.count(":") != 1:
                raise ValueError(repr(f"{name}={text}"))
            low, high = (_as_float(end) if end.strip() else None for end in text.split(":"))
            bounds[name] = low, high
    except ValueError as error:
        hint = "as in K=0: or n=0.5:4"
        raise AskfitError(f"--bounds takes NAME=LOW:HIGH, {hint}, not {error}.") from None
    return bounds


def _as_float(text: str) -> float:
    if not re.fullmatch(_NUMBER, text.strip()):
        raise ValueError(repr(text))
    return float(text.replace("\N{MINUS SIGN}", "-"))


def _pairs(option: str, given: Sequence[str] | None) -> Iterator[tuple[str, str]]:
    seen, text = set(), " ".join(each_value(given)).strip(" ,;")
    # One text may hold several, as in "a=1, b=2".
    for item in re.split(r"[\s,;]+(?=[^\W\d]\w*\s*=)", text) if given else []:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise ValueError(repr(item))
        if name in seen:
            raise AskfitError(f"{option} gives {name} twice.")
        seen.add(name)
        yield name, value


SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def read_options(arguments: Mapping[str, Any]) -> ReadOptions:
    """Check and convert a command's arguments that have the names of the reader's options."""
    typed = ReadOptions(**{key: arguments[key] for key in ReadOptions._fields if key in arguments})
    sep, decimal = typed.sep and SEPARATORS.get(typed.sep.lower(), typed.sep), typed.decimal
    if sep is not None and (len(sep) != 1 or sep in '"\r\n'):
        raise AskfitError(f"--sep takes one character, tab or space, not {sep!r}.")
    if decimal is not None and decimal.lower() not in DECIMAL_MARKS:
        raise AskfitError(f"--decimal takes point or comma, not {decimal!r}.")
    try:
        b"\0\0\0\0".decode(typed.encoding or "utf-8", "ignore")
    except (LookupError, ValueError):
        raise AskfitError(f"There is no encoding {typed.encoding!r}. Try cp1252.") from None
    return typed._replace(
        sep=sep,
        decimal=decimal and DECIMAL_MARKS[decimal.lower()],
        na=tuple(typed.na or ()),
        skip_rows=_read_line_ranges(arguments["skip_rows"]),
    )


def _read_line_ranges(text: str | None) -> tuple[range, ...]:
    """A plain number stands for that many lines at the top, and 12-14 or 40- for those lines."""
    ranges = []
    for place, part in enumerate([] if text is None else text.split(",")):
        found = re.fullmatch(r"([0-9]{1,9})(-([0-9]{0,9}))?", part.strip())
        if not found or (place and not found[2]) or int(found[3] or sys.maxsize) < int(found[1]):
            raise AskfitError(
                "--skip-rows takes the number of lines to skip at the top, or ranges of lines as "
                f"in 7-7,12-14,40-, not {text!r}."
            )
        first, last = (found[1], found[3] or sys.maxsize) if found[2] else (1, found[1])
        ranges.append(range(int(first), int(last) + 1))
    return tuple(ranges)
