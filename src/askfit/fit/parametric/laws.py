"""Making a named law's constants mean what their names say.

Several laws draw one curve with two sets of constants, such as a width and its negative. Each
convention here picks the set that a reader expects.

Named models, with their usual constants.
"""

import difflib
import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from askfit.dataset import default_names
from askfit.errors import InputError
from askfit.fit.parametric.formula import UserFormula, read_user_formula

Values = Mapping[str, float]


class Convention(NamedTuple):
    """A condition on a law's constants, and the change that meets it with the same curve."""

    names: tuple[str, ...]  # The condition is on these constants.
    holds: Callable[..., bool]  # It takes their values, in that order.
    change: Callable[[Values], Values]


def _positive(name: str) -> Convention:
    return Convention((name,), lambda value: value >= 0, lambda c: {name: -c[name]})


def _ordered(larger: str, smaller: str, negated: str) -> Convention:
    return Convention(
        (larger, smaller),
        lambda first, second: first >= second,
        lambda c: {larger: c[smaller], smaller: c[larger], negated: -c[negated]},
    )


_WAVE = (
    Convention(
        ("period",),
        lambda period: period >= 0,
        lambda c: {"period": -c["period"], "phase": math.pi - c["phase"]},
    ),
    Convention(("A",), lambda A: A >= 0, lambda c: {"A": -c["A"], "phase": c["phase"] + math.pi}),
    Convention(
        ("phase",),
        lambda phase: abs(phase) <= math.pi,
        lambda c: {"phase": math.remainder(c["phase"], math.tau)},
    ),
)
CONVENTIONS: dict[str, tuple[Convention, ...]] = {
    "bateman": (_ordered("ka", "ke", negated="A"),),
    "boltzmann": (_ordered("top", "bottom", negated="slope"),),
    "4pl": (_ordered("top", "bottom", negated="hill"),),
    # This change only comes near the same curve, so the fit may then be worse.
    "5pl": (_ordered("top", "bottom", negated="hill"),),
    "gaussian": (_positive("sigma"),),
    "gaussian-baseline": (_positive("sigma"),),
    "lorentzian": (_positive("gamma"),),
    "lorentzian-baseline": (_positive("gamma"),),
    "pseudo-voigt": (_positive("w"),),
    "sine": _WAVE,
    "damped-sine": _WAVE,
}


def conventional(law: str, values: Values, start: Values) -> Values:
    """Return the values changed to meet the law's conventions, but for any that `start` breaks."""
    for names, holds, change in CONVENTIONS.get(law, ()):
        is_overruled = {*names} <= {*start} and not holds(*(start[name] for name in names))
        if not is_overruled and not holds(*(values[name] for name in names)):
            values = {**values, **change(values)}
    return values


class Law(NamedTuple):
    """Its formula is in x, or in x1, x2, ... for the inputs that `inputs` describes."""

    name: str
    title: str
    formula: str
    positive: str = ""  # the constants without which, above zero, a curve is not this law
    inputs: tuple[str, ...] = ("x",)
    aliases: tuple[str, ...] = ()

    def read(self) -> UserFormula:
        """Columns' names play no part in it, so a column T and a constant T do not clash."""
        formula = read_user_formula(self.formula, default_names(len(self.inputs)))
        return formula._replace(label=self.name)


