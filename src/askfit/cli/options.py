"""This module declares the command-line options, and converts their text to values.

It has three parts. The type aliases declare each option with its help text, so that subcommands
can share them. The command classes extend Typer, which has no options with a variable number of
values, such as `--start T=2.5 tau=3`. The `parse_*` functions check and convert what was typed.

`askfit --help` imports this module, so it must not import NumPy.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperGroup

from askfit.cli.terminal import report_write_errors
from askfit.errors import AskfitError
from askfit.io.table import ReadOptions

_NUMBER = r"[-+\N{MINUS SIGN}]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?(?i:inf|nan)"
_NUMBERS = rf"({_NUMBER})([,; ] *({_NUMBER}))*[,;]?"
_ASSIGNMENT = r"[^-].*=.*"
# Each of these options goes on taking arguments for as long as they match its pattern.
VALUE_PATTERNS = {
    **dict.fromkeys(["--start", "--fix", "--bounds", "--derive"], _ASSIGNMENT),
    **dict.fromkeys(["--at", "--allowed"], f"{_NUMBERS}|{_ASSIGNMENT}"),
    **dict.fromkeys(["--range", "--inverse"], _NUMBERS),
    **dict.fromkeys(["--shared", "--without"], r"\w+([, ]+\w+)*,?"),
}
# These options have one value for each input, so `--range 0 10` is the single value "0 10".
PER_INPUT_OPTIONS = ("--range", "--allowed")
MAX_FILE_NAME = 250  # Looking up a longer name can raise an OSError.
# These map what may be typed after --sep and --decimal to the character that is meant.
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}

Strategy = StrEnum("Strategy", ["committee", "quosr"])
Errors = StrEnum("Errors", ["equal", "relative", "combined", "poisson", "lognormal"])
Shape = StrEnum("Shape", ["gaussian", "lorentzian", "pseudo-voigt"])
Ground = StrEnum("Ground", ["none", "constant", "linear", "quadratic", "cubic", "exponential"])
Log = StrEnum("Log", ["x", "y", "xy", "none"])
Kind = StrEnum("Kind", ["confidence", "prediction"])
Labels = StrEnum("Labels", ["exact", "ignore-case"])
Order = StrEnum("Order", ["dmy", "mdy", "ymd"])
Origin = StrEnum("Origin", ["zero", "earliest"])
Choice = partial(Option, case_sensitive=False)
Text = str | None
Texts = list[str] | None  # An option of this type may be repeated.

# These options say which file to read, and how.
File = Annotated[
    Path, Argument(metavar="FILE", help="A CSV, TSV, text or xlsx file; - is standard input.")
]
XColumns = Annotated[Texts, Option("--x", metavar="COL", help="An input column. May be repeated.")]
YColumn = Annotated[
    Text, Option("--y", metavar="COL", help="The output column. Without --x, the rest are inputs.")
]
Sigma = Annotated[Text, Option(metavar="COL", help="The column of y's standard errors.")]
XSigma = Annotated[
    Texts, Option(metavar="[INPUT=]COL", help="The column of x's standard errors, for each input.")
]
Trials = Annotated[Text, Option(metavar="COL", help="y counts successes out of this many trials.")]
Subject = Annotated[Text, Option(metavar="COL", help="Who was measured, for repeated measures.")]
Where = Annotated[
    Text, Option(metavar="CONDITION", help='Fit only some rows, such as "conc > 0 and run != 3".')
]
Encoding = Annotated[Text, Option(metavar="NAME", help="The text's encoding, such as cp1252.")]
SheetName = Annotated[Text, Option(metavar="NAME", help="The workbook's sheet, or its number.")]
Separator = Annotated[Text, Option(metavar="CHAR", help="A separator character, tab or space.")]
DecimalMark = Annotated[Text, Option(metavar="point|comma", help="The decimal mark.")]
MissingValues = Annotated[
    Texts, Option(metavar="TEXT", help="A missing-value code, such as -999; none keeps such codes.")
]
SkipRows = Annotated[
    Text, Option(metavar="N", help="Skip the first N lines, or ranges as in 12-14,40-.")
]
FillDown = Annotated[
    bool, Option("--fill-down", help="Fill an empty input or label from the cell above it.")
]
LabelMatching = Annotated[Labels | None, Choice(help="Whether labels such as AA and aa differ.")]
DateOrder = Annotated[Order | None, Choice(help="The order of day, month and year in dates.")]
TimeOrigin = Annotated[Origin | None, Choice(help="The clock time that counts as 0.")]

# These options say what to fit, and under which error model.
Formulas = Annotated[
    Texts, Option(metavar="TEXT", help='A formula, such as "a*exp(-k*x)". Repeat it to compare.')
]
Laws = Annotated[Texts, Option(metavar="NAME", help="A named formula; see `askfit laws`.")]
Starts = Annotated[Texts, Option(metavar="NAME=VALUE ...", help="Initial guesses of constants.")]
Fixes = Annotated[Texts, Option(metavar="NAME=VALUE ...", help="Constants that are not fitted.")]
Bounds = Annotated[
    Texts, Option(metavar="NAME=LOW:HIGH ...", help="Bounds on constants, such as K=0: n=0.5:4.")
]
Derive = Annotated[
    Texts, Option(metavar="NAME=FORMULA", help='A derived quantity, such as "half_life=log(2)/k".')
]
ErrorModel = Annotated[
    Errors | None, Choice(help="State how y's errors vary, and that they are independent.")
]
AbsoluteSigma = Annotated[
    bool, Option("--absolute-sigma", help="Do not scale the sigmas up to match the scatter.")
]
Robust = Annotated[bool, Option("--robust", help="Exclude outliers, up to 30% of the rows.")]
By = Annotated[Text, Option(metavar="COL", help="Fit each group that this column names.")]
Shared = Annotated[Texts, Option(metavar="NAME ...", help="Constants that all groups share.")]
PeakCount = Annotated[int | None, Option("--peaks", metavar="N", help="Fit N peaks to a spectrum.")]
PeakShape = Annotated[Shape | None, Choice(help="The peaks' shape. By default the data decide.")]
Baseline = Annotated[Ground | None, Choice(help="What they stand on. By default the data decide.")]

# These options control the search.
Effort = Annotated[float, Option(metavar="TIMES", help="Multiply the search's budget by this.")]
Jobs = Annotated[int, Option(metavar="N", help="Cores for a search in several inputs. -1 is all.")]
Search = Annotated[bool, Option("--search", help="Also search, and rank the result among yours.")]
Without = Annotated[Texts, Option(metavar="NAMES", help="Ban functions, such as sin,cos.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="Another checkpoint of the network.")]
Seed = Annotated[int, Option(metavar="N", help="The random seed.")]

# These options choose the output.
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Plot = Annotated[Path | None, Option(metavar="OUT", help="Draw a .png, .pdf or .svg file.")]
LogAxes = Annotated[Log | None, Choice(help="The plot's logarithmic axes.")]

# These options belong to `askfit suggest`.
Ranges = Annotated[
    Texts,
    Option("--range", metavar="LOW HIGH", help="The x you can measure, for each input in order."),
]
Allowed = Annotated[
    Texts, Option(metavar="[COL=]X ...", help="The only values that an input can be set to.")
]
Count = Annotated[int, Option("-n", metavar="N", help="The number of points to suggest.")]
StrategyName = Annotated[
    Strategy, Choice(help="Measure where candidate formulas disagree, or follow a learned policy.")
]

# These options belong to `askfit predict`.
SavedFit = Annotated[Path, Argument(metavar="FIT.json", help="The output of `askfit fit --json`.")]
At = Annotated[
    Texts, Option(metavar="X ...", help="Predict y at these x. For two inputs, write 300,2 310,4.")
]
PointsFile = Annotated[Path | None, Option("--file", metavar="FILE", help="A table of points.")]
Inverse = Annotated[
    Texts, Option(metavar="Y ...", help="Solve for x at these y. --at holds other inputs.")
]
Pool = Annotated[
    bool, Option("--pool", help="The values of --inverse are replicate readings of one sample.")
]
BandKind = Annotated[
    Kind | None, Choice(help="Give intervals for the curve (the default), or for a measurement.")
]
Level = Annotated[float, Option(metavar="FRACTION", help="The intervals' confidence level.")]
GroupColumn = Annotated[
    Text, Option(metavar="COL", help="The group column in --file, if it differs from the fit's.")
]
GroupName = Annotated[Text, Option(metavar="NAME", help="Use the curve of this group.")]


class Group(TyperGroup):
    """This top-level command reports a failure to print its help or its version."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, which is also when Typer prints the help."""
        with report_write_errors():
            return super().parse_args(ctx, args)


