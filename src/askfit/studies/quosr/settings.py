"""The `quosr` section. `config.yaml` explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from askfit.nets.settings import AtLeastTwo, Fraction, Network, Query, Section, SetNetwork, Training
from askfit.studies.common.settings import (
    UNORDERED,
    BaselineNetwork,
    check_arm_name,
    with_overrides,
)

UNGUARDED = "_unguarded"  # ends the name of an arm that has no guard against collapse

Name = Annotated[str, check_arm_name("[a-z][a-z0-9_]*", start="a letter")]


class QuosrCorpus(Section):
    """`quosr.corpus`: how functions are drawn, and where they are measured and scored."""

    skeletons: AtLeastTwo
    constant_draws: PositiveInt
    validation: AtLeastTwo
    shards: PositiveInt
    max_depth: Annotated[int, Field(ge=1, le=3)]  # SymPy can take hours to expand a deeper tree
    max_characters: Annotated[int, Field(ge=10, le=200)]
    constant_range: Annotated[float, Field(gt=0, le=100)]
    x_limit: Annotated[float, Field(gt=0, le=100)]
    score_limit: PositiveFloat
    points: AtLeastTwo

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.shards > self.skeletons:
            raise ValueError(f"shards ({self.shards}) exceeds skeletons ({self.skeletons})")
        if self.score_limit <= self.x_limit:
            raise ValueError(
                f"score_limit ({self.score_limit}) must exceed x_limit ({self.x_limit})"
            )
        return self


class SymbolicGpt(Network):
    """`quosr.model`: the network, and how it spells a skeleton."""

    tokens: Literal["characters", "symbols"]


class Protocols(Section):
    """The keys of `quosr.test` that say how SymbolicGPT is decoded and fitted."""

    nucleus: Annotated[float, Field(gt=0, le=1)]
    candidates: PositiveInt
    starts: PositiveInt


class QuosrTest(Protocols):
    cases: AtLeastTwo
    fewer_points: Annotated[tuple[AtLeastTwo, ...], Field(min_length=1)]
    file: Annotated[str, Field(min_length=1)] | None
    download: bool | None = None  # None means that only the preset `paper` downloads.
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None


class Nesymres(BaselineNetwork):
    model: SetNetwork
    beams: PositiveInt
    starts: PositiveInt


class Controls(Section):
    """`quosr.controls`: the budgets of the regressors with no network."""

    skeletons: PositiveInt
    starts: PositiveInt
    true_starts: PositiveInt


class Budgets(Section):
    skeletons: PositiveInt
    points: Annotated[tuple[AtLeastTwo, ...], Field(min_length=1)]
    noise: Annotated[tuple[Fraction, ...], Field(min_length=1)]
    cases: AtLeastTwo
    focus_points: AtLeastTwo
    focus_noise: Fraction
    # These have defaults, since the first release's configs lack them.
    room_points: Annotated[tuple[AtLeastTwo, ...], Field(min_length=1)] = (6, 9, 30)
    askers: Annotated[tuple[Name, ...], UNORDERED] = ()
    curves: PositiveInt = 50_000
    validation: AtLeastTwo = 1000


class Improved(Training):
    """`quosr.improved`: the policy of the arm `query_improved`, and its training."""

    hidden: PositiveInt
    exploration: PositiveFloat
    validation: AtLeastTwo


class Adaptive(Training):
    """`quosr.features.adaptive`: the policy of the arm `query_adaptive`, and its training."""

    hidden: PositiveInt


class Features(Section):
    """`quosr.features`. Every key has a default, since the first release's configs have none."""

    points: Annotated[int, Field(ge=4)] = 12
    noise: Fraction = 0.05
    train: AtLeastTwo = 500_000
    cases: AtLeastTwo = 1000
    validation: AtLeastTwo = 500
    curves: PositiveInt = 20_000
    askers: Annotated[tuple[Name, ...], UNORDERED] = ("query",)
    adaptive: Adaptive = Adaptive(
        hidden=64,
        epochs=0.1,
        batch_size=16,
        optimizer="adam",
        learning_rate=3e-3,
        schedule="cosine",
        betas=(0.9, 0.99),
        weight_decay=0,
        clip=1,
    )


class Quosr(Section):
    """The whole section."""

    seeds: PositiveInt
    designs: Annotated[tuple[Name, ...], UNORDERED]
    extra_designs: Annotated[tuple[Name, ...], UNORDERED] = ()
    ablation_seeds: PositiveInt
    ablations: Annotated[tuple[Name, ...], UNORDERED]
    ablate_on_file: bool
    corpus: QuosrCorpus
    query: Query
    variants: dict[Name, dict[str, Any]]
    model: SymbolicGpt
    pretrain: Training
    finetune: Training
    test: QuosrTest
    nesymres: Nesymres
    controls: Controls
    budgets: Budgets
    improved: Improved
    features: Features = Features()

    def query_of(self, arm: str) -> Query | None:
        """The settings of an arm's query network, if it has one."""
        if arm in self.variants:
            return with_overrides(self.query, self.variants[arm], f"variants.{arm}")
        if (ablation := arm.removesuffix(UNGUARDED)) in self.ablations and ablation != arm:
            changes = self.variants[ablation] | {"repulsion": 0}
            return with_overrides(self.query, changes, f"variants.{ablation}")
        return self.query if arm == "query" else None

    @field_validator("designs")
    @classmethod
    def _the_references_are_there(cls, designs: tuple[str, ...]) -> tuple[str, ...]:
        if not {"uniform", "query"} <= set(designs):
            raise ValueError("must include uniform and query, which the others are compared with")
        return designs

    @model_validator(mode="after")
    def _variants_are_queries(self) -> Self:
        for name in self.variants:
            self.query_of(name)
        for name in self.ablations:
            if name not in self.variants or name in self.designs:
                raise ValueError(f"ablations: {name} must be in variants, and not in designs")
        for key, names in [("budgets", self.budgets.askers), ("features", self.features.askers)]:
            for name in names:
                if not self.query_of(name):
                    raise ValueError(f"{key}.askers: {name} must be query, or in variants")
        return self

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        points = self.corpus.points
        for query in filter(None, map(self.query_of, ["query", *self.variants])):
            if query.points_per_step >= points:
                raise ValueError(
                    f"corpus.points ({points}) must exceed query.points_per_step "
                    f"({query.points_per_step})"
                )
        for key, model in {"model": self.model, "nesymres.model": self.nesymres.model}.items():
            if model.context <= self.corpus.max_characters:
                raise ValueError(
                    f"{key}.context ({model.context}) must exceed corpus.max_characters "
                    f"({self.corpus.max_characters})"
                )
        if any(fewer >= points for fewer in self.test.fewer_points):
            raise ValueError(f"test.fewer_points must all be below corpus.points ({points})")
        return self
