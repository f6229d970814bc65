"""The QUOSR study's table of arms, which its rules, summaries, figures and claims read.

No arm has a seed label of its own. All arms share each stage's random draws, so they are paired.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from askfit.studies.common.arms import ArmStyle, ordered_like, style_from_name
from askfit.studies.quosr.settings import UNGUARDED, Quosr

PAPER, EXTRAS = "quosr", "quosr_extras"  # These are the study's two targets.

# What chooses an arm's points: a function of `designs.py`, one of three kinds of network, the
# Bayesian design, or a ranking of fixed designs.
Chooser = Literal["fixed", "query", "policy", "adaptive", "bayes", "best_fixed"]
# `shuffled` gives the regressor another case's points. `misled` gives the design another
# function's answers while it chooses.
Control = Literal["shuffled", "misled"]
CONTROLS: tuple[Control, ...] = ("shuffled", "misled")
# The baseline regressors, which need no network, belong to the extras whatever their arm is.
EXTRA_REGRESSORS = ("commonest", "true_skeleton")


class Arm(NamedTuple):
    """One row of the table."""

    name: str
    look: ArmStyle
    chooser: Chooser = "fixed"
    baselines: tuple[str, ...] = ()  # It is paired with these, besides uniform and best_fixed.
    points_of: str | None = None  # It uses this arm's design, if it has none of its own.
    control: Control | None = None
    target: str = EXTRAS

    @property
    def design(self) -> str:
        """The arm whose design measures this arm's points."""
        return self.points_of or self.name

    @property
    def comparisons(self) -> list[tuple[str, str]]:
        """The paired differences that involve this arm, each as (arm, versus)."""
        if self.control == "misled":  # It is a fixed design, so it is also set beside Chebyshev's.
            return [(self.design, self.name), (self.name, "chebyshev")]
        if self.control:
            return [(self.design, self.name)]
        baselines = ["uniform", "best_fixed", *self.baselines]
        if self.name.startswith("query_"):
            baselines.append("query")
        if self.name.endswith(UNGUARDED):
            baselines.append("query" + UNGUARDED)
        return [(self.name, baseline) for baseline in baselines if baseline != self.name]


# The colours are mostly Okabe and Ito's, which are safe for colour-blind readers. Figures draw the
# arms in this order.
_ROWS = [
    Arm("origin", ArmStyle("Origin", "#777777"), points_of="uniform"),
    Arm("uniform", ArmStyle("Uniform", "#0072B2")),
    Arm("normal", ArmStyle("Normal", "#009E73", "^")),
    Arm("grid", ArmStyle("Grid", "#56B4E9", "s")),
    Arm("chebyshev", ArmStyle("Chebyshev", "#000000", "D")),
    Arm("query", ArmStyle("Query", "#D55E00", "X"), "query", ("normal", "origin", "chebyshev")),
    Arm(
        "query_unguarded",
        ArmStyle("Query, no guard", "#882255", "P"),
        "query",
        ("normal", "origin"),
    ),
    Arm("query_as_printed", ArmStyle("Query as printed", "#CC79A7", "v"), "query"),
    Arm("query_improved", ArmStyle("Query improved", "#E69F00", "*"), "policy", ("chebyshev",)),
    Arm("best_fixed", ArmStyle("Best fixed", "#000000", "D"), "best_fixed"),
    Arm("query_slope", ArmStyle("Query, with the slope", "#332288", "s"), "query"),
    Arm(
        "query_slope_unguarded",
        ArmStyle("Query, with the slope, no guard", "#AA4499", "P"),
        "query",
    ),
    Arm("query_slope_qbp", ArmStyle("Query, with the slope, by point", "#88CCEE", "v"), "query"),
    Arm("query_adaptive_pooled", ArmStyle("Adaptive, pooled", "#999933", "^"), "adaptive"),
    Arm("query_adaptive", ArmStyle("Adaptive", "#009E73", "o"), "adaptive"),
    Arm("bayes", ArmStyle("Bayesian", "#000000", "*"), "bayes"),
]
_CONTROL_LABELS = {"shuffled": "inputs shuffled", "misled": "misled"}


def control_of(arm: Arm, control: Control) -> Arm:
    """Return the row of one of an arm's controls."""
    label = f"{arm.look.label}, {_CONTROL_LABELS[control]}"
    look = arm.look._replace(label=label, control=True)
    return Arm(f"{arm.name}_{control}", look, arm.chooser, points_of=arm.name, control=control)


BUILT_IN = {arm.name: arm for arm in _ROWS}
BUILT_IN |= {
    row.name: row
    for row in [
        control_of(BUILT_IN["uniform"], "shuffled"),
        control_of(BUILT_IN["query"], "misled"),
        control_of(BUILT_IN["query_improved"], "misled"),
    ]
}


def arm_named(name: str) -> Arm:
    """Return the row of a built-in arm, of an arm that a user added, or of a control of either."""
    design, _, ending = name.rpartition("_")
    for control in CONTROLS:
        if ending == control and name not in BUILT_IN:
            return control_of(arm_named(design), control)
    return BUILT_IN.get(name) or Arm(name, style_from_name(name))


def look(name: str) -> ArmStyle:
    """Return how an arm is drawn."""
    return arm_named(name).look


def in_order(names: Iterable[str]) -> list[str]:
    """Return each arm once, in the order in which figures draw them."""
    return ordered_like(BUILT_IN, names)


class ArmTable:
    """The arms that one config runs, and which of them each experiment scores."""

    def __init__(self, settings: Quosr) -> None:
        self.settings = settings
        self.designs = list(settings.designs)
        self.ablations = list(settings.ablations)
        paper = {"origin", *self.designs, *self.ablations}
        self.extra_designs = sorted(set(settings.extra_designs) - paper)
        self.all_designs = [*self.designs, *self.extra_designs]
        unguarded = {name + UNGUARDED for name in self.ablations}
        self.unguarded_ablations = sorted(unguarded - paper - set(self.extra_designs))
        self.of_the_paper = sorted(paper)

        # Under noise, these arms get every number of points in `budgets.room_points`.
        asking = ["bayes", "query", "query_adaptive", *settings.budgets.askers]
        self.at_every_budget = ["best_fixed", *_with_misled(asking)]
        self.in_sweep = [*self.all_designs, "query_improved"]
        noisy = [*self.all_designs, *_with_misled(["query_improved"]), *self.at_every_budget]
        self.under_noise = list(dict.fromkeys(noisy))
        adapting = ["bayes", "query_adaptive", "query_adaptive_pooled", *settings.features.askers]
        self.on_features = ["uniform", "best_fixed", *_with_misled(adapting)]

    def __getitem__(self, name: str) -> Arm:
        arm = arm_named(name)._replace(target=PAPER if name in self.of_the_paper else EXTRAS)
        return arm._replace(chooser="query") if self.settings.query_of(arm.design) else arm

    def asking(self, names: Iterable[str]) -> list[str]:
        """Return those of the arms whose points a query network chooses."""
        return [name for name in names if self[name].chooser == "query"]


def _with_misled(names: Iterable[str]) -> list[str]:
    arms = map(arm_named, dict.fromkeys(names))
    return [name for arm in arms for name in (arm.name, control_of(arm, "misled").name)]
