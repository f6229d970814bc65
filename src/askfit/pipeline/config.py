"""The schema of the whole config, and the messages that explain what is wrong with one."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from askfit.errors import AskfitError
from askfit.nets.settings import Query, Section
from askfit.studies.benchmark.settings import Engine, Srbench
from askfit.studies.common.settings import PathName, suggest_key, with_overrides
from askfit.studies.online.settings import POLICY_ARM, Online
from askfit.studies.quosr.settings import Name, Quosr
from askfit.studies.srne.settings import Baselines, Srne


class Compute(Section):
    """The section `compute` says where and how jobs run. None of it reruns anything."""

    device: Literal["auto", "cpu", "cuda"]
    threads: PositiveInt
    checkpoint_seconds: NonNegativeFloat
    require_learning: bool


class Figures(Section):
    """The section `figures` says how figures are saved."""

    dpi: Annotated[int, Field(ge=30, le=1200)]


def _check_reference(reference: str) -> str:
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise ValueError("should name a file and something that it defines, as in mine.py:steepest")
    return reference


Reference = Annotated[str, AfterValidator(_check_reference)]
BLANK_IS_EMPTY = BeforeValidator(lambda value: {} if value is None else value)


class Methods(Section):
    """The section `methods` names a researcher's own designs and regressors."""

    designs: Annotated[dict[Name, Reference], BLANK_IS_EMPTY] = Field(default_factory=dict)
    regressors: Annotated[dict[Name, Reference], BLANK_IS_EMPTY] = Field(default_factory=dict)


def _dotted_keys(sweep: Any) -> Any:
    """Let the keys of `sweep` be nested, as all other keys are, or dotted."""
    return dict(leaves(sweep)) if isinstance(sweep, Mapping) else {} if sweep is None else sweep


SweptValues = Annotated[tuple[Any, ...], Field(min_length=1, max_length=100)]
QUOSR_TEST_SETS = ("generated", "external")
TestSet = Literal["generated", "external", "evolution", "held_out", "novel", "benchmark"]


class Config(Section):
    """Every setting of a run. config.yaml and the files in workflow/config explain each key."""

    preset: str
    run: str | None
    seed: int
    compute: Compute
    quosr: Quosr
    srne: Srne
    baselines: Baselines
    engine: Engine
    srbench: Srbench
    online: Online
    figures: Figures
    predictions: Annotated[dict[Name, dict[TestSet, PathName]], BLANK_IS_EMPTY]
    methods: Annotated[Methods, BLANK_IS_EMPTY] = Methods()
    sweep: Annotated[dict[str, SweptValues], BeforeValidator(_dotted_keys)] = Field(
        default_factory=dict
    )

    @field_validator("run", mode="before")
    @classmethod
    def _run_names_a_folder(cls, name: Any) -> Any:
        if name is None or isinstance(name, bool):
            return name
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,59}|~", str(name)):
            raise ValueError(
                "a name has up to 60 letters and digits, with any _ . or - after the first"
            )
        return str(name)  # `--config run=2` gives a number

    @property
    def downloads_test_file(self) -> bool:
        """Return whether QUOSR's test set `external` is to be downloaded."""
        test = self.quosr.test
        return not test.file and (
            self.preset == "paper" if test.download is None else test.download
        )

    @property
    def quosr_test_sets(self) -> list[str]:
        """Return the test sets on which QUOSR's arms are scored."""
        has_external = self.quosr.test.file or self.downloads_test_file
        return ["generated", "external"] if has_external else ["generated"]

    @property
    def engine_policy(self) -> Query:
        """Return the settings of the query network in the benchmark's test of designs."""
        return with_overrides(self.quosr.query, self.engine.policy, "engine.policy")

    def online_query(self, arm: str) -> Query:
        """Return the settings of one of the query networks of the study `online`."""
        if not (recipe := self.quosr.query_of(arm)):
            raise ValueError(f"online.networks: {arm} must be query, or in quosr.variants")
        query = with_overrides(recipe, self.online.query, "online.query")
        if query.representation == "expr":
            raise ValueError(f"online.networks: {arm} reads formulas of one variable only")
        return query

    @model_validator(mode="after")
    def _online_arms_exist(self) -> Self:
        for arm in self.online.networks:
            self.online_query(arm)
        for arm in self.online.own_designs:
            if arm not in self.methods.designs:
                raise ValueError(f"online.own_designs: {arm} must be in methods.designs")
            if arm in ("committee", "latin_hypercube", POLICY_ARM) or arm.endswith("_misled"):
                raise ValueError(f"online.own_designs: the study has an arm named {arm}")
        return self

    @model_validator(mode="after")
    def _policy_is_a_query_network(self) -> Self:
        _ = self.engine_policy
        return self

    @model_validator(mode="after")
    def _symformer_fits_the_corpus(self) -> Self:
        context, longest = self.baselines.symformer.model.context, self.quosr.corpus.max_characters
        if context <= longest:
            raise ValueError(
                f"baselines.symformer.model.context ({context}) must exceed "
                f"quosr.corpus.max_characters ({longest})"
            )
        return self


def validate_config(config: Mapping[str, Any]) -> Config:
    """Return the merged layers as a `Config`, or raise an error that names every faulty key."""
    try:
        return Config.model_validate(config)
    except ValidationError as error:
        faults = "".join(f"\n  {_describe(fault)}" for fault in error.errors())
        raise AskfitError(f"The config is not valid:{faults}") from None


def _describe(fault: ErrorDetails) -> str:
    """Return one line that names a faulty key and says what is wrong with it."""
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not fault["loc"]:
        return reason
    *parents, last = (str(part) for part in fault["loc"] if part != "[key]")
    key = ".".join([*parents, last])
    match fault["type"]:
        case "extra_forbidden" | "invalid_key":
            return f"{key}: unknown key. {_suggest(parents, last)}"
        case "missing" if isinstance(fault["input"], list | tuple):
            return f"{'.'.join(parents)}: has too few items (got {fault['input']!r})"
        case "missing":
            return f"{key}: missing"
        case "tuple_type":
            return f"{key}: should be a list in brackets, not {fault['input']!r}"
        case "model_type" if fault["input"] is None:
            return f"{key}: is empty. Give it keys, or remove it."
        case "model_type":
            return f"{key}: should be a section of keys, not {fault['input']!r}"
    if isinstance(fault["input"], dict) and fault["type"] == "value_error":
        return f"{key}: {reason}"
    return f"{key}: {reason} (got {fault['input']!r})"


def _suggest(parents: list[str], unknown: str) -> str:
    """Return advice on an unknown key in the section that `parents` leads to."""
    if ":" in unknown:
        return "Write a space after the colon."
    if "." in unknown:
        return "Nest it, as in srne: {trials: 5}."
    section: Any = Config
    for name in parents:
        section = section.model_fields[name].annotation
    return suggest_key(section, unknown)


def leaves(tree: Mapping[str, Any] | BaseModel, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of a nested config with its dotted key, such as `srne.trials`."""
    for key, value in dict(tree).items():
        if isinstance(value, Mapping | BaseModel):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
