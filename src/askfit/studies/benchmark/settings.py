"""The schema of `engine` and `srbench`. workflow/config/benchmark.yaml explains it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from askfit.nets.settings import AtLeastTwo, Fraction, Section, Training
from askfit.studies.common.settings import UNORDERED, Nodes, PathName, PysrBudget


class EngineCorpus(Section):
    """`engine.corpus` sets the draws that make the library of forms and its training rows."""

    skeletons: NonNegativeInt
    textbook: AtLeastTwo
    rows_per_form: PositiveInt


class ProposerTraining(Training):
    """`engine.proposer` sets the size and training of the network that ranks the library."""

    width: AtLeastTwo
    blocks: PositiveInt
    embedding: PositiveInt


class EngineTest(Section):
    """`engine.test` names the public test files, and sets the size of each test."""

    weights: Literal["trained", "shipped"]
    rows: PathName | None
    formulas: PathName | None
    nist: PathName | None
    measured: PathName | None
    cases: AtLeastTwo
    several: PathName | None
    real_noise: AtLeastTwo
    intervals: AtLeastTwo
    defaults: AtLeastTwo
    bands: AtLeastTwo
    pysr_noise: Annotated[tuple[Fraction, ...], Field(min_length=1), UNORDERED] | None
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
    """`engine.discover` sets the test in which designs choose the search's points."""

    every: PositiveInt
    points: Annotated[int, Field(ge=2, le=1000)]
    noise: Fraction


class OperonBudget(Section):
    """This is Operon's budget for one case. `max_length` counts nodes."""

    evaluations: PositiveInt
    population: Annotated[int, Field(ge=10)]
    optimizer_iterations: NonNegativeInt
    max_length: Nodes


class Operon(OperonBudget):
    """`engine.operon` says whether Operon runs, and with what budget."""

    enabled: bool


class Several(Section):
    """`engine.several` sets the tests on multivariate laws."""

    generated: AtLeastTwo
    rows: Annotated[int, Field(ge=8)]
    noise: Annotated[float, Field(gt=0, le=1)]
    few_rows: Annotated[int, Field(ge=8)]
    spare_columns: Annotated[int, Field(ge=1, le=30)]
    boxes: Annotated[int, Field(ge=4)]
    box_points: Annotated[int, Field(ge=2, le=1000)]
    box_noise: Fraction
    pysr: PysrBudget
    pysr_every: PositiveInt
    operon: OperonBudget

    @model_validator(mode="after")
    def _few_are_fewer(self) -> Self:
        if self.few_rows >= self.rows:
            raise ValueError("few_rows should be fewer than rows")
        return self


class Engine(Section):
    """The section `engine` holds all settings of the fitting tool's benchmark."""

    corpus: EngineCorpus
    proposer: ProposerTraining
    policy: dict[str, Any]
    test: EngineTest
    discover: Discover
    pysr: PysrBudget
    operon: Operon
    several: Several


class SrbenchTest(Section):
    """`srbench.test` names the public data that the section `engine` does not."""

    tabular: PathName | None


class Srbench(Section):
    """The section `srbench` sets the tests by SRBench's rules."""

    rows: Annotated[int, Field(ge=8)]
    noise: Annotated[tuple[Fraction, ...], Field(min_length=1), UNORDERED]
    suites: Annotated[tuple[str, ...], Field(min_length=1), UNORDERED]
    composite: AtLeastTwo
    effort: Annotated[float, Field(gt=0, le=100)]
    test: SrbenchTest
    splits: AtLeastTwo
    pysr: PysrBudget
    pysr_every: PositiveInt
    operon: OperonBudget
