"""This module lists the arms of the QUOSR study, which are the designs that it compares.

The rules, summaries, figures and claims all read this table. No arm has a seed label of its own:
all arms share each stage's random draws, so their scores can be paired case by case.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from askfit.studies.common.catalogue import ArmStyle, ordered_like, style_from_name
from askfit.studies.quosr.settings import UNGUARDED, Quosr

PAPER, EXTRAS = "quosr", "quosr_extras"  # These are the study's two Snakemake targets.

# An arm's points are chosen by a fixed design of `designs.py`, QUOSR's query network, the
# policy-gradient policy, the imitation policy, the Bayesian design, or the best fixed design.
Chooser = Literal["fixed", "query", "policy", "adaptive", "bayes", "best_fixed"]
# `shuffled` is the shuffled-input control, in which the regressor reads another case's points.
# `misled` is the shuffled-response control, in which the design observes another function while it
# chooses x. The name of a control is its arm's name with one of these as a suffix.
Control = Literal["shuffled", "misled"]
CONTROL_LABELS: dict[Control, str] = {"shuffled": "inputs shuffled", "misled": "responses shuffled"}
# The baseline regressors, which need no network, belong to the extras whatever their arm is.
EXTRA_REGRESSORS = ("commonest", "true_skeleton")


class Arm(NamedTuple):
    """An arm is one way to choose the points, with its style and the arms to compare it with."""

    name: str
    style: ArmStyle  # Figures draw the arm in this style.
    chooser: Chooser = "fixed"
    baselines: tuple[str, ...] = ()  # It is paired with these, besides uniform and best_fixed.
    points_of: str | None = None  # It uses this arm's design, if it has none of its own.
    control: Control | None = None  # If the arm is a control, this is its kind.
    target: str = EXTRAS  # This Snakemake target runs it. `ArmTable` sets it from the config.

    @property
    def design(self) -> str:
        """Return the name of the arm whose design chooses this arm's points."""
        return self.points_of or self.name

    @property
    def comparisons(self) -> list[tuple[str, str]]:
        """Return the paired differences to report for this arm, each as (arm, versus)."""
        if self.control == "misled":  # It is in effect a fixed design, like Chebyshev's.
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
_ARMS = [
    Arm("origin", ArmStyle("Origin", "#777777"), points_of="uniform"),
    Arm("uniform", ArmStyle("Uniform", "#0072B2")),
    Arm("normal", ArmStyle("Normal", "#009E73", "^")),
    Arm("grid", ArmStyle("Grid", "#56B4E9", "s")),
    Arm("chebyshev", ArmStyle("Chebyshev", "#000000", "D")),
    Arm("query", ArmStyle("Query", "#D55E00", "X"), "query", ("normal", "origin", "chebyshev")),
    Arm(
        "query_unguarded",
        ArmStyle("Query, no repulsion", "#882255", "P"),
        "query",
        ("normal", "origin"),
    ),
    Arm("query_as_printed", ArmStyle("Query as printed", "#CC79A7", "v"), "query"),
    Arm("query_improved", ArmStyle("Query improved", "#E69F00", "*"), "policy", ("chebyshev",)),
    Arm("best_fixed", ArmStyle("Best fixed", "#000000", "D"), "best_fixed"),
    Arm("query_slope", ArmStyle("Query with dy/dx", "#332288", "s"), "query"),
    Arm(
        "query_slope_unguarded",
        ArmStyle("Query with dy/dx, no repulsion", "#AA4499", "P"),
        "query",
    ),
    Arm("query_slope_qbp", ArmStyle("Query with dy/dx, by point", "#88CCEE", "v"), "query"),
    Arm("query_adaptive_pooled", ArmStyle("Adaptive, pooled", "#999933", "^"), "adaptive"),
    Arm("query_adaptive", ArmStyle("Adaptive", "#009E73", "o"), "adaptive"),
    Arm("bayes", ArmStyle("Bayesian", "#000000", "*"), "bayes"),
]
_ABLATION_LABELS = {
    "query_mean": "Query with the mean",
    "query_max": "Query with the maximum",
    "query_cosine": "Query with the cosine",
    "query_expr": "Query with formulas",
    "query_expr_qbs": "Query with formulas, by set",
    "query_qbs": "Query by set",
    "query_qbp": "Query by point",
}
_ARMS += [
    Arm(name, style_from_name(name)._replace(label=label), "query")
    for name, label in _ABLATION_LABELS.items()
]


