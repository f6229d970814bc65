"""The arms whose design is a trained network."""

from pathlib import Path

import torch

from askfit.nets.queries.pointer_net import PointerNet
from askfit.nets.queries.policy_net import PolicyNet
from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.experiment import Design
from askfit.studies.quosr.asking import query_design


def learned_design(arm: str, checkpoint: Path, device: torch.device) -> Design:
    """`arm` says what kind of network the checkpoint holds."""
    if arm == "query_improved":
        return PolicyNet.load(checkpoint, device).design
    if arm in ("query_adaptive", "query_adaptive_pooled"):
        return PointerNet.load(checkpoint, device).design
    return query_design(QueryNet.load(checkpoint, device))