class Command(TyperCommand):
    """This subcommand reports a failure to print its help."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, which is also when Typer prints the help."""
        with report_write_errors():
            return super().parse_args(ctx, args)


class MultiValueCommand(Command):
    """In this subcommand, the options in `VALUE_PATTERNS` take any number of values."""

    def make_parser(self, ctx: Any) -> Any:
        """Return Typer's parser, with `_store_values` as the action of those options."""
        parser = super().make_parser(ctx)
        # The parser has no public way to look up its options.
        options: dict[str, Any] = parser._long_opt
        for flag in options.keys() & VALUE_PATTERNS:
            options[flag].process = partial(_store_values, flag, options[flag].process)
        return parser

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated option that takes one value. Typer would silently keep the last."""
        _, _, occurrences = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(occurrences).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[0]} is given {count} times, and takes one value.")
        return super().parse_args(ctx, args)


def _store_values(flag: str, store: Callable[[str, Any], None], value: str, state: Any) -> None:
    """Store an option's first value, and those that follow it as if the option were repeated.

    `store` is the parser's usual action, and `state.rargs` holds the arguments not yet parsed.
    """
    while state.rargs and _is_value_of(flag, state.rargs[0]):
        following = state.rargs.pop(0)
        if flag in PER_INPUT_OPTIONS and "=" not in following:
            value += f" {following}"
        else:
            store(value, state)
            value = following
    store(value, state)


def _is_value_of(flag: str, argument: str) -> bool:
    """Return whether the argument is another value of this option, and not the name of a file."""
    if not re.fullmatch(VALUE_PATTERNS[flag], argument):
        return False
    may_be_file = len(argument) < MAX_FILE_NAME and not re.fullmatch(_NUMBERS, argument)
    return not (may_be_file and Path(argument).is_file())


def parse_numbers(option: str, text: str, expects_commas: bool = False) -> list[float]:
    """Return the numbers in a text, split at commas, semicolons and spaces.

    A comma that may be a thousands separator, as in 1,000, is refused. So is one that may be a
    decimal mark, as in 1,5, unless `expects_commas` says that lists are usual for this option.
    """
    for word in re.split(r"[\s;]+", text):
        may_be_decimal = re.fullmatch(r"[-+]?\d+,\d+", word) and not expects_commas
        if may_be_decimal or re.search(r"\d,0\d", word):
            raise AskfitError(
                f"In {option}, {word} could be one number or several. Write decimal points and no "
                "thousands separators, and put spaces between numbers."
            )
    words = re.findall(r"[^\s,;]+", text.replace("\N{MINUS SIGN}", "-"))
    if not words or not all(re.fullmatch(_NUMBER, word) for word in words):
        raise AskfitError(f"{option} takes numbers, not {text!r}.")
    return list(map(float, words))


def parse_constants(option: str, values: Sequence[str] | None) -> dict[str, float]:
    """Return the value of each constant, from an option's values of the form NAME=VALUE."""
    try:
        return {name: _parse_float(text) for name, text in _split_assignments(option, values)}
    except ValueError as error:
        raise AskfitError(f"{option} takes NAME=VALUE, as in a=1.5, not {error}.") from None


