"""Options that take several values, which the usual parser has no notion of."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from typer.core import TyperCommand, TyperGroup

from askfit.aliases import input_aliases
from askfit.cli.output import writing_output
from askfit.errors import AskfitError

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
