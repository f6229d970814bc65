"""The `engine` section. `config.yaml` explains each key."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from askfit.nets.settings import AtLeastTwo, Section, Share, Training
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
    real_noise: AtLeastTwo = 300  # the first release's configs lack it
    every: PositiveInt
    noise: Annotated[tuple[Share, ...], Field(min_length=1), UNORDERED]
    efforts: Annotated[
        tuple[Annotated[float, Field(gt=0, le=100)], ...], Field(min_length=1), UNORDERED
    ]


class Discover(Section):
    every: PositiveInt
    points: Annotated[int, Field(ge=2, le=1000)]
    noise: Share


class OperonBudget(Section):
    """Operon's search for one case. `max_length` is in nodes."""

    evaluations: PositiveInt
    population: Annotated[int, Field(ge=10)]
    optimizer_iterations: NonNegativeInt
    max_length: Nodes


class Operon(OperonBudget):
    enabled: bool


class Engine(Section):
    """The whole section."""

    corpus: EngineCorpus
    proposer: ProposerTraining
    policy: dict[str, Any]
    test: EngineTest
    discover: Discover
    pysr: PysrBudget
    operon: Operon
