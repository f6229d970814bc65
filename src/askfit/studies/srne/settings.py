"""The schema of the config's sections `srne` and `baselines`.

config.yaml and workflow/config/srne_extras.yaml explain each key.
"""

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
    PathName,
    PysrBudget,
    check_arm_name,
    with_overrides,
)

VariantName = Annotated[str, check_arm_name("srne_pareto_[a-z0-9_]+", start="srne_pareto_")]
RepairName = Annotated[str, check_arm_name("repaired_[a-z0-9_]+", start="repaired_")]


class SrneCorpus(Section):
    """`srne.corpus` says how many equations are drawn, and where they are measured."""

    train: AtLeastTwo
    validation: PositiveInt
    shards: PositiveInt
    max_tokens: Annotated[int, Field(ge=13, le=100)]  # The longest benchmark has 13.
    x_limit: Annotated[float, Field(ge=0.01, le=100)]  # Any less, and curves look flat.
    points: Annotated[int, Field(ge=4)]  # `repaired` interpolates them with cubics.

    @model_validator(mode="after")
    def _no_shard_is_empty(self) -> Self:
        if self.shards > self.train:
            raise ValueError(f"shards ({self.shards}) exceeds train ({self.train})")
        return self


class Breeding(Section):
    """These keys of `srne.evolve` say how children are made."""

    parents: AtLeastTwo
    crossover_rate: Fraction
    mutation_rate: Fraction
    mutation_size: NonNegativeFloat


class Selection(Section):
    """This says how the survivors are chosen. The defaults are the paper's, read literally."""

    numeric: bool = True  # If false, cross-entropy alone decides.
    always_pareto: bool = False  # If true, an infinite MSE does not switch it off.
    bounded_error: bool = False  # If true, an MSE is divided by y's variance, and capped at 1.
    fresh_equations: bool = False  # If true, each generation is scored on new equations.


class ParetoVariant(Breeding):
    """These are the settings of `srne_pareto`, or of one of its variants."""

    founder_epochs: PositiveFloat | None = None  # These replace pretraining's epochs.
    bounded_error: bool = False
    fresh_equations: bool = False

    @property
    def selection(self) -> Selection:
        """Return its selection, which uses both objectives in every generation."""
        changes = self.model_dump(include={"bounded_error", "fresh_equations"})
        return Selection(always_pareto=True, **changes)


class Pareto(Section):
    """`srne.pareto` sets the trials of `srne_pareto`, of its controls and of its variants."""

    trials: PositiveInt | None
    gradient_trials: PositiveInt | None
    variant_trials: PositiveInt
    variants: dict[VariantName, dict[str, Any]]


class LiteralArm(Section):
    """`srne.literal` sets the trials of the arm `srne`, which follows the paper to the letter."""

    trials: PositiveInt | None
    generations: PositiveInt | None
    controls: bool


class Evolution(Breeding):
    """`srne.evolve` says how children are made, and how long a trial lasts."""

    generations: PositiveInt
    control_generations: PositiveInt
    equations: PositiveInt


class SrneTest(Section):
    """`srne.test` sets the size of each test set."""

    held_out: PositiveInt
    novel: Annotated[int, Field(ge=1, le=10_000)]
    benchmark: PositiveInt
    file: PathName | None = None  # It holds a researcher's own equations.


class Stream(Section):
    """These keys of `srne.repaired.method` say which equations it learns from."""

    equations: Annotated[int, Field(ge=100)]
    longest: Annotated[int, Field(ge=3)]
    length_power: Fraction
    canonical: bool


class Repair(Stream, Training):
    """`srne.repaired.method` sets the repaired method's data, network and training."""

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
    """`srne.repaired.sampling` sets the protocol `sampled`."""

    samples: Annotated[int, Field(ge=1, le=100_000)]
    temperature: Annotated[float, Field(ge=0.1, le=10)]


class Repaired(Section):
    """`srne.repaired` holds the repaired method and its ablations."""

    seeds: PositiveInt
    ablation_seeds: PositiveInt
    method: Repair
    sampling: Sampling
    ablations: Annotated[tuple[RepairName, ...], UNORDERED]
    variants: dict[RepairName, dict[str, Any]]

    def method_of(self, arm: str) -> Repair:
        """Return the method of `repaired`, or of one of its variants."""
        return with_overrides(self.method, self.variants.get(arm, {}), f"variants.{arm}")

    @model_validator(mode="after")
    def _ablations_are_variants(self) -> Self:
        for name in self.variants:
            self.method_of(name)
        for name in self.ablations:
            if name not in self.variants:
                raise ValueError(f"ablations: {name} must be in variants")
        return self


class FullSize(Section):
    """`srne.full_size` sets the one trial that has a network of the paper's size under any preset.

    `model` and `pretrain` hold what differs from `srne.model` and `srne.pretrain`.
    """

    model: dict[str, Any]
    pretrain: dict[str, Any]
    generations: PositiveInt


class Srne(Section):
    """The section `srne` holds all settings of the SRNE study and its extras."""

    seeds: PositiveInt
    trials: PositiveInt
    leaky_seeds: PositiveInt
    corpus: SrneCorpus
    model: Network
    pretrain: Training
    evolve: Evolution
    test: SrneTest
    repaired: Repaired
    pareto: Pareto
    literal: LiteralArm
    full_size: FullSize

    @property
    def full_size_model(self) -> Network:
        """Return the network of the target `srne_full_size`."""
        return with_overrides(self.model, self.full_size.model, "full_size.model")

    @property
    def full_size_pretraining(self) -> Training:
        """Return that network's pretraining."""
        return with_overrides(self.pretrain, self.full_size.pretrain, "full_size.pretrain")

    @property
    def pareto_trials(self) -> int:
        """Return the number of trials of `srne_pareto`, and of its cross-entropy control."""
        return self.pareto.trials or self.trials

    @property
    def gradient_trials(self) -> int:
        """Return the number of trials of its gradient control, each paired with one of its own."""
        return min(self.pareto.gradient_trials or self.pareto_trials, self.pareto_trials)

    @property
    def breeding(self) -> Breeding:
        """Return the keys of `evolve` that say how children are made."""
        return Breeding(**self.evolve.model_dump(include=set(Breeding.model_fields)))

    def variant(self, arm: str) -> ParetoVariant:
        """Return the settings of `srne_pareto`, or of one of `pareto.variants`."""
        changes = self.pareto.variants.get(arm, {})
        return with_overrides(
            ParetoVariant(**dict(self.breeding)), changes, f"pareto.variants.{arm}"
        )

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
        stop = min(self.evolve.control_generations, self.evolve.generations)
        if self.literal.controls and (self.literal.generations or stop) < stop:
            raise ValueError(
                f"literal.generations must be at least {stop}, where the controls stop, unless "
                "literal.controls is false"
            )
        _ = self.full_size_pretraining  # This raises if one of its keys is faulty.
        if self.model.batch_norm or self.full_size_model.batch_norm:
            raise ValueError("model.batch_norm must be false: its statistics cannot be evolved")
        return self


class Pysr(PysrBudget):
    """`baselines.pysr` says whether PySR runs, in how many jobs, and with what budget."""

    enabled: bool
    shards: Annotated[int, Field(ge=1, le=5)]


class Symformer(BaselineNetwork):
    """`baselines.symformer` sets Symformer's size, training and search."""

    samples: PositiveInt
    top_k: PositiveInt
    model: SymformerNetwork


class Baselines(Section):
    """The section `baselines` holds the settings of PySR and Symformer."""

    pysr: Pysr
    symformer: Symformer
