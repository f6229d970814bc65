"""How Numba compiles askfit's loops, and where it keeps them.

Compiling takes seconds for each function, and more for each NumPy function or slice assignment in
one. So compiled code is plain loops, and only the few `entry` functions can be called from Python.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = Callable[..., Any]

_PACKAGE = Path(__file__).parent
# Numba notices an edit to a function's own file only, and not to those that it calls into.
_CALLED = ["compiling.py", "expr/elementary.py", "expr/kernel.py", "expr/operators.py"]
_CALLED += ["solve/*.py"]
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # 1/0 is infinite, as in NumPy


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache, but a damaged file or a full disk only costs a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load all that compiling needs, which takes a quarter of a short run.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling raises many kinds
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def _digest(folder: Path) -> str:
    """In a folder called `compiled`, the files call into each other too."""
    called = [path for name in _CALLED for path in sorted(_PACKAGE.glob(name))]
    called += sorted(folder.glob("*.py")) if folder.name == "compiled" else []
    return hashlib.sha256(b"".join(map(Path.read_bytes, called))).hexdigest()[:8]


def entry(function: Function, **options: Any) -> Function:
    """Compiled on its first call, and cached beside its source or else in the user's own folder."""
    # The cache is named after the function.
    function.__qualname__ += _digest(Path(function.__code__.co_filename).parent)
    compiled = njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # if neither can be written, each run compiles for itself
        compiled._cache = _Cache(function)
    return compiled


def entry_without_allocation(function: Function) -> Function:
    """An `entry` that is spared all reference counting."""
    return entry(function, _nrt=False)


def inner(function: Function) -> Function:
    """For compiled callers only. It cannot allocate, which spares it all reference counting."""
    return njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)


def inner_sum(function: Function) -> Function:
    """As `inner`, but its sums may be reordered, so that they use vector instructions."""
    reordered = {"reassoc", "contract"}
    return njit(_nrt=False, no_cpython_wrapper=True, fastmath=reordered, **_OPTIONS)(function)


def inner_fused(function: Function) -> Function:
    """As `inner`, but it becomes part of its caller's loop, and may fuse products with sums."""
    fused = {"forceinline": True, "fastmath": {"contract"}}
    return njit(_nrt=False, no_cpython_wrapper=True, **fused, **_OPTIONS)(function)


def inner_once(function: Function) -> Function:
    """As `inner`, which would be compiled anew for each literal number that it is called with."""
    return register_jitable(_nrt=False, **_OPTIONS)(function)
