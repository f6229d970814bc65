"""Decorators that compile functions with Numba, and the disk cache of the compiled code.

There are two kinds of compiled function. An `entry` function can be called from Python, and is
cached on disk together with everything that it calls. An `inner` function can be called only from
compiled code, which saves Numba from building a Python wrapper for it.

Compiling takes seconds for each function, and longer for each NumPy call or slice assignment in it.
That is why askfit's compiled code is written as plain loops and has few entry functions.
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
# Numba discards a cached function when the function's own file changes, but not when a file that
# it calls into or reads a constant from does. An edit to any of these files discards every cached
# function. tests/unit/test_compiling.py checks that no such file is missing.
_SHARED_SOURCES = (
    "compiling.py",
    "expr/elementary.py",
    "expr/kernel.py",
    "expr/operators.py",
    "solve/*.py",
)
# With NumPy's error model, a division by zero gives infinity and does not raise.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Without Numba's runtime (NRT), a function cannot allocate arrays and counts no references.
_INNER_OPTIONS = {**_OPTIONS, "_nrt": False, "no_cpython_wrapper": True}


def entry(function: Function, **options: Any) -> Function:
    """Compile a function that Python can call. Further `options` are passed to `numba.njit`.

    It is compiled on its first call. The result is cached beside the source file or, if that folder
    is read-only, in the user's cache folder.
    """
    # Numba names its cache files after the function, so a new digest selects a new cache.
    function.__qualname__ += _source_digest(Path(function.__code__.co_filename).parent)
    compiled = njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # If neither folder is writable, every run compiles anew.
        compiled._cache = _TolerantCache(function)
    return compiled


def entry_without_allocation(function: Function) -> Function:
    """Compile an `entry` function that allocates no arrays, and so needs no reference counting."""
    return entry(function, _nrt=False)


def entry_without_gil(function: Function) -> Function:
    """Compile an `entry` function that lets other threads run meanwhile."""
    return entry(function, nogil=True)


def inner(function: Function) -> Function:
    """Compile a function for compiled callers only.

    It cannot allocate arrays, and in return it does no reference counting.
    """
    return njit(**_INNER_OPTIONS)(function)


def inner_sum(function: Function) -> Function:
    """Compile an `inner` function whose sums may be reordered to use vector instructions."""
    return njit(fastmath={"reassoc", "contract"}, **_INNER_OPTIONS)(function)


def inner_fused(function: Function) -> Function:
    """Compile an `inner` function that is inlined in its caller and may use fused multiply-adds."""
    return njit(forceinline=True, fastmath={"contract"}, **_INNER_OPTIONS)(function)


def inner_once(function: Function) -> Function:
    """Compile an `inner` function only once, even if its callers pass it literal numbers.

    With `inner`, Numba would compile a separate version for each literal.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)


def allocating(function: Function) -> Function:
    """Compile a function like `inner_once`, but let it allocate arrays.

    Python can call such a function too, and then runs it uncompiled.
    """
    return register_jitable(_nrt=True, **_OPTIONS)(function)


def watched_sources(folder: Path) -> list[Path]:
    """Return the files whose edits discard the cached entry functions defined in `folder`.

    The modules in a folder named `compiled` may call each other, so all of them are included.
    """
    paths = [path for pattern in _SHARED_SOURCES for path in sorted(_PACKAGE.glob(pattern))]
    if folder.name == "compiled":
        paths += sorted(folder.glob("*.py"))
    return paths


@cache
def _source_digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, watched_sources(folder)))).hexdigest()[:8]


class _TolerantCache(FunctionCache):  # type: ignore[misc]
    """This is Numba's disk cache, except that a damaged file or a full disk is not an error."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the cached code for this signature, or None if it has to be compiled."""
        # Numba's own method first loads the whole compiler, which takes a quarter of a short run.
        # Cached code needs only the runtime.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise almost anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the compiled code, unless the disk refuses it."""
        with suppress(OSError):
            super().save_overload(signature, compiled)
