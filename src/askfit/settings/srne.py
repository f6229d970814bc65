"""The `srne` and `baselines` sections. `config.yaml` explains each key."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from askfit.settings.base import AtLeastTwo, Network, Section, Share, Training


class SrneCorpus(Section):
    train: AtLeastTwo
    validation: PositiveInt
    shards: PositiveInt
    max_tokens: Annotated[int, Field(ge=13, le=100)]  # the longest benchmark has 13
    x_limit: Annotated[float, Field(gt=0, le=100)]
    points: AtLeastTwo

    @model_validator(mode="after")
    def _no_shard_is_empty(self) -> Self:
        if self.shards > self.train:
            raise ValueError(f"shards ({self.shards}) exceeds train ({self.train})")
        return self


class Breeding(Section):
    parents: AtLeastTwo
    crossover_rate: Share
    mutation_rate: Share
    mutation_size: NonNegativeFloat


class Evolution(Breeding):
    generations: PositiveInt
    equations: PositiveInt


class SrneTest(Section):
    held_out: PositiveInt
    novel: Annotated[int, Field(ge=1, le=10_000)]
    benchmark: PositiveInt


class Srne(Section):
    seeds: PositiveInt
    trials: PositiveInt
    corpus: SrneCorpus
    model: Network
    pretrain: Training
    evolve: Evolution
    test: SrneTest

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.model.context <= self.corpus.max_tokens:
            raise ValueError(
                f"model.context ({self.model.context}) must exceed corpus.max_tokens "
                f"({self.corpus.max_tokens})"
            )
        if self.model.batch_norm:
            raise ValueError("model.batch_norm must be false: its statistics cannot be evolved")
        return self


class Pysr(Section):
    enabled: bool
    shards: Annotated[int, Field(ge=1, le=5)]
    iterations: PositiveInt
    populations: PositiveInt
    max_size: Annotated[int, Field(ge=7, le=100)]


class Baselines(Section):
    pysr: Pysr
