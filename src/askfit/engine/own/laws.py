"""Named models, with their usual constants."""

import difflib
import re
from typing import NamedTuple

from askfit.engine.dataset import plain_names
from askfit.engine.own.formula import OwnFormula, read_own_formula
from askfit.errors import InputError


class Law(NamedTuple):
    """Its formula is in x, or in x1, x2, ... for the inputs that `inputs` describes."""

    name: str
    title: str
    formula: str
    positive: str = ""  # the constants without which, above zero, a curve is not this law
    inputs: tuple[str, ...] = ("x",)
    aliases: tuple[str, ...] = ()

    def read(self) -> OwnFormula:
        """Columns' names play no part in it, so a column T and a constant T do not clash."""
        formula = read_own_formula(self.formula, plain_names(len(self.inputs)))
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
