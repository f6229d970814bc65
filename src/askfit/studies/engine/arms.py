"""How the arms of the engine's study are drawn. It shares its fixed designs with QUOSR's."""

from collections.abc import Iterable

from askfit.studies.common.looks import Look, look_from_name, ordered_like
from askfit.studies.quosr import arms as quosr

LOOKS = {name: quosr.look(name) for name in ("uniform", "chebyshev", "query")} | {
    "pysr": Look("PySR", "#E69F00"),
    "engine": Look("askfit", "#D55E00", "*"),
    "no_network": Look("askfit, no network", "#0072B2", "s"),
    "operon": Look("Operon", "#009E73", "^"),
    "committee": Look("Committee", "#E69F00", "*"),
}


def look(name: str) -> Look:
    """Return how an arm is drawn."""
    return LOOKS.get(name) or look_from_name(name)


def in_order(names: Iterable[str]) -> list[str]:
    """Return each arm once, in the order in which figures draw them."""
    return ordered_like(LOOKS, names)
