"""The `srne` and `baselines` sections. `config.yaml` explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from askfit.nets.settings import (
    AtLeastTwo,
    Fraction,
    Network,
    Section,
    SymformerNetwork,
    Training,
    check_heads,
)
from askfit.studies.common.settings import (
    UNORDERED,
    BaselineNetwork,
    PysrBudget,
    check_arm_name,
    with_overrides,
)

VariantName = Annotated[str, check_arm_name("srne_pareto_[a-z0-9_]+", start="srne_pareto_")]
RepairName = Annotated[str, check_arm_name("repaired_[a-z0-9_]+", start="repaired_")]


class SrneCorpus(Section):
    """`srne.corpus`: how many equations are drawn, and where they are measured."""

    train: AtLeastTwo
    validation: PositiveInt
    shards: PositiveInt
    max_tokens: Annotated[int, Field(ge=13, le=100)]  # the longest benchmark has 13
    x_limit: Annotated[float, Field(ge=0.01, le=100)]  # any closer, and curves look constant
    points: Annotated[int, Field(ge=4)]  # `repaired` lays cubics through them

    @model_validator(mode="after")
    def _no_shard_is_empty(self) -> Self:
        if self.shards > self.train:
            raise ValueError(f"shards ({self.shards}) exceeds train ({self.train})")
        return self


class Breeding(Section):
    """The keys of `srne.evolve` that say how children are made."""

    parents: AtLeastTwo
    crossover_rate: Fraction
    mutation_rate: Fraction
    mutation_size: NonNegativeFloat


class Selection(Section):
    """How the survivors are chosen. The defaults are the paper's, read literally."""

    numeric: bool = True  # false selects by CE alone
    always_pareto: bool = False  # also while some network has an infinite MSE
    bounded_error: bool = False  # an equation's MSE counts over y's variance, and up to 1
    fresh_equations: bool = False  # each generation is scored on new ones


class Variant(Breeding):
    """`srne_pareto`, or one of its variants."""

    founder_epochs: PositiveFloat | None = None  # of pretraining, in place of the usual number
    bounded_error: bool = False
    fresh_equations: bool = False

    @property
    def selection(self) -> Selection:
        """Pareto selection in every generation."""
        changes = self.model_dump(include={"bounded_error", "fresh_equations"})
        return Selection(always_pareto=True, **changes)


class Pareto(Section):
    """`srne.pareto`. Every key has a default, since the first release's configs have none."""

    trials: PositiveInt | None = None
    gradient_trials: PositiveInt | None = None
    variant_trials: PositiveInt = 3
    variants: dict[VariantName, dict[str, Any]] = Field(default_factory=dict)


class Evolution(Breeding):
    generations: PositiveInt
    control_generations: PositiveInt
    equations: PositiveInt


class SrneTest(Section):
    held_out: PositiveInt
    novel: Annotated[int, Field(ge=1, le=10_000)]
    benchmark: PositiveInt


class Stream(Section):
    """The keys of `srne.repaired.method` that say which equations it learns from."""

    equations: Annotated[int, Field(ge=100)]
    longest: Annotated[int, Field(ge=3)]
    length_power: Fraction
    canonical: bool


class Repair(Stream, Training):
    """`srne.repaired.method`: its stream, its network and its training."""

    encoder: Literal["curve", "pointnet"]
    grid: AtLeastTwo
    hidden: PositiveInt
    encoder_blocks: PositiveInt
    width: PositiveInt
    blocks: PositiveInt
    heads: PositiveInt
    numeric_weight: NonNegativeFloat
    numeric_rows: PositiveInt
    numeric_samples: AtLeastTwo
    step_cost: PositiveFloat

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        check_heads(self.heads, width=self.width)
        if 2 * self.numeric_rows > self.batch_size:
            raise ValueError(f"numeric_rows must be at most half of batch_size ({self.batch_size})")
        return self


class Sampling(Section):
    """`srne.repaired.sampling`: the protocol `sampled`."""

    samples: Annotated[int, Field(ge=1, le=100_000)]
    temperature: Annotated[float, Field(ge=0.1, le=10)]


class Repaired(Section):
    seeds: PositiveInt
    ablation_seeds: PositiveInt
    method: Repair
    sampling: Sampling
    ablations: Annotated[tuple[RepairName, ...], UNORDERED]
    variants: dict[RepairName, dict[str, Any]]

    def method_of(self, arm: str) -> Repair:
        return with_overrides(self.method, self.variants.get(arm, {}), f"variants.{arm}")

    @model_validator(mode="after")
    def _ablations_are_variants(self) -> Self:
        for name in self.variants:
            self.method_of(name)
        for name in self.ablations:
            if name not in self.variants:
                raise ValueError(f"ablations: {name} must be in variants")
        return self


class Srne(Section):
    """The whole section."""

    seeds: PositiveInt
    trials: PositiveInt
    leaky_seeds: PositiveInt
    corpus: SrneCorpus
    model: Network
    pretrain: Training
    evolve: Evolution
    test: SrneTest
    repaired: Repaired
    pareto: Pareto = Pareto()

    @property
    def pareto_trials(self) -> int:
        """The trials of `srne_pareto`, and of its CE-only control."""
        return self.pareto.trials or self.trials

    @property
    def gradient_trials(self) -> int:
        """The trials of its gradient control, each paired with one of `srne_pareto`."""
        return min(self.pareto.gradient_trials or self.pareto_trials, self.pareto_trials)

    @property
    def breeding(self) -> Breeding:
        """The keys of `evolve` that do not say how long a trial is."""
        return Breeding(**self.evolve.model_dump(include=set(Breeding.model_fields)))

    def variant(self, arm: str) -> Variant:
        """The method of `srne_pareto`, or of one of `pareto.variants`."""
        changes = self.pareto.variants.get(arm, {})
        return with_overrides(Variant(**dict(self.breeding)), changes, f"pareto.variants.{arm}")

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.model.context < self.corpus.max_tokens + 2:
            raise ValueError(
                f"model.context ({self.model.context}) must exceed corpus.max_tokens "
                f"({self.corpus.max_tokens}) by 2"
            )
        for arm in ["repaired", *self.repaired.variants]:
            longest = self.repaired.method_of(arm).longest
            if longest > self.corpus.max_tokens:
                key = "method" if arm == "repaired" else f"variants.{arm}"
                raise ValueError(
                    f"repaired.{key}.longest ({longest}) must not exceed "
                    f"corpus.max_tokens ({self.corpus.max_tokens})"
                )
        for arm in self.pareto.variants:
            if arm == "srne_pareto_long" or arm.endswith("_founder"):
                raise ValueError(
                    f"pareto.variants.{arm}: the tables keep srne_pareto_long, and names that end "
                    "in _founder, for arms of their own"
                )
            self.variant(arm)
        if self.model.batch_norm:
            raise ValueError("model.batch_norm must be false: its statistics cannot be evolved")
        return self


class Pysr(PysrBudget):
    enabled: bool
    shards: Annotated[int, Field(ge=1, le=5)]


class Symformer(BaselineNetwork):
    samples: PositiveInt
    top_k: PositiveInt
    model: SymformerNetwork


class Baselines(Section):
    """The section `baselines`: PySR and Symformer."""

    pysr: Pysr
    symformer: Symformer
