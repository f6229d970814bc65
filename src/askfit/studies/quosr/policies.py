"""A trained query network as a design.

The arms whose design is a trained network.
"""

from pathlib import Path

import torch

from askfit.nets.queries.oracle import Measure, as_oracle
from askfit.nets.queries.policies import PointerNet, PolicyNet
from askfit.nets.queries.query_net import QueryNet, QueryTrace
from askfit.studies.common.data.designs import Design, fixed_design


@torch.no_grad()
def investigate(
    network: QueryNet, ask: Measure, rows: int, points: int, limit: float, seed: int
) -> QueryTrace:
    """An inquiry into `rows` functions that starts from the first points of the uniform design."""
    first_x = fixed_design("uniform")(ask, rows, network.settings.points_per_step, limit, seed)
    torch.manual_seed(seed)
    first = torch.from_numpy(first_x).to(next(network.parameters()))
    return network.inquire(as_oracle(ask), first, points)


def query_design(network: QueryNet) -> Design:
    """The design that measures wherever the network asks."""
    return lambda *experiment: investigate(network, *experiment).x.cpu().double().numpy()


def learned_design(chooser: str, checkpoint: Path, device: torch.device) -> Design:
    """Load a design. The arm's `chooser` says what kind of network the checkpoint holds."""
    if chooser == "policy":
        return PolicyNet.load(checkpoint, device).design
    if chooser == "adaptive":
        return PointerNet.load(checkpoint, device).design
    return query_design(QueryNet.load(checkpoint, device))
