"""This module defines the model of a spectrum: a sum of peaks on a baseline.

Peak number 1 has the constants height1, centre1 and fwhm1, its full width at half maximum. A
pseudo-Voigt peak also has eta1, its Lorentzian fraction. The baseline has b0, b1 and so on.
`peak_search` finds their initial guesses.
"""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, parse
from askfit.expr.tree import Node, shared, variable
from askfit.fit.parametric.formula import UserFormula
from askfit.search.interface import origins_to_try

MAX_PEAKS = 20
MIN_WIDTH_STEPS = 1.0  # A peak is at least this many steps of x wide,
MAX_WIDTH_RANGES = 2.0  # and at most this many times the range of x.
CENTRE_MARGIN = 0.1  # Its centre may lie this fraction of the range beyond the data.

_GAUSSIAN, _LORENTZIAN = "exp(-4*log(2)*((x - centre#)/fwhm#)**2)", "1 + 4*((x - centre#)/fwhm#)**2"
_GAUSSIAN_AREA = "sqrt(pi/log(2))/2"


class Shape(NamedTuple):
    """A shape is written for the peak whose number takes the place of #."""

    title: str
    formula: str
    area: str  # This is the area of a peak whose height and width are 1.
    constants: tuple[str, ...] = ("height", "centre", "fwhm")


SHAPES = {
    "gaussian": Shape("Gaussian", f"height#*{_GAUSSIAN}", _GAUSSIAN_AREA),
    "lorentzian": Shape("Lorentzian", f"height#/({_LORENTZIAN})", "pi/2"),
    "pseudo-voigt": Shape(
        "pseudo-Voigt",
        f"height#*(eta#/({_LORENTZIAN}) + (1 - eta#)*{_GAUSSIAN})",
        f"(eta#*pi/2 + (1 - eta#)*{_GAUSSIAN_AREA})",
        ("height", "centre", "fwhm", "eta"),
    ),
}
# In these, # stands for x, counted from a round number nearby if it lies far from zero.
BASELINES = {
    "none": "",
    "constant": "b0",
    "linear": "b0 + b1*#",
    "quadratic": "b0 + b1*# + b2*#**2",
    "cubic": "b0 + b1*# + b2*#**2 + b3*#**3",
    "exponential": "b0*exp(b1*#)",
}


class Peaks(NamedTuple):
    """This says which model of a spectrum to fit."""

    number: int
    shape: str  # a key of SHAPES
    baseline: str  # a key of BASELINES
    sign: int = 1  # It is -1 for dips, as in a transmission spectrum.
    has_spare: bool = False  # This says that one peak fewer has a lower BIC.

    @property
    def title(self) -> str:
        """Return a phrase such as "3 Gaussian peaks on a linear baseline"."""
        noun = ("peak" if self.sign > 0 else "dip") + ("s" if self.number > 1 else "")
        article = "an" if self.baseline == "exponential" else "a"
        ground = "with no" if self.baseline == "none" else f"on {article} {self.baseline}"
        return f"{self.number} {SHAPES[self.shape].title} {noun} {ground} baseline"

    @property
    def areas(self) -> list[str]:
        """Return the definitions of the peaks' areas, as derived quantities."""
        return self._for_each(f"area#=height#*fwhm#*{SHAPES[self.shape].area}")

    def formula(self, data: Dataset) -> UserFormula:
        """Return the formula, whose constants are those of each peak, and then the baseline's."""
        origin = origins_to_try(data.X)[-1][0]
        x = f"(x {'-' if origin > 0 else '+'} {abs(origin):.15g})" if origin else "x"
        terms = self._for_each(SHAPES[self.shape].formula)
        terms += filter(None, [BASELINES[self.baseline].replace("#", x)])
        names: dict[str, None] = {}

        def leaf(name: str) -> Node:
            if name == "x":
                return variable(0)
            names[name] = None
            return shared(list(names).index(name))

        template = parse(" + ".join(terms), Dialect(leaf, COMMON_FUNCTIONS))
        return UserFormula(template, tuple(names), self.title)

    def bounds(self, data: Dataset) -> dict[str, tuple[float | None, float | None]]:
        """Return the bounds that keep every peak a peak, and near the data."""
        x = np.unique(data.x)
        span, step = float(np.ptp(x)), float(np.quantile(np.diff(x), 0.1))
        limits = {
            "height": (0.0, None) if self.sign > 0 else (None, 0.0),
            "centre": (float(x[0]) - CENTRE_MARGIN * span, float(x[-1]) + CENTRE_MARGIN * span),
            "fwhm": (MIN_WIDTH_STEPS * step, MAX_WIDTH_RANGES * span),
            "eta": (0.0, 1.0),
        }
        names = SHAPES[self.shape].constants
        return {each: limits[name] for name in names for each in self._for_each(f"{name}#")}

    def to_json(self) -> dict[str, Any]:
        """Return the model's description as JSON values."""
        names = {"shape": self.shape, "baseline": self.baseline, "title": self.title}
        return {"count": self.number} | names

    def _for_each(self, text: str) -> list[str]:
        return [text.replace("#", str(index + 1)) for index in range(self.number)]


def check_peaks(data: Dataset, number: object, shape: str | None, baseline: str | None) -> None:
    """Raise InputError unless such peaks can be fitted to these data. None is left to choose."""
    if not isinstance(number, Integral) or not 1 <= int(number) <= MAX_PEAKS:
        raise InputError(f"The number of peaks should be a whole number from 1 to {MAX_PEAKS}.")
    for what, value, choices in [("shape", shape, [*SHAPES]), ("baseline", baseline, [*BASELINES])]:
        if value is not None and value not in choices:
            raise InputError(f"The {what} should be one of {', '.join(choices)}, not {value!r}.")
    if data.variables > 1:
        raise InputError(f"Peaks are fitted along one input, not {data.variables}. Choose one.")
    if not len(data) or data.distinct < 3 * int(number) + 2:
        raise InputError(f"{number} peaks need at least {3 * int(number) + 2} different x.")
