"""askfit finds formulas for measurements by symbolic regression, and says where to measure next.

This module exports the public Python interface, which is defined in `askfit.api`. Start with
`SymbolicRegressor` to fit a table, and with `suggest` or `discover` to choose measurements. The
command line is in `askfit.cli`. The Snakemake pipeline that reproduces the papers QUOSR and SRNE
runs the code in `askfit.studies`.
"""

from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from askfit.errors import FitWarning

__version__ = "0.2.0"

# This maps each public name to its module in `askfit.api`. A module is imported on first use, so
# that `askfit --help` need not wait for Numba and scikit-learn.
_HOMES = {"SymbolicRegressor": "regressor", "discover": "experiments", "suggest": "suggestions"}
_HOMES |= {"load": "regressor"}
__all__ = ["FitWarning", "SymbolicRegressor", "discover", "load", "load_network", "suggest"]


def load_network(path: str | PathLike[str], member: int | None = None) -> Any:
    """Open a checkpoint that the pipeline has trained. This needs the full install.

    SymbolicGPT, NeSymReS, Symformer and SRNE have `formula(x, y, seed=0)`, which returns a SymPy
    expression in x, or None if the network writes no valid one. The first three search with the
    budgets of config.yaml and fit their constants, and SRNE decodes greedily and fits nothing.
    A query network has `suggest(x, y, n=None, seed=0)`, which returns the next points as an array
    of shape (n, variables).

    The data are not rescaled, so x should lie where the network was trained, which is [-3, 3] by
    default. There may be up to 1,000 points. `module` is the torch module, and `settings` holds the
    settings that it was trained with.

    Args:
        path: A .safetensors file under `results/<preset>/models/`.
        member: Which network to open, counting from 0, if the file holds a population.
    """
    try:
        trained = import_module("askfit.studies.trained")
    except ModuleNotFoundError as error:
        raise ImportError(
            f"load_network needs {error.name}, which the light install leaves out. "
            "Install askfit with its dependencies."
        ) from None
    return trained.open_checkpoint(Path(path).expanduser(), member)


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used."""
    if name not in _HOMES:
        raise AttributeError(f"module 'askfit' has no attribute {name!r}")
    return getattr(import_module(f"askfit.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """List the public names, including those that are not imported yet."""
    return [*__all__, "__version__"]
