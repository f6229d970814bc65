"""The sizes of networks and how they are trained, as sections of the config. No torch."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

Fraction = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]


class Section(BaseModel):
    """A part of the config: frozen, and with no unknown keys."""

    # Not strict, because YAML reads 1e-4 as text, as does `--config` with every nested number.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        expected = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and expected not in (bool, bool | None):
            raise ValueError("this key does not take true or false")
        return None if value in ("null", "~") else value


def check_heads(heads: int, **widths: int) -> None:
    """Raises unless each named width is a multiple of `heads`."""
    for key, width in widths.items():
        if width % heads:
            raise ValueError(f"{key} ({width}) must be a multiple of heads ({heads})")


class Network(Section):
    """A GPT's size. `context` is in tokens; `config.yaml` explains each key under `quosr.model`."""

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
    """A GPT with a Set Transformer for its encoder, as under `quosr.nesymres.model`."""

    induced_blocks: PositiveInt
    inducing_points: PositiveInt
    pooled: PositiveInt


class SymformerNetwork(SetNetwork):
    """The same, with an encoder of another width."""

    encoder_width: PositiveInt

    @model_validator(mode="after")
    def _heads_share_the_encoder_too(self) -> Self:
        check_heads(self.heads, encoder_width=self.encoder_width)
        return self


class CurveNetwork(Network):
    """A GPT with an MLP for its encoder, on `grid` nodes within plus or minus `x_limit`."""

    grid: AtLeastTwo
    hidden: PositiveInt
    encoder_blocks: PositiveInt
    x_limit: PositiveFloat


class Training(Section):
    """An optimiser with its schedule.

    `epochs` may be a fraction, and `clip` is a gradient norm. The learning rate rises linearly
    during the first `warm_up_steps`, whatever the schedule is.
    """

    epochs: PositiveFloat
    batch_size: AtLeastTwo
    optimizer: Literal["adam", "sgd"]
    learning_rate: PositiveFloat
    schedule: Literal["constant", "cosine"]
    betas: tuple[BelowOne, BelowOne]
    weight_decay: NonNegativeFloat
    clip: PositiveFloat | None
    warm_up_steps: NonNegativeInt = 0


class Query(Training):
    """The query network and its training: the section `quosr.query`."""

    latent: PositiveInt
    hidden: PositiveInt
    points_per_step: PositiveInt
    temperature: PositiveFloat
    repulsion: NonNegativeFloat
    repulsion_width: PositiveFloat
    slope_clip: NonNegativeFloat
    intersection: Literal["attention", "mean", "max"]
    similarity: Literal["kl", "cosine"]
    representation: Literal["data", "expr"]
    strategy: Literal["distribution", "set", "point"]
    encoder_width: Annotated[int, Field(gt=0, multiple_of=8)]
    encoder_blocks: PositiveInt
