"""One label, colour and marker for each arm, in every figure."""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from matplotlib.figure import Figure


class Look(NamedTuple):
    """How one arm is drawn."""

    label: str
    colour: str
    marker: str = "o"
    control: bool = False  # hatched or dashed, in the colour of the arm that it controls for


# Okabe and Ito's colour-blind-safe palette. The order is the order in figures.
_LOOKS = {
    "origin": Look("Origin", "#777777"),
    "uniform": Look("Uniform", "#0072B2"),
    "normal": Look("Normal", "#009E73", "^"),
    "grid": Look("Grid", "#56B4E9", "s"),
    "chebyshev": Look("Chebyshev", "#000000", "D"),
    "query": Look("Query", "#D55E00", "X"),
    "query_unguarded": Look("Query, no guard", "#882255", "P"),
    "query_as_printed": Look("Query as printed", "#CC79A7", "v"),
    "query_improved": Look("Query improved", "#E69F00", "*"),
    "best_fixed": Look("Best fixed", "#000000", "D"),
    "query_slope": Look("Query, with the slope", "#332288", "s"),
    "query_slope_unguarded": Look("Query, with the slope, no guard", "#AA4499", "P"),
    "query_slope_qbp": Look("Query, with the slope, by point", "#88CCEE", "v"),
    "query_adaptive_pooled": Look("Adaptive, pooled", "#999933", "^"),
    "query_adaptive": Look("Adaptive", "#009E73", "o"),
    "bayes": Look("Bayesian", "#000000", "*"),
    "uniform_shuffled": Look("Uniform, inputs shuffled", "#0072B2", control=True),
    "query_misled": Look("Query, misled", "#D55E00", "X", control=True),
    "query_improved_misled": Look("Query improved, misled", "#E69F00", "*", control=True),
    "pysr": Look("PySR", "#E69F00"),
    "pretrained": Look("Pretrained", "#777777"),
    "founder": Look("Founder", "#000000", "D"),
    "srne_pareto": Look("SRNE", "#D55E00", "o"),
    "srne_pareto_long": Look("SRNE, the long trials", "#882255", "o"),
    "ce_pareto_control": Look("CE only", "#0072B2", "s"),
    "sgd_pareto_control": Look("More SGD", "#009E73", "^"),
    "best_founder": Look("Best founder", "#000000", "D"),
    "srne": Look("SRNE, literal", "#CC79A7", "X"),
    "ce_only": Look("CE only, literal", "#56B4E9", "P"),
    "more_sgd": Look("More SGD, literal", "#999933", "v"),
    "leaky": Look("Leaky (INVALID)", "#D55E00", control=True),
    "symbolicgpt": Look("SymbolicGPT", "#332288", "s"),
    "nesymres": Look("NeSymReS", "#999933", "^"),
    "symformer": Look("Symformer", "#882255", "D"),
    "engine": Look("askfit", "#D55E00", "*"),
    "no_network": Look("askfit, no network", "#0072B2", "s"),
    "operon": Look("Operon", "#009E73", "^"),
    "committee": Look("Committee", "#E69F00", "*"),
    "repaired": Look("Repaired", "#56B4E9", "*"),
}


def look(arm: str) -> Look:
    """An arm that a user added gets a look that depends only on its name."""
    code = zlib.crc32(arm.encode())
    colour = ["#332288", "#117733", "#999933", "#882255", "#44AA99"][code % 5]
    return _LOOKS.get(arm, Look(arm, colour, "P<>ph"[code // 5 % 5]))


def in_order(arms: Iterable[str]) -> list[str]:
    """Each arm once: askfit's own in their usual order, then any others by name."""
    present = set(arms)
    return [arm for arm in _LOOKS if arm in present] + sorted(present - set(_LOOKS))


def shared_legend(figure: Figure, title: str, columns: int = 4) -> None:
    """One entry for each label, below all the panels."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    where: Any = "outside lower center"
    figure.legend(entries.values(), entries.keys(), loc=where, ncols=columns, title=title)
