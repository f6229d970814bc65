"""This module lists the arms of the SRNE study, which are the methods that it compares.

The workflow's rules, the summaries, the figures and the claims all read this one table. `BUILT_IN`
holds what is fixed about each arm. `ArmTable` adds what depends on the config: the user's own arms,
and the number and length of the trials. A trial is one run of evolution.

The paper's description of evolution can be understood in two ways, and both variants are run.
`PARETO` and `LITERAL` name the arms that belong to each.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from askfit.studies.common.catalogue import ArmStyle, ordered_like, style_from_name
from askfit.studies.srne.settings import Selection, Srne

if TYPE_CHECKING:  # The workflow loads this module at each start, and pandas is slow to import.
    import pandas as pd

# These are the Snakemake targets. The last is also the name of its one arm.
PAPER, EXTRAS, FULL_SIZE = "srne", "srne_extras", "srne_full_size"

# A method says how an arm's networks are made. A `derived` arm has no jobs of its own, because its
# results are taken from another arm's trials.
Method = Literal[
    "pretraining", "evolution", "gradient", "derived", "leak", "baseline", "pysr", "repair"
]


class Arm(NamedTuple):
    """An arm is one of the methods that the study compares.

    Attributes:
        name: Its name in file paths, and in the column `arm` of every table.
        style: Its label, colour and marker in figures.
        method: How its networks are made.
        target: The Snakemake target that runs it.
        seed_label: Trial k makes the same random draws in all arms that share this label.
        control_for: The arm that it is a control for, if any.
        selection: How survivors are chosen. Only evolution reads this.
        mixed_pool: Whether trial k draws its initial networks from all pretrained networks.
            Otherwise it starts from copies of pretrained network k.
    """

    name: str
    style: ArmStyle
    method: Method
    target: str = EXTRAS
    seed_label: str = ""
    control_for: str | None = None
    selection: Selection = Selection()
    mixed_pool: bool = False


_ALWAYS_PARETO, _CE_ONLY = Selection(always_pareto=True), Selection(numeric=False)

# The colours are mostly Okabe and Ito's, which are safe for colour-blind readers. Figures draw the
# arms in this order.
_ARMS = [
    Arm("pysr", ArmStyle("PySR", "#E69F00"), "pysr", PAPER),
    Arm("pretrained", ArmStyle("Pretrained", "#777777"), "pretraining", PAPER, "pretrain srne"),
    Arm("founder", ArmStyle("Initial network", "#000000", "D"), "derived", PAPER),
    Arm(
        "srne_pareto",
        ArmStyle("SRNE", "#D55E00", "o"),
        "evolution",
        PAPER,
        seed_label="pareto",
        selection=_ALWAYS_PARETO,
    ),
    Arm("srne_pareto_long", ArmStyle("SRNE, the long trials", "#882255", "o"), "derived", PAPER),
    Arm(
        "ce_pareto_control",
        ArmStyle("CE only", "#0072B2", "s"),
        "evolution",
        seed_label="pareto",
        control_for="srne_pareto",
        selection=_CE_ONLY,
    ),
    Arm(
        "sgd_pareto_control",
        ArmStyle("More SGD", "#009E73", "^"),
        "gradient",
        seed_label="evolve",
        control_for="srne_pareto",
    ),
    Arm("best_founder", ArmStyle("Best initial network", "#000000", "D"), "derived"),
    Arm(
        "srne",
        ArmStyle("SRNE, literal", "#CC79A7", "X"),
        "evolution",
        seed_label="evolve",
        mixed_pool=True,
    ),
    Arm(
        "ce_only",
        ArmStyle("CE only, literal", "#56B4E9", "P"),
        "evolution",
        seed_label="evolve",
        control_for="srne",
        selection=_CE_ONLY,
        mixed_pool=True,
    ),
    Arm(
        "more_sgd",
        ArmStyle("More SGD, literal", "#999933", "v"),
        "gradient",
        seed_label="evolve",
        control_for="srne",
        mixed_pool=True,
    ),
    Arm(
        "leaky",
        ArmStyle("Leaky (INVALID)", "#D55E00", control=True),
        "leak",
        PAPER,
        seed_label="pretrain srne",
    ),
    # Seeds are hashed from the seed labels, so rewording a label would change the results.
    Arm("symbolicgpt", ArmStyle("SymbolicGPT", "#332288", "s"), "baseline", PAPER, "rival"),
    Arm("nesymres", ArmStyle("NeSymReS", "#999933", "^"), "baseline", PAPER, "rival"),
    Arm("symformer", ArmStyle("Symformer", "#882255", "D"), "baseline", PAPER, "rival"),
    Arm("repaired", ArmStyle("Repaired", "#56B4E9", "*"), "repair", seed_label="repaired"),
]
BUILT_IN = {arm.name: arm for arm in _ARMS}
NEURAL_BASELINES = [arm.name for arm in _ARMS if arm.method == "baseline"]
EXTRA_ARMS = [arm.name for arm in _ARMS if arm.target == EXTRAS]


class Variant(NamedTuple):
    """A variant is one interpretation of the paper's evolution. Each field names one of its arms.

    Attributes:
        arm: The evolved networks.
        initial: The initial network, which is the best individual at generation 0.
        ce_control: The control that selects by cross-entropy alone.
        gradient_control: The control that spends the same compute on gradient descent.
    """

    arm: str
    initial: str
    ce_control: str
    gradient_control: str

    @classmethod
    def of(cls, arm: str, initial: str) -> Variant:
        """Return the variant of an evolved arm, and look its controls up in the table."""
        controls = {other.method: other.name for other in _ARMS if other.control_for == arm}
        return cls(arm, initial, controls["evolution"], controls["gradient"])


# The main variant starts each trial from one network, and always applies Pareto selection.
PARETO = Variant.of("srne_pareto", initial="founder")
# The literal variant starts from a mix of pretrained networks, and applies Pareto selection only
# while every equation of every network is valid.
LITERAL = Variant.of("srne", initial="best_founder")
# In the history table, this arm holds those trials of the main variant that outlast the controls.
LONG_TRIALS = f"{PARETO.arm}_long"


class ArmTable:
    """The table holds the arms of one config, and knows the number and length of their trials.

    Attributes:
        variants: The arms that `srne.pareto.variants` derives from `srne_pareto`.
        repaired: The arm `repaired`, followed by those of its ablations that are run.
        control_generations: The length of a control's trials, in generations.
    """

    def __init__(self, settings: Srne) -> None:
        self.settings = settings
        self.variants = list(settings.pareto.variants)
        self.repaired = ["repaired", *settings.repaired.ablations]
        self.control_generations = min(
            settings.evolve.control_generations, settings.evolve.generations
        )
        self._arms = {
            name: arm
            for name, arm in BUILT_IN.items()
            if settings.literal.controls or arm.control_for != LITERAL.arm
        }
        for name in self.variants:
            selection = settings.variant(name).selection
            self._arms[name] = self._copy_of(PARETO.arm, name)._replace(selection=selection)
        for name in settings.repaired.variants:
            self._arms[name] = self._copy_of("repaired", name)

    def __getitem__(self, name: str) -> Arm:
        return self._arms[name]

    def made_by(self, *methods: Method) -> list[str]:
        """Return the arms whose networks are made in one of these ways."""
        return [arm.name for arm in self._arms.values() if arm.method in methods]

    def runs(self, name: str) -> int:
        """Return how many seeds or trials an arm has."""
        settings, arm = self.settings, self[name]
        match arm.method:
            case "pretraining":
                return settings.seeds
            case "leak":
                return settings.leaky_seeds
            case "repair" if name == "repaired":
                return settings.repaired.seeds
            case "repair":
                return settings.repaired.ablation_seeds
            case "evolution" | "gradient" if arm.mixed_pool:
                return settings.literal.trials or settings.trials
            case "evolution" if name in self.variants:
                return settings.pareto.variant_trials
            case "evolution":
                return settings.pareto_trials
            case "gradient":
                return settings.gradient_trials
        return 1

    def goes_beyond_controls(self, name: str) -> bool:
        """Return whether an evolved arm has full-length trials, which can later be continued."""
        return not self[name].control_for and name not in self.variants

    def generations(self, name: str, trial: int) -> int:
        """Return a trial's length. Only the first `srne.trials` trials outlast the controls."""
        if name == LITERAL.arm:
            return self.settings.literal.generations or self.settings.evolve.generations
        is_long = self.goes_beyond_controls(name) and trial < self.settings.trials
        return self.settings.evolve.generations if is_long else self.control_generations

    def milestones(self, name: str) -> list[int]:
        """Return the generations, besides the last, whose best individual is scored."""
        if self.goes_beyond_controls(name):
            return [0, self.settings.evolve.control_generations]
        return [0] if name in self.variants else []

    def pool(self, name: str, trial: int) -> list[int]:
        """Return the seeds of the pretrained networks from which a trial draws its initial ones."""
        seeds = self.settings.seeds
        return list(range(seeds)) if self[name].mixed_pool else [trial % seeds]

    def _copy_of(self, base: str, name: str) -> Arm:
        """Return a copy of the arm `base` under a name that the config gives."""
        return self[base]._replace(name=name, style=style_from_name(name), target=EXTRAS)


def style_of(name: str) -> ArmStyle:
    """Return an arm's label, colour and marker. A user's own arm gets them from its name."""
    return BUILT_IN[name].style if name in BUILT_IN else style_from_name(name)


def in_order(names: Iterable[str]) -> list[str]:
    """Return each arm once, in the order in which figures draw them."""
    return ordered_like(BUILT_IN, names)


def variants_in(table: pd.DataFrame) -> list[Variant]:
    """Return the variants that a table of results has rows for, with the main one first."""
    return [variant for variant in (PARETO, LITERAL) if (table["arm"] == variant.arm).any()]
