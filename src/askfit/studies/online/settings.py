"""The schema of the config's section `online`. workflow/config/online.yaml explains each key."""

from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from askfit.nets.settings import AtLeastTwo, Fraction, Section
from askfit.studies.common.settings import UNORDERED
from askfit.studies.quosr.settings import Adaptive, Name

VARIABLES = (2, 3, 4)
POLICY_ARM = "learned"  # This arm is askfit's own query policy.
CONTROL_SUFFIX = "_misled"  # A shuffled-response control is named as in the other studies.
Points = Annotated[int, Field(ge=3, le=1000)]
LawCount = Annotated[int, Field(ge=2 * len(VARIABLES))]  # Each law needs a partner of its size.


class LawCounts(Section):
    """`online.laws` gives the number of generated laws in each split."""

    train: LawCount
    validation: LawCount
    test: LawCount


class Online(Section):
    """The section `online` holds all settings of the study of designs in several variables."""

    laws: LawCounts
    noise: Fraction
    tolerance: PositiveFloat
    points: Annotated[tuple[Points, ...], Field(min_length=1), UNORDERED]
    focus_points: Points
    uniform_points: Annotated[tuple[Points, ...], UNORDERED]
    effort: Annotated[float, Field(gt=0, le=100)]
    shards: PositiveInt
    seeds: PositiveInt
    networks: Annotated[tuple[Name, ...], UNORDERED]
    query: dict[str, Any]
    policy: Adaptive
    training_points: AtLeastTwo
    own_designs: Annotated[tuple[Name, ...], UNORDERED]

    @property
    def trained_arms(self) -> list[str]:
        """Return the arms that are trained, and so have several seeds."""
        return [POLICY_ARM, *self.networks]

    @property
    def adaptive_arms(self) -> list[str]:
        """Return the arms that may use the responses so far, and so get a control."""
        return ["committee", *self.trained_arms, *self.own_designs]

    def budgets_of(self, arm: str, seed: int = 0) -> list[int]:
        """Return the numbers of points with which an arm is scored.

        Fitting takes most of the study's time, so controls and further seeds get only one budget.
        """
        if seed or arm.endswith(CONTROL_SUFFIX):
            return [self.focus_points]
        return sorted({*self.points, *(self.uniform_points if arm == "uniform" else ())})

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.focus_points not in self.points:
            raise ValueError("focus_points should be one of points")
        if self.shards > self.laws.test:
            raise ValueError("shards should be at most laws.test")
        return self
