"""askfit finds formulas for measurements by symbolic regression, and says where to measure next.

This module exports the public Python interface, which is defined in `askfit.api`. Start with
`SymbolicRegressor` to fit a table, and with `suggest` or `discover` to choose measurements. The
command line is in `askfit.cli`. The Snakemake pipeline that reproduces the papers QUOSR and SRNE
runs the code in `askfit.studies`.
"""

from importlib import import_module
from typing import Any

from askfit.errors import FitWarning

__version__ = "0.2.0"

# This maps each public name to its module in `askfit.api`. A module is imported on first use, so
# that `askfit --help` need not wait for Numba and scikit-learn.
_HOMES = {"SymbolicRegressor": "regressor", "discover": "experiments", "suggest": "suggestions"}
_HOMES |= {"load": "regressor"}
__all__ = ["FitWarning", "SymbolicRegressor", "discover", "load", "suggest"]


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used."""
    if name not in _HOMES:
        raise AttributeError(f"module 'askfit' has no attribute {name!r}")
    return getattr(import_module(f"askfit.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """List the public names, including those that are not imported yet."""
    return [*__all__, "__version__"]