def control_of(arm: Arm, control: Control) -> Arm:
    """Return the arm that serves as this kind of control for `arm`."""
    label = f"{arm.style.label}, {CONTROL_LABELS[control]}"
    style = arm.style._replace(label=label, control=True)
    return Arm(f"{arm.name}_{control}", style, arm.chooser, points_of=arm.name, control=control)


BUILT_IN = {arm.name: arm for arm in _ARMS}
BUILT_IN |= {
    row.name: row
    for row in [
        control_of(BUILT_IN["uniform"], "shuffled"),
        control_of(BUILT_IN["query"], "misled"),
        control_of(BUILT_IN["query_improved"], "misled"),
    ]
}


def arm_named(name: str) -> Arm:
    """Return a built-in arm, an arm that a user added, or a control of either."""
    design, _, suffix = name.rpartition("_")
    for control in CONTROL_LABELS:
        if suffix == control and name not in BUILT_IN:
            return control_of(arm_named(design), control)
    return BUILT_IN.get(name) or Arm(name, style_from_name(name))


def style_of(name: str) -> ArmStyle:
    """Return the style in which an arm is drawn."""
    return arm_named(name).style


def in_order(names: Iterable[str]) -> list[str]:
    """Return each arm once, in the order in which figures draw them."""
    return ordered_like(BUILT_IN, names)


class ArmTable:
    """This table says which arms a config runs, and which of them each experiment scores.

    Each attribute but `settings` is a list of names:

    - `designs` and `ablations` are those of the paper, and `of_the_paper` is both with `origin`.
    - `extra_designs` are the designs of the extras, and `all_designs` has both kinds.
    - `under_noise` are scored on few, noisy points. Of these, `at_every_budget` get each number of
      points in `budgets.room_points`, and `in_sweep` get each number of points and noise level.
    - `on_features` are scored on the test set `features`.
    """

    def __init__(self, settings: Quosr) -> None:
        self.settings = settings
        self.designs = list(settings.designs)
        self.ablations = list(settings.ablations)
        paper = {"origin", *self.designs, *self.ablations}
        self.extra_designs = sorted(set(settings.extra_designs) - paper)
        self.all_designs = [*self.designs, *self.extra_designs]
        self.of_the_paper = sorted(paper)

        adaptive = ["bayes", "query", "query_adaptive", *settings.budgets.askers]
        self.at_every_budget = ["best_fixed", *_with_controls(adaptive)]
        self.in_sweep = [*self.all_designs, "query_improved"]
        noisy = [*self.all_designs, *_with_controls(["query_improved"]), *self.at_every_budget]
        self.under_noise = list(dict.fromkeys(noisy))
        adaptive = ["bayes", "query_adaptive", "query_adaptive_pooled", *settings.features.askers]
        self.on_features = ["uniform", "best_fixed", *_with_controls(adaptive)]

    def __getitem__(self, name: str) -> Arm:
        """Return an arm, with the `target` and `chooser` that this config gives it."""
        arm = arm_named(name)._replace(target=PAPER if name in self.of_the_paper else EXTRAS)
        return arm._replace(chooser="query") if self.settings.query_of(arm.design) else arm

    def with_query_network(self, names: Iterable[str]) -> list[str]:
        """Return those of the arms whose points are chosen by QUOSR's query network."""
        return [name for name in names if self[name].chooser == "query"]


def _with_controls(names: Iterable[str]) -> list[str]:
    """Return each name once, followed by the name of its shuffled-response control."""
    arms = map(arm_named, dict.fromkeys(names))
    return [name for arm in arms for name in (arm.name, control_of(arm, "misled").name)]
