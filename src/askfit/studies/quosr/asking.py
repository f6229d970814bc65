"""A trained query network as a design."""

import torch

from askfit.nets.queries.answers import Ask, as_oracle
from askfit.nets.queries.query_net import Inquiry, QueryNet
from askfit.studies.common.data.experiment import Design, fixed_design


@torch.no_grad()
def investigate(
    network: QueryNet, ask: Ask, rows: int, points: int, limit: float, seed: int
) -> Inquiry:
    """An inquiry into `rows` functions that starts from the first points of the uniform design."""
    first_x = fixed_design("uniform")(ask, rows, network.settings.points_per_step, limit, seed)
    torch.manual_seed(seed)
    first = torch.from_numpy(first_x).to(next(network.parameters()))
    return network.inquire(as_oracle(ask), first, points)


def query_design(network: QueryNet) -> Design:
    """The design that measures wherever the network asks."""
    return lambda *experiment: investigate(network, *experiment).x.cpu().double().numpy()
