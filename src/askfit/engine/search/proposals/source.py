"""What a source of proposals is. The search's loop knows no source by name."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from askfit.engine.dataset import Dataset
from askfit.engine.forms.form import Form, form_key, form_values, with_values
from askfit.engine.forms.trees import read_form

CERTAIN = -math.inf


class Proposal(NamedTuple):
    """A form to try.

    Proposals wait in one queue, least surprising first, and most never get their turn. A CERTAIN
    one is tried at once, unless an earlier source has already led to a perfect fit.
    """

    key: str  # such as "C*exp(C*x)+C"; see `read_form`
    surprise: float = CERTAIN  # minus the log of its chance, in nats
    start: Sequence[float] = ()  # see `started_form`; only a CERTAIN one's is used


Source = Callable[[Dataset], Iterable[Proposal]]  # is given the data in the search's units


def started_form(key: str, start: Sequence[float]) -> Form:
    """A value for each C of the key, in order. So the key must be spelled as `form_key` has it."""
    form = read_form(key)
    if form_key(form) != key or len(start) != len(form_values(form)):
        raise ValueError(f"With a start, write {key} as {form_key(form)}, and give each C a value")
    return with_values(form, iter(start))
