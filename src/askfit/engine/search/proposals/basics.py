"""The forms that every search tries, whatever its network thinks."""

from askfit.engine.dataset import Dataset
from askfit.engine.search.proposals.source import Proposal

KEYS = ["C", "C*x", "C*x+C", "C*x**2+C*x+C", "C*pow(x)", "C*exp(C*x)", "C*exp(C*x)+C"]


def basic_forms(data: Dataset) -> list[Proposal]:
    """A constant, lines, a parabola, a power and exponentials."""
    return [Proposal(key) for key in KEYS]
