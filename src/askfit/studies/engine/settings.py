"""The `engine` section. `config.yaml` explains each key."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from askfit.nets.settings import AtLeastTwo, Section, Share, Training
from askfit.studies.common.settings import Nodes, PathName, PysrBudget


class EngineCorpus(Section):
    skeletons: NonNegativeInt
    textbook: AtLeastTwo
    rows_per_form: PositiveInt


class ProposerTraining(Training):
    width: AtLeastTwo
    blocks: PositiveInt
    embedding: PositiveInt


class EngineTest(Section):
    weights: Literal["trained", "shipped"]
    rows: PathName | None
    formulas: PathName | None
    nist: PathName | None
    measured: PathName | None
    cases: AtLeastTwo
    every: PositiveInt
    noise: Annotated[tuple[Share, ...], Field(min_length=1)]
    efforts: Annotated[tuple[Annotated[float, Field(gt=0, le=100)], ...], Field(min_length=1)]

    @field_validator("noise", "efforts")
    @classmethod
    def _order_is_free(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(levels)))


class Discover(Section):
    every: PositiveInt
    points: Annotated[int, Field(ge=2, le=1000)]
    noise: Share


class OperonBudget(Section):
    evaluations: PositiveInt
    population: Annotated[int, Field(ge=10)]
    optimizer_iterations: NonNegativeInt
    max_length: Nodes


class Operon(OperonBudget):
    enabled: bool


class Engine(Section):
    corpus: EngineCorpus
    proposer: ProposerTraining
    policy: dict[str, Any]
    test: EngineTest
    discover: Discover
    pysr: PysrBudget
    operon: Operon
