"""These types describe a study's outputs: its tables, its figures, and how its arms look in them.

The workflow loads them at each start, so this module imports nothing heavy. A figure's own module
is imported only when the figure is drawn.
"""

import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

# An arm that is in no table gets one of these colours and one of these Matplotlib markers.
FALLBACK_COLOURS = ["#332288", "#117733", "#999933", "#882255", "#44AA99"]
FALLBACK_MARKERS = "P<>ph"


class FigureSpec(NamedTuple):
    """This says which function draws a figure, and what that function is given.

    Attributes:
        function: Its dotted name within `askfit.studies`.
        tables: Its positional arguments, by the names of CSV tables. A tuple of names stands for
            the rows of all those tables together.
        options: The names of its keyword arguments, whose values come from `Study.options`.
        is_table: Whether it returns a `TextTable`, which is also saved as LaTeX and as CSV.
    """

    function: str
    tables: Sequence[str | tuple[str, ...]]
    options: Sequence[str] = ()
    is_table: bool = False

    @property
    def groups(self) -> list[tuple[str, ...]]:
        """Return the names of the tables behind each positional argument."""
        return [(names,) if isinstance(names, str) else names for names in self.tables]

    @property
    def table_names(self) -> list[str]:
        """Return the name of each table that the figure needs, once."""
        return list(dict.fromkeys(name for group in self.groups for name in group))

    @property
    def text_formats(self) -> list[str]:
        """Return the suffixes of the files that it is saved as, besides images."""
        return ["tex", "csv"] if self.is_table else []

    def __call__(self, tables: Sequence[Any], options: Mapping[str, Any]) -> Any:
        """Return the Matplotlib figure or the `TextTable`, given one DataFrame for each group."""
        module, _, function = self.function.rpartition(".")
        return getattr(import_module(f"askfit.studies.{module}"), function)(*tables, **options)


class Study(NamedTuple):
    """A study is one Snakemake target, which is run and published as a whole.

    Attributes:
        title: Its category in `snakemake --report`.
        tables: The CSV tables that it publishes. No row stands in two tables. Tables of single
            cases are left out, since they can hold formulas from other people's test files.
        figures: Its figures by file name. Those of the extras may also read their paper's tables.
        sections: The sections of the config that its results depend on, with its own first.
        options: Given its own section and the preset's name, it returns the figures' options.
    """

    title: str
    tables: Sequence[str]
    figures: Mapping[str, FigureSpec]
    sections: Sequence[str]
    options: Callable[[Any, str], Mapping[str, Any]] = lambda settings, preset: {}


class ArmStyle(NamedTuple):
    """An arm is drawn with this legend label, colour and Matplotlib marker."""

    label: str
    colour: str
    marker: str = "o"
    control: bool = False  # A control is hatched, in the colour of the arm that it controls for.


def style_from_name(arm: str) -> ArmStyle:
    """Return a style for an arm that a user added. It depends only on the arm's name."""
    rest, colour = divmod(zlib.crc32(arm.encode()), len(FALLBACK_COLOURS))
    return ArmStyle(arm, FALLBACK_COLOURS[colour], FALLBACK_MARKERS[rest % len(FALLBACK_MARKERS)])


def ordered_like(table: Collection[str], arms: Iterable[str]) -> list[str]:
    """Return each arm once: first those of `table` in its order, and then the others by name."""
    present = set(arms)
    return [arm for arm in table if arm in present] + sorted(present - set(table))
