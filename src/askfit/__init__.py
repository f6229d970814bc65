"""Neural symbolic regression that asks for its data."""

from importlib import import_module
from typing import Any

from askfit.errors import FitWarning

__version__ = "0.1.0"

# Loaded on first use, so that `askfit --help` need not wait for Numba and scikit-learn.
_HOMES = {"SymbolicRegressor": "regressor", "discover": "experiments", "suggest": "suggestions"}
_HOMES |= {"load": "regressor"}
__all__ = ["FitWarning", "SymbolicRegressor", "discover", "load", "suggest"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'askfit' has no attribute {name!r}")
    return getattr(import_module(f"askfit.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
