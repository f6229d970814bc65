"""Making NeSymReS. It stands apart, so that an edit to its encoder reruns none of SymbolicGPT."""

from askfit.nets.equations.set_transformer import SetTransformerNet
from askfit.nets.settings import SetNetwork
from askfit.nets.tokens import PREFIX
from askfit.nets.training import Run


def new_nesymres(shape: SetNetwork, run: Run) -> SetTransformerNet:
    """An untrained NeSymReS."""
    return run.new(SetTransformerNet, shape, PREFIX.vocabulary)
