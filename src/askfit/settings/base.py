"""The base of every config section, and the sections that both studies use."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

Share = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]


class Section(BaseModel):
    # Not strict, because YAML reads 1e-4 as text, as does `--config` with every nested number.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        expected = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and expected is not bool:
            raise ValueError("this key does not take true or false")
        return None if value in ("null", "~") else value


SectionType = TypeVar("SectionType", bound=Section)


def check_heads(heads: int, **widths: int) -> None:
    for key, width in widths.items():
        if width % heads:
            raise ValueError(f"{key} ({width}) must be a multiple of heads ({heads})")


class Network(Section):
    width: PositiveInt
    blocks: PositiveInt
    heads: PositiveInt
    context: AtLeastTwo
    dropout: BelowOne
    batch_norm: bool
    layer_norm: bool

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        check_heads(self.heads, width=self.width)
        return self


class SetNetwork(Network):
    induced_blocks: PositiveInt
    inducing_points: PositiveInt
    pooled: PositiveInt


class SymformerNetwork(SetNetwork):
    encoder_width: PositiveInt

    @model_validator(mode="after")
    def _heads_share_the_encoder_too(self) -> Self:
        check_heads(self.heads, encoder_width=self.encoder_width)
        return self


class CurveNetwork(Network):
    grid: AtLeastTwo
    hidden: PositiveInt
    encoder_blocks: PositiveInt
    x_limit: PositiveFloat


class Training(Section):
    epochs: PositiveFloat
    batch_size: AtLeastTwo
    optimizer: Literal["adam", "sgd"]
    learning_rate: PositiveFloat
    schedule: Literal["constant", "cosine"]
    betas: tuple[BelowOne, BelowOne]
    weight_decay: NonNegativeFloat
    clip: PositiveFloat | None


class Rival(Section):
    """A network that is trained with a share of SymbolicGPT's epochs, at a rate of its own."""

    budget: PositiveFloat
    learning_rate: PositiveFloat

    def training(self, stage: Training) -> Training:
        epochs = stage.epochs * self.budget
        return stage.model_copy(update={"epochs": epochs, "learning_rate": self.learning_rate})


def named(pattern: str, start: str) -> AfterValidator:
    """Checks an arm's name, which becomes part of file names."""

    def check(name: str) -> str:
        if not re.fullmatch(pattern, name):
            raise ValueError(f"a name starts with {start}, and has only a-z, 0-9 and _")
        return name

    return AfterValidator(check)


def varied(base: SectionType, changes: Mapping[str, Any], key: str) -> SectionType:
    """`base` with some values changed. A fault is reported under `key`."""
    try:
        return type(base)(**dict(base) | dict(changes))
    except ValidationError as error:
        fault = error.errors()[0]
        reason = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        place = ".".join([key, *map(str, fault["loc"][:1])])
        raise ValueError(f"{place}: {reason.removeprefix('Value error, ')}") from None