def parse_bounds(values: Sequence[str] | None) -> dict[str, tuple[float | None, float | None]]:
    """Return each constant's (low, high) from NAME=LOW:HIGH. An end that is left out is None."""
    bounds = {}
    try:
        for name, text in _split_assignments("--bounds", values):
            if text.count(":") != 1:
                raise ValueError(repr(f"{name}={text}"))
            low, high = (_parse_float(end) if end.strip() else None for end in text.split(":"))
            bounds[name] = low, high
    except ValueError as error:
        hint = "as in K=0: or n=0.5:4"
        raise AskfitError(f"--bounds takes NAME=LOW:HIGH, {hint}, not {error}.") from None
    return bounds


def _parse_float(text: str) -> float:
    """Convert one number, or raise a ValueError whose message is the text in quotes."""
    if not re.fullmatch(_NUMBER, text.strip()):
        raise ValueError(repr(text))
    return float(text.replace("\N{MINUS SIGN}", "-"))


def _split_assignments(option: str, values: Sequence[str] | None) -> Iterator[tuple[str, str]]:
    """Yield the two sides of each NAME=TEXT. One value may hold several, as in "a=1, b=2"."""
    seen, text = set(), " ".join(values or ()).strip(" ,;")
    for assignment in re.split(r"[\s,;]+(?=[^\W\d]\w*\s*=)", text) if values else []:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(repr(assignment))
        if name in seen:
            raise AskfitError(f"{option} gives {name} twice.")
        seen.add(name)
        yield name, value


