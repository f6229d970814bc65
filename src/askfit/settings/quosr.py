"""The `quosr` section. `config.yaml` explains each key."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from askfit.settings.base import AtLeastTwo, Network, Section, Training


class QuosrCorpus(Section):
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


class Query(Training):
    latent: PositiveInt
    hidden: PositiveInt
    points_per_step: PositiveInt
    temperature: PositiveFloat
    repulsion: NonNegativeFloat
    repulsion_width: PositiveFloat
    slope_clip: NonNegativeFloat


class SymbolicGpt(Network):
    tokens: Literal["characters", "symbols"]


class Protocols(Section):
    nucleus: Annotated[float, Field(gt=0, le=1)]
    candidates: PositiveInt
    starts: PositiveInt


class QuosrTest(Protocols):
    cases: AtLeastTwo
    file: Annotated[str, Field(min_length=1)] | None


class Quosr(Section):
    seeds: PositiveInt
    designs: tuple[Literal["uniform", "normal", "query"], ...]
    corpus: QuosrCorpus
    query: Query
    model: SymbolicGpt
    pretrain: Training
    finetune: Training
    test: QuosrTest

    @field_validator("designs")
    @classmethod
    def _uniform_is_the_reference(cls, designs: tuple[str, ...]) -> tuple[str, ...]:
        if "uniform" not in designs:
            raise ValueError("must include uniform, which the others are compared with")
        return tuple(sorted(set(designs)))

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        points, step = self.corpus.points, self.query.points_per_step
        if points % step or points == step:
            raise ValueError(
                f"corpus.points ({points}) must be a multiple of query.points_per_step ({step}), "
                "and larger"
            )
        if self.model.context <= self.corpus.max_characters:
            raise ValueError(
                f"model.context ({self.model.context}) must exceed corpus.max_characters "
                f"({self.corpus.max_characters})"
            )
        return self
