"""The SRNE study's table of arms, which its rules, summaries, figures and claims read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from askfit.studies.common.arms import ArmStyle, ordered_like, style_from_name
from askfit.studies.srne.settings import Selection, Srne

if TYPE_CHECKING:  # The workflow loads this module at each start, and pandas is slow to import.
    import pandas as pd

PAPER, EXTRAS = "srne", "srne_extras"  # These are the study's two targets.

# How an arm's networks are made. A `derived` arm has no jobs, since it is part of another's trials.
Method = Literal[
    "pretraining", "evolution", "gradient", "derived", "leak", "baseline", "pysr", "repair"
]


class Arm(NamedTuple):
    """One row of the table."""

    name: str
    look: ArmStyle
    method: Method
    target: str = EXTRAS
    seed_label: str = ""  # Trial k of the arms that share a label makes the same random draws.
    control_for: str | None = None
    selection: Selection = Selection()  # Only evolution reads it.
    mixed_pool: bool = False  # Its initial networks come from all seeds, and not trial k's alone.


_ALWAYS_PARETO, _CE_ONLY = Selection(always_pareto=True), Selection(numeric=False)

# The colours are mostly Okabe and Ito's, which are safe for colour-blind readers. Figures draw the
# arms in this order.
_ROWS = [
    Arm("pysr", ArmStyle("PySR", "#E69F00"), "pysr", PAPER),
    Arm("pretrained", ArmStyle("Pretrained", "#777777"), "pretraining", PAPER, "pretrain srne"),
    Arm("founder", ArmStyle("Founder", "#000000", "D"), "derived", PAPER),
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
    Arm("best_founder", ArmStyle("Best founder", "#000000", "D"), "derived"),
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
        "pretrain srne",
    ),
    Arm("symbolicgpt", ArmStyle("SymbolicGPT", "#332288", "s"), "baseline", PAPER, "rival"),
    Arm("nesymres", ArmStyle("NeSymReS", "#999933", "^"), "baseline", PAPER, "rival"),
    Arm("symformer", ArmStyle("Symformer", "#882255", "D"), "baseline", PAPER, "rival"),
    Arm("repaired", ArmStyle("Repaired", "#56B4E9", "*"), "repair", seed_label="repaired"),
]
BUILT_IN = {arm.name: arm for arm in _ROWS}
NEURAL_BASELINES = [arm.name for arm in _ROWS if arm.method == "baseline"]
EXTRA_ARMS = [arm.name for arm in _ROWS if arm.target == EXTRAS]


def look(name: str) -> ArmStyle:
    """Return how an arm is drawn."""
    return BUILT_IN[name].look if name in BUILT_IN else style_from_name(name)


def in_order(names: Iterable[str]) -> list[str]:
    """Return each arm once, in the order in which figures draw them."""
    return ordered_like(BUILT_IN, names)


class ArmTable:
    """The arms that one config runs, with the number and the length of each one's trials."""

    def __init__(self, settings: Srne) -> None:
        self.settings = settings
        self.variants = list(settings.pareto.variants)
        self.repaired = ["repaired", *settings.repaired.ablations]
        self.control_generations = min(
            settings.evolve.control_generations, settings.evolve.generations
        )
        self._arms = dict(BUILT_IN)
        for name in self.variants:
            selection = settings.variant(name).selection
            self._arms[name] = self._variant(PARETO.arm, name)._replace(selection=selection)
        for name in settings.repaired.variants:
            self._arms[name] = self._variant("repaired", name)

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
                return settings.trials
            case "evolution" if name in self.variants:
                return settings.pareto.variant_trials
            case "evolution":
                return settings.pareto_trials
            case "gradient":
                return settings.gradient_trials
        return 1

    def goes_beyond_controls(self, name: str) -> bool:
        """Whether an evolved arm has trials of the full length, which can later be continued."""
        return not self[name].control_for and name not in self.variants

    def generations(self, name: str, trial: int) -> int:
        """Return a trial's length. Only the first `srne.trials` can outlast the controls."""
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

    def _variant(self, base: str, name: str) -> Arm:
        return self[base]._replace(name=name, look=style_from_name(name), target=EXTRAS)


class Variant(NamedTuple):
    """One way to read the paper's evolution: its arm, its initial network and its two controls."""

    arm: str
    founder: str  # its best individual at generation 0
    ce_control: str  # selected by cross-entropy alone
    gradient_control: str  # the same compute, spent on gradient descent

    @classmethod
    def of(cls, arm: str, founder: str) -> Variant:
        controls = {row.method: row.name for row in _ROWS if row.control_for == arm}
        return cls(arm, founder, controls["evolution"], controls["gradient"])


# One initial network a trial, and Pareto selection in every generation.
PARETO = Variant.of("srne_pareto", "founder")
# Mixed initial networks, and Pareto selection only while every network's equations are all valid.
LITERAL = Variant.of("srne", "best_founder")


def variants_in(table: pd.DataFrame) -> list[Variant]:
    """Return the readings that a table of results has rows for, with the main one first."""
    return [reading for reading in (PARETO, LITERAL) if (table["arm"] == reading.arm).any()]


def main_variant(table: pd.DataFrame) -> Variant:
    """The reading that the paper's figures, tables and claims show."""
    return variants_in(table)[0]


def tests_of(tests: pd.DataFrame, arm: str) -> pd.DataFrame:
    """One arm's significance tests. The first release's table is all the literal arm's."""
    return tests[tests["arm"] == arm] if "arm" in tests else tests
