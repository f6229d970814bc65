"""This module turns a trained query policy into a `Design`, so that it runs like any other."""

from pathlib import Path

import numpy as np
import torch

from askfit.nets.queries.oracle import Measure, as_oracle
from askfit.nets.queries.policies import PointerNet, PolicyNet
from askfit.nets.queries.query_net import QueryNet, QueryTrace
from askfit.studies.common.data.designs import Design, fixed_design


@torch.no_grad()
def run_queries(
    network: QueryNet, measure: Measure, rows: int, points: int, limit: float, seed: int
) -> QueryTrace:
    """Let the network query `rows` functions, and return its x and its belief after each step.

    It starts from the first points of the uniform design, which pairs it with that design.
    """
    first_x = fixed_design("uniform")(measure, rows, network.settings.points_per_step, limit, seed)
    torch.manual_seed(seed)
    first = torch.from_numpy(first_x).to(next(network.parameters()))
    return network.inquire(as_oracle(measure), first, points)


def query_design(network: QueryNet) -> Design:
    """Return the design that measures at the queries of QUOSR's network."""

    def choose(measure: Measure, rows: int, points: int, limit: float, seed: int) -> np.ndarray:
        return run_queries(network, measure, rows, points, limit, seed).x.cpu().double().numpy()

    return choose


def learned_design(chooser: str, checkpoint: Path, device: torch.device) -> Design:
    """Load a policy as a design. The arm's `chooser` says which network the checkpoint holds."""
    if chooser == "policy":
        return PolicyNet.load(checkpoint, device).design
    if chooser == "adaptive":
        return PointerNet.load(checkpoint, device).design
    return query_design(QueryNet.load(checkpoint, device))