def parse_read_options(arguments: Mapping[str, Any]) -> ReadOptions:
    """Check and convert those of a subcommand's arguments that say how to read a file."""
    raw = ReadOptions(**{key: arguments[key] for key in ReadOptions._fields if key in arguments})
    sep = raw.sep and SEPARATORS.get(raw.sep.lower(), raw.sep)
    if sep is not None and (len(sep) != 1 or sep in '"\r\n'):
        raise AskfitError(f"--sep takes one character, tab or space, not {sep!r}.")
    if raw.decimal is not None and raw.decimal.lower() not in DECIMAL_MARKS:
        raise AskfitError(f"--decimal takes point or comma, not {raw.decimal!r}.")
    try:
        # Decoding a few bytes also rejects codecs that do not give text, such as base64.
        b"\0\0\0\0".decode(raw.encoding or "utf-8", "ignore")
    except (LookupError, ValueError):
        raise AskfitError(f"There is no encoding {raw.encoding!r}. Try cp1252.") from None
    decimal = raw.decimal and DECIMAL_MARKS[raw.decimal.lower()]
    skip_rows = _parse_line_ranges(arguments["skip_rows"])
    return raw._replace(sep=sep, decimal=decimal, na=tuple(raw.na or ()), skip_rows=skip_rows)


def _parse_line_ranges(text: str | None) -> tuple[range, ...]:
    """Return the line numbers that `--skip-rows` names.

    The text lists ranges such as 12-14, or 40- for the rest of the file. Its first item may also
    be a plain number N, which stands for the first N lines.
    """
    ranges = []
    for index, item in enumerate([] if text is None else text.split(",")):
        match = re.fullmatch(r"([0-9]{1,9})(?:(-)([0-9]{1,9})?)?", item.strip())
        first, dash, last = match.groups() if match else (None, None, None)
        if not first or (index and not dash) or (last and int(last) < int(first)):
            raise AskfitError(
                "--skip-rows takes the number of lines to skip at the top, or ranges of lines as "
                f"in 7-7,12-14,40-, not {text!r}."
            )
        stop = int(last or sys.maxsize) + 1
        ranges.append(range(int(first), stop) if dash else range(1, int(first) + 1))
    return tuple(ranges)
