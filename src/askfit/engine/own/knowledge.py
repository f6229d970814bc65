"""What the user knows of a formula's constants."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

from askfit.errors import InputError


@dataclass(frozen=True)
class Knowledge:
    """All by the constants' names. A bound of None is open."""

    start: Mapping[str, float] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(len(part) for part in (self.start, self.fixed, self.bounds))

    def limits(self, name: str) -> tuple[float, float]:
        """Infinite where open."""
        low, high = self.bounds.get(name, (None, None))
        return -math.inf if low is None else float(low), math.inf if high is None else float(high)

    def about(self, names: Collection[str]) -> Self:
        """Of these constants only."""
        parts: list[Mapping[str, Any]] = [self.start, self.fixed, self.bounds]
        return type(self)(*({k: v for k, v in part.items() if k in names} for part in parts))

    def check(self, names: Collection[str]) -> None:
        """Refuses what is not about these constants, or cannot be."""
        for what, part in {
            "start": self.start,
            "fixed value": self.fixed,
            "bounds": self.bounds,
        }.items():
            if not isinstance(part, Mapping):
                raise InputError(f'The {what} should name its constants, as in {{"a": ...}}.')
            for name, value in part.items():
                if name not in names:
                    known = ", ".join(names) or "none"
                    raise InputError(f"The formula has no constant {name}. Its constants: {known}.")
                if what != "bounds" and not (isinstance(value, Real) and math.isfinite(value)):
                    raise InputError(f"The {what} of {name} should be a finite number.")
        for name in self.bounds:
            try:
                low, high = self.limits(name)
            except (TypeError, ValueError):
                raise InputError(f"The bounds of {name} should be two numbers, or None.") from None
            if not low < high:
                raise InputError(f"The lower bound of {name} should be below its upper bound.")
            for what, part in {"start": self.start, "fixed value": self.fixed}.items():
                if name in part and not low <= part[name] <= high:
                    raise InputError(f"The {what} of {name} lies outside its bounds.")