_INHIBITED = ("substrate", "inhibitor")
LAWS = (
    Law("linear", "straight line", "slope*x + intercept", aliases=("line",)),
    Law("quadratic", "parabola", "a*x**2 + b*x + c"),
    Law("cubic", "cubic", "a*x**3 + b*x**2 + c*x + d"),
    Law("power", "power law", "a*x**n", aliases=("power-law", "allometric")),
    Law("logarithmic", "logarithm", "a*log(x) + b"),
    Law("decay", "exponential decay", "A*exp(-k*x)", "k", aliases=("exponential-decay",)),
    Law("decay-to-plateau", "decay to a plateau", "A*exp(-k*x) + plateau", "k A"),
    Law("double-decay", "two-phase decay", "A1*exp(-k1*x) + A2*exp(-k2*x)", "k1 k2 A1 A2"),
    Law("stretched-decay", "stretched exponential", "A*exp(-(x/tau)**beta)", "tau beta"),
    Law("growth", "exponential growth", "A*exp(k*x)", "k", aliases=("exponential-growth",)),
    Law("association", "one-phase association", "A*(1 - exp(-k*x))", "k"),
    Law("bateman", "Bateman's uptake and elimination", "A*(exp(-ke*x) - exp(-ka*x))", "A ka ke"),
    Law("second-order", "second-order decay", "C0/(1 + k*C0*x)", "C0 k"),
    Law("logistic", "logistic curve", "L/(1 + exp(-k*(x - x0)))"),
    Law("gompertz", "Gompertz curve", "A*exp(-b*exp(-k*x))", "b k"),
    Law("boltzmann", "Boltzmann sigmoid", "bottom + (top - bottom)/(1 + exp((V50 - x)/slope))"),
    Law("weibull", "Weibull curve", "A*(1 - exp(-(x/scale)**shape))", "scale shape"),
    Law("michaelis-menten", "Michaelis-Menten law", "Vmax*x/(Km + x)", "Vmax Km", aliases=("mm",)),
    Law("monod", "Monod equation", "mu_max*x/(Ks + x)", "mu_max Ks"),
    Law("langmuir", "Langmuir isotherm", "qmax*K*x/(1 + K*x)", "qmax K"),
    Law("freundlich", "Freundlich isotherm", "Kf*x**(1/n)", "Kf n"),
    Law("substrate-inhibition", "substrate inhibition", "Vmax*x/(Km + x + x**2/Ki)", "Km Ki"),
    Law("hill", "Hill equation", "Vmax*x**n/(K**n + x**n)", "K n"),
    Law(
        "4pl",
        "four-parameter logistic",
        "bottom + (top - bottom)/(1 + (EC50/x)**hill)",
        "EC50",
        aliases=("dose-response",),
    ),
    Law("5pl", "five-parameter logistic", "bottom + (top - bottom)/(1 + (C/x)**hill)**S", "C S"),
    Law("arrhenius", "Arrhenius law, in K and J/mol", "A*exp(-Ea/(8.314462618*x))", "A Ea"),
    Law("antoine", "Antoine equation", "10**(A - B/(C + x))", "B"),
    Law(
        "gaussian", "Gaussian peak", "A*exp(-(x - mu)**2/(2*sigma**2))", "sigma", aliases=("gauss",)
    ),
    Law(
        "gaussian-baseline",
        "Gaussian peak on a baseline",
        "A*exp(-(x - mu)**2/(2*sigma**2)) + baseline",
        "sigma",
    ),
    Law("lorentzian", "Lorentzian peak", "A/(1 + ((x - x0)/gamma)**2)", "gamma"),
    Law(
        "lorentzian-baseline",
        "Lorentzian peak on a baseline",
        "A/(1 + ((x - x0)/gamma)**2) + baseline",
        "gamma",
    ),
    Law(
        "pseudo-voigt",
        "pseudo-Voigt peak",
        "A*(eta/(1 + ((x - x0)/w)**2) + (1 - eta)*2**(-((x - x0)/w)**2))",
        "w eta",
    ),
    Law("sine", "sine wave", "A*sin(2*pi*x/period + phase) + offset", "period"),
    Law("damped-sine", "damped wave", "A*exp(-x/tau)*sin(2*pi*x/period + phase)", "period tau"),
    Law(
        "competitive",
        "competitive inhibition",
        "Vmax*x1/(Km*(1 + x2/Ki) + x1)",
        "Km Ki",
        _INHIBITED,
    ),
    Law(
        "uncompetitive",
        "uncompetitive inhibition",
        "Vmax*x1/(Km + x1*(1 + x2/Ki))",
        "Km Ki",
        _INHIBITED,
    ),
    Law(
        "noncompetitive",
        "noncompetitive inhibition",
        "Vmax*x1/((Km + x1)*(1 + x2/Ki))",
        "Km Ki",
        _INHIBITED,
    ),
)


def find_law(name: str, variables: int) -> Law:
    """By its name, in any case and with any marks between its words."""

    def bare(text: str) -> str:
        return re.sub(r"[\W_]", "", text.casefold())

    known = {bare(own): law for law in LAWS for own in (law.name, *law.aliases)}
    if not (law := known.get(bare(str(name)))):
        close = difflib.get_close_matches(bare(str(name)), known, 1)
        hint = f" Did you mean {known[close[0]].name}?" if close else ""
        raise InputError(f"There is no law {name!r}.{hint} `askfit laws` lists them.")
    if len(law.inputs) != variables:
        takes = "one input" if len(law.inputs) == 1 else f"the inputs {' and '.join(law.inputs)}"
        raise InputError(f"The law {law.name} takes {takes}, not {variables}. Choose with --x.")
    return law
