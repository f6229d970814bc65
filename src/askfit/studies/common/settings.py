"""The types and checks that the config sections of several studies share."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, PositiveFloat, PositiveInt, ValidationError

from askfit.nets.settings import Section, Training

SectionType = TypeVar("SectionType", bound=Section)
# A list with this mark is sorted, so that a change to its order reruns nothing.
UNORDERED = AfterValidator(lambda items: tuple(sorted(set(items))))
PathName = Annotated[str, Field(min_length=1)]
Nodes = Annotated[int, Field(ge=7, le=100)]


class PysrBudget(Section):
    """This is PySR's budget for one case. `max_size` counts nodes."""

    iterations: PositiveInt
    populations: PositiveInt
    max_size: Nodes


class BaselineNetwork(Section):
    """A baseline network gets a fraction of SymbolicGPT's epochs, and its own learning rate."""

    budget: PositiveFloat
    learning_rate: PositiveFloat

    def training(self, stage: Training) -> Training:
        """Return this network's version of one of SymbolicGPT's training stages."""
        epochs = stage.epochs * self.budget
        return stage.model_copy(update={"epochs": epochs, "learning_rate": self.learning_rate})


def check_arm_name(pattern: str, start: str) -> AfterValidator:
    """Return the check of an arm's name, which must be safe to use in file names."""

    def check(name: str) -> str:
        if not re.fullmatch(pattern, name):
            raise ValueError(f"a name starts with {start}, and has only a-z, 0-9 and _")
        return name

    return AfterValidator(check)


def suggest_key(section: type[BaseModel], unknown: str) -> str:
    """Return a sentence that names the section's nearest key, or else all of its keys."""
    known = list(section.model_fields)
    close = get_close_matches(unknown.lower(), known, n=1)
    return f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(known)}."


def with_overrides(base: SectionType, changes: Mapping[str, Any], key: str) -> SectionType:
    """Return a copy of `base` with some values changed. A fault is reported under `key`."""
    try:
        return type(base)(**dict(base) | dict(changes))
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"]
        if fault["type"] == "extra_forbidden":
            reason = f"unknown key. {suggest_key(type(base), str(fault['loc'][0]))}"
        place = ".".join([key, *map(str, fault["loc"][:1])])
        raise ValueError(f"{place}: {reason.removeprefix('Value error, ')}") from None
