"""The `engine` section. `config.yaml` explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from askfit.nets.settings import AtLeastTwo, Fraction, Section, Training
from askfit.studies.common.settings import UNORDERED, Nodes, PathName, PysrBudget


class EngineCorpus(Section):
    """`engine.corpus`: the draws that make the library, and its training rows."""

    skeletons: NonNegativeInt
    textbook: AtLeastTwo
    rows_per_form: PositiveInt


class ProposerTraining(Training):
    """`engine.proposer`: the network that ranks the library, and its training."""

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
    # The first release's configs lack these.
    several: PathName | None = None
    real_noise: AtLeastTwo = 300
    intervals: AtLeastTwo = 2000
    defaults: AtLeastTwo = 504
    bands: AtLeastTwo = 280
    pysr_noise: Annotated[tuple[Fraction, ...], Field(min_length=1), UNORDERED] | None = None
    every: PositiveInt
    noise: Annotated[tuple[Fraction, ...], Field(min_length=1), UNORDERED]
    efforts: Annotated[
        tuple[Annotated[float, Field(gt=0, le=100)], ...], Field(min_length=1), UNORDERED
    ]

    @model_validator(mode="after")
    def _pysr_runs_at_a_level(self) -> Self:
        if not {*(self.pysr_noise or ())} <= {*self.noise}:
            raise ValueError("pysr_noise may have only levels that noise has")
        return self


class Discover(Section):
    every: PositiveInt
    points: Annotated[int, Field(ge=2, le=1000)]
    noise: Fraction


class OperonBudget(Section):
    """Operon's search for one case. `max_length` is in nodes."""

    evaluations: PositiveInt
    population: Annotated[int, Field(ge=10)]
    optimizer_iterations: NonNegativeInt
    max_length: Nodes


class Operon(OperonBudget):
    enabled: bool


class Several(Section):
    """`engine.several`: laws of several variables."""

    generated: AtLeastTwo = 30
    rows: Annotated[int, Field(ge=8)] = 256
    noise: Annotated[float, Field(gt=0, le=1)] = 0.01
    few_rows: Annotated[int, Field(ge=8)] = 40
    spare_columns: Annotated[int, Field(ge=1, le=30)] = 3
    boxes: Annotated[int, Field(ge=4)] = 100
    box_points: Annotated[int, Field(ge=2, le=1000)] = 20
    box_noise: Fraction = 0.03
    pysr: PysrBudget = PysrBudget(iterations=15, populations=15, max_size=30)
    pysr_every: PositiveInt = 3
    operon: OperonBudget = OperonBudget(
        evaluations=250_000, population=1000, optimizer_iterations=10, max_length=40
    )

    @model_validator(mode="after")
    def _few_are_fewer(self) -> Self:
        if self.few_rows >= self.rows:
            raise ValueError("few_rows should be fewer than rows")
        return self


class Engine(Section):
    """The whole section."""

    corpus: EngineCorpus
    proposer: ProposerTraining
    policy: dict[str, Any]
    test: EngineTest
    discover: Discover
    pysr: PysrBudget
    operon: Operon
    several: Several = Several()
