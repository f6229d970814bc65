"""The arms whose design is a trained network."""

from pathlib import Path

import torch

from askfit.nets.queries.pointer_net import PointerNet
from askfit.nets.queries.policy_net import PolicyNet
from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.experiment import Design
from askfit.studies.quosr.asking import query_design


def learned_design(chooser: str, checkpoint: Path, device: torch.device) -> Design:
    """Load a design. The arm's `chooser` says what kind of network the checkpoint holds."""
    if chooser == "policy":
        return PolicyNet.load(checkpoint, device).design
    if chooser == "adaptive":
        return PointerNet.load(checkpoint, device).design
    return query_design(QueryNet.load(checkpoint, device))
