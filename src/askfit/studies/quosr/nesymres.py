"""This module creates NeSymReS (Biggio et al.), the second regressor of QUOSR's Table 2.

It is separate from `regressors`, so that an edit to its encoder reruns none of SymbolicGPT's jobs.
"""

from askfit.nets.equations.set_transformer import SetTransformerNet
from askfit.nets.settings import SetNetwork
from askfit.nets.tokens import PREFIX
from askfit.nets.training import Run


def new_nesymres(shape: SetNetwork, run: Run) -> SetTransformerNet:
    """Return an untrained NeSymReS, which writes skeletons in prefix notation."""
    return run.new(SetTransformerNet, shape, PREFIX.vocabulary)
