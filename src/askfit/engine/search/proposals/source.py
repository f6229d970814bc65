"""What a source of proposals is. The search's loop knows no source by name."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from askfit.engine.dataset import Dataset

CERTAIN = -math.inf


class Proposal(NamedTuple):
    """A form to try.

    Proposals wait in one queue, least surprising first, and most never get their turn. A CERTAIN
    one is tried at once, unless an earlier source has already led to a perfect fit.
    """

    key: str  # such as "C*exp(C*x)+C"; see `read_form`
    surprise: float = CERTAIN  # minus the log of its chance, in nats
    start: Sequence[float] = ()  # a CERTAIN form's values, as `form_values` orders them; else drawn


Source = Callable[[Dataset], Iterable[Proposal]]  # is given the data in the search's units
