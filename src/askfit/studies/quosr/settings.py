"""The schema of the config's section `quosr`.

config.yaml and workflow/config/quosr_extras.yaml explain each key.
"""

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

UNGUARDED = "_unguarded"  # An arm without the repulsion penalty has this ending.

Name = Annotated[str, check_arm_name("[a-z][a-z0-9_]*", start="a letter")]


class QuosrCorpus(Section):
    """`quosr.corpus` says how functions are drawn, and where they are measured and scored."""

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
    """`quosr.model` sets SymbolicGPT's size, and how it splits a skeleton into tokens."""

    tokens: Literal["characters", "symbols"]


class Protocols(Section):
    """These keys of `quosr.test` say how SymbolicGPT is decoded and its constants are fitted."""

    nucleus: Annotated[float, Field(gt=0, le=1)]
    candidates: PositiveInt
    starts: PositiveInt


class QuosrTest(Protocols):
    """`quosr.test` says which test sets there are, and how they are scored."""

    cases: AtLeastTwo
    fewer_points: Annotated[tuple[AtLeastTwo, ...], Field(min_length=1)]
    file: Annotated[str, Field(min_length=1)] | None
    download: bool | None
    url: Annotated[str, Field(pattern=r"^https?://")] | None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None


class Nesymres(BaselineNetwork):
    """`quosr.nesymres` sets NeSymReS's size, training and search."""

    model: SetNetwork
    beams: PositiveInt
    starts: PositiveInt


class Controls(Section):
    """`quosr.controls` sets the budgets of the regressors without a network."""

    skeletons: PositiveInt
    starts: PositiveInt
    true_starts: PositiveInt


class Budgets(Section):
    """`quosr.budgets` sets the tests with few, noisy points."""

    skeletons: PositiveInt
    points: Annotated[tuple[AtLeastTwo, ...], Field(min_length=1)]
    noise: Annotated[tuple[Fraction, ...], Field(min_length=1)]
    cases: AtLeastTwo
    focus_points: AtLeastTwo
    focus_noise: Fraction
    room_points: Annotated[tuple[AtLeastTwo, ...], Field(min_length=1)]
    askers: Annotated[tuple[Name, ...], UNORDERED]
    curves: PositiveInt
    validation: AtLeastTwo


class Improved(Training):
    """`quosr.improved` sets the size and training of the policy of `query_improved`."""

    hidden: PositiveInt
    exploration: PositiveFloat
    validation: AtLeastTwo


class Adaptive(Training):
    """`quosr.features.adaptive` sets the size and training of the policy of `query_adaptive`."""

    hidden: PositiveInt


class Features(Section):
    """`quosr.features` sets the test on curves that have one sharp feature."""

    points: Annotated[int, Field(ge=4)]
    noise: Fraction
    train: AtLeastTwo
    cases: AtLeastTwo
    validation: AtLeastTwo
    curves: PositiveInt
    askers: Annotated[tuple[Name, ...], UNORDERED]
    adaptive: Adaptive


class Quosr(Section):
    """The section `quosr` holds all settings of the QUOSR study and its extras."""

    seeds: PositiveInt
    designs: Annotated[tuple[Name, ...], UNORDERED]
    extra_designs: Annotated[tuple[Name, ...], UNORDERED]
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
    features: Features

    def query_of(self, arm: str) -> Query | None:
        """Return the settings of an arm's query network, or None if it has none."""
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
