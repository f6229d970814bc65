"""This is the catalogue of named laws, such as Michaelis-Menten, that `--law` takes.

Several laws give the same curve for two sets of constants, such as a width and its negative. The
conventions at the end pick the set that a reader expects, so that a constant means what its name
says.
"""

import difflib
import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from askfit.dataset import default_names
from askfit.errors import InputError
from askfit.fit.parametric.formula import UserFormula, read_user_formula

Values = Mapping[str, float]  # The key is a constant's name.


class Law(NamedTuple):
    """A law is a well-known formula, written with the usual names for its constants."""

    name: str  # as --law takes it
    title: str  # as a sentence names it
    formula: str  # It is in x, or in x1, x2, ... if there are several inputs.
    # A searched formula is called this law only if the constants in this list are above zero.
    positive: str = ""
    inputs: tuple[str, ...] = ("x",)  # These say what each input stands for.
    aliases: tuple[str, ...] = ()  # --law takes these names too.

    def read(self) -> UserFormula:
        """Parse the formula. It ignores column names, so they cannot clash with its constants."""
        formula = read_user_formula(self.formula, default_names(len(self.inputs)))
        return formula._replace(label=self.name)


_ENZYME = ("substrate", "inhibitor")  # These are the inputs of the laws of enzyme inhibition.
# Where several laws give the same curve, a searched formula is named after the first.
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
    Law("log-logistic", "log-logistic curve", "1/(1 + (EC50/x)**hill)", "EC50", aliases=("2pl",)),
    Law("logit", "logistic regression", "1/(1 + exp(-k*(x - x0)))"),
    Law("probit", "probit curve", "(1 + erf((x - mu)/(sqrt(2)*sigma)))/2"),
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
        inputs=_ENZYME,
    ),
    Law(
        "uncompetitive",
        "uncompetitive inhibition",
        "Vmax*x1/(Km + x1*(1 + x2/Ki))",
        "Km Ki",
        inputs=_ENZYME,
    ),
    Law(
        "noncompetitive",
        "noncompetitive inhibition",
        "Vmax*x1/((Km + x1)*(1 + x2/Ki))",
        "Km Ki",
        inputs=_ENZYME,
    ),
)


def find_law(name: str, variables: int) -> Law:
    """Return the law with this name or alias, ignoring case, spaces and punctuation.

    Raise InputError if there is none, or if it does not take this number of variables.
    """

    def normalised(text: str) -> str:
        return re.sub(r"[\W_]", "", text.casefold())

    by_name = {normalised(alias): law for law in LAWS for alias in (law.name, *law.aliases)}
    if not (law := by_name.get(normalised(str(name)))):
        close = difflib.get_close_matches(normalised(str(name)), by_name, n=1)
        hint = f" Did you mean {by_name[close[0]].name}?" if close else ""
        raise InputError(f"There is no law {name!r}.{hint} `askfit laws` lists them.")
    if len(law.inputs) != variables:
        takes = "one input" if len(law.inputs) == 1 else f"the inputs {' and '.join(law.inputs)}"
        raise InputError(f"The law {law.name} takes {takes}, not {variables}. Choose with --x.")
    return law


class Convention(NamedTuple):
    """A convention is a condition on a law's constants, with a change that keeps the curve."""

    names: tuple[str, ...]  # The condition is on these constants.
    holds: Callable[..., bool]  # It takes their values, in that order.
    change: Callable[[Values], Values]  # It returns the new values that meet the condition.


def _positive(name: str) -> Convention:
    """Return the convention for a constant, such as a width, whose sign does not matter."""
    return Convention((name,), lambda value: value >= 0, lambda c: {name: -c[name]})


def _in_order(larger: str, smaller: str, negated: str) -> Convention:
    """Return the convention for two constants that can be swapped if a third is negated."""
    return Convention(
        (larger, smaller),
        lambda first, second: first >= second,
        lambda c: {larger: c[smaller], smaller: c[larger], negated: -c[negated]},
    )


# A wave has a positive period and amplitude, and a phase between -pi and pi.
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
    "bateman": (_in_order("ka", "ke", negated="A"),),
    "boltzmann": (_in_order("top", "bottom", negated="slope"),),
    "4pl": (_in_order("top", "bottom", negated="hill"),),
    # This change only comes near the same curve, so the fit may then be worse.
    "5pl": (_in_order("top", "bottom", negated="hill"),),
    "gaussian": (_positive("sigma"),),
    "gaussian-baseline": (_positive("sigma"),),
    "lorentzian": (_positive("gamma"),),
    "lorentzian-baseline": (_positive("gamma"),),
    "pseudo-voigt": (_positive("w"),),
    "sine": _WAVE,
    "damped-sine": _WAVE,
}


def apply_conventions(law: str, values: Values, guesses: Values) -> Values:
    """Return the values changed to meet the conventions of the law with this name.

    A convention that the user's initial `guesses` break is not applied.
    """
    for names, holds, change in CONVENTIONS.get(law, ()):
        is_overruled = {*names} <= {*guesses} and not holds(*(guesses[name] for name in names))
        if not is_overruled and not holds(*(values[name] for name in names)):
            values = {**values, **change(values)}
    return values
