"""What a source of proposals is. The search's loop knows no source by name."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from askfit.engine.dataset import Dataset
from askfit.engine.forms.form import Form, form_key, form_values
from askfit.engine.forms.trees import read_form

CERTAIN = -math.inf


class Proposal(NamedTuple):
    """A form to try.

    Proposals wait in one queue, least surprising first, and most never get their turn. A CERTAIN
    one is tried at once, unless an earlier source has already led to a perfect fit.
    """

    key: str  # such as "C*exp(C*x)+C"; see `read_form`
    surprise: float = CERTAIN  # minus the log of its chance, in nats
    # For a CERTAIN one: a value for each C, or several rows of them. With none, they are drawn.
    start: Sequence[float] | Sequence[Sequence[float]] | np.ndarray = ()


Source = Callable[[Dataset], Iterable[Proposal]]  # is given the data in the search's units


def with_starts(key: str, start: ArrayLike) -> tuple[Form, np.ndarray]:
    """The form, and (starts, constants). The key must be spelled as `form_key` has it."""
    form, starts = read_form(key), np.atleast_2d(np.asarray(start, np.float64))
    if form_key(form) != key or starts.shape[1] != len(form_values(form)):
        raise ValueError(f"With a start, write {key} as {form_key(form)}, and give each C a value")
    return form, starts
