"""The sections of the config that describe network architectures and their training.

They are pydantic models, so a wrong key or value is refused before any job starts. This module does
not import torch, which keeps the pipeline's start-up fast. Checkpoints store these fields by name,
so renaming one makes existing checkpoints unreadable.
"""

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
    """Every section of the config derives from this. It is immutable and refuses unknown keys."""

    # Validation is not strict, because YAML reads 1e-4 as text, and `--config` passes every nested
    # number as text.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _check_raw_value(cls, value: Any, info: ValidationInfo) -> Any:
        """Refuse a boolean that pydantic would take for 0 or 1, and read "null" or "~" as None."""
        expected = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and expected not in (bool, bool | None):
            raise ValueError("this key does not take true or false")
        return None if value in ("null", "~") else value


def check_heads(heads: int, **widths: int) -> None:
    """Raise ValueError unless each width is a multiple of `heads`. The keywords name the keys."""
    for key, width in widths.items():
        if width % heads:
            raise ValueError(f"{key} ({width}) must be a multiple of heads ({heads})")


class Network(Section):
    """This describes a GPT decoder with a PointNet encoder, as in the section `quosr.model`."""

    width: PositiveInt  # the size of the token embeddings
    blocks: PositiveInt  # the number of transformer blocks
    heads: PositiveInt  # the number of attention heads
    context: AtLeastTwo  # the most tokens in a sequence, including the end token
    dropout: BelowOne  # the dropout probability during training
    batch_norm: bool  # whether the PointNet uses batch normalisation
    layer_norm: bool  # whether the GPT uses layer normalisation

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        check_heads(self.heads, width=self.width)
        return self


class SetNetwork(Network):
    """This describes a GPT decoder with a Set Transformer encoder, as in `quosr.nesymres.model`."""

    induced_blocks: PositiveInt  # the number of induced set attention blocks
    inducing_points: PositiveInt  # the number of inducing points in each of those blocks
    pooled: PositiveInt  # the number of vectors that the encoder passes to the decoder


class SymformerNetwork(SetNetwork):
    """This describes Symformer, whose Set Transformer encoder has a width of its own."""

    encoder_width: PositiveInt

    @model_validator(mode="after")
    def _check_encoder_width(self) -> Self:
        check_heads(self.heads, encoder_width=self.encoder_width)
        return self


class CurveNetwork(Network):
    """This describes a GPT decoder whose encoder is an MLP on the points resampled to a grid."""

    grid: AtLeastTwo  # the number of grid nodes
    hidden: PositiveInt  # the width of the MLP
    encoder_blocks: PositiveInt  # the number of its residual blocks
    x_limit: PositiveFloat  # The grid runs from -x_limit to x_limit.


class Training(Section):
    """This describes an optimiser and its learning-rate schedule."""

    epochs: PositiveFloat  # passes over the training data; it need not be a whole number
    batch_size: AtLeastTwo
    optimizer: Literal["adam", "sgd"]  # "adam" is AdamW, with decoupled weight decay
    learning_rate: PositiveFloat  # the rate before the schedule scales it
    schedule: Literal["constant", "cosine"]
    betas: tuple[BelowOne, BelowOne]  # the decay rates of Adam's two moment estimates
    weight_decay: NonNegativeFloat  # applied only to the matrices of linear layers
    clip: PositiveFloat | None  # the largest gradient norm, or None for no clipping
    warm_up_steps: NonNegativeInt = 0  # steps of linear warm-up, under either schedule


class Query(Training):
    """This describes QUOSR's query network and its training, as in the section `quosr.query`.

    The equation numbers are those of the QUOSR paper.
    """

    latent: PositiveInt  # the dimension of the latent Gaussians
    hidden: PositiveInt  # the width of the MLPs
    points_per_step: PositiveInt  # the number of points in each query step, the paper's m
    temperature: PositiveFloat  # the temperature of the InfoNCE loss (eq. 13)
    repulsion: NonNegativeFloat  # the weight of the penalty on queries that lie close together
    repulsion_width: PositiveFloat  # the distance in x over which that penalty acts
    slope_clip: NonNegativeFloat  # If above 0, gradients pass through dy/dx, clipped to this size.
    intersection: Literal["attention", "mean", "max"]  # eq. 7, 16 or 17
    similarity: Literal["kl", "cosine"]  # eq. 11 or 18
    # The loss compares a set of measurements with a second set (eq. 4) or with the formula (eq. 2).
    representation: Literal["data", "expr"]
    strategy: Literal["distribution", "set", "point"]  # eqs. 9 and 10, eq. 19 or eq. 20
    encoder_width: Annotated[int, Field(gt=0, multiple_of=8)]  # of the formula encoder, for "expr"
    encoder_blocks: PositiveInt  # the number of that encoder's transformer blocks
