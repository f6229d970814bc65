"""Test what the stand-in GPU catches and counts. test_stand_in.py starts these tests on it."""

import os

import pytest
import torch

from support.configs import load_config
from support.gpu_work import query_step, worst_generation
from support.stand_in_gpu import LIBRARY_VARIABLE

if LIBRARY_VARIABLE not in os.environ:
    pytest.skip("these run only on the stand-in GPU", allow_module_level=True)

from support.stand_in_gpu.device import counting

CUDA = torch.device("cuda")
# The counts depend on the networks' depth and the population's size, which stay the papers'.
NARROW = {"srne.model.width": 16, "srne.model.heads": 2, "srne.evolve.equations": 10}
NARROW |= {"quosr.query.hidden": 16, "quosr.query.latent": 8, "quosr.query.encoder_width": 16}


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda gpu, cpu: gpu + cpu, "same device"),
        (lambda gpu, cpu: torch.cat([cpu, gpu]), "same device"),
        (lambda gpu, cpu: cpu[gpu.long()], "same device"),
        (lambda gpu, cpu: gpu.index_select(0, cpu.long()), "same device"),
        (lambda gpu, cpu: torch.nn.Linear(2, 2)(gpu), "same device"),
        (lambda gpu, cpu: gpu.uniform_(generator=torch.Generator()), "'cuda' generator"),
        (lambda gpu, cpu: cpu.uniform_(generator=torch.Generator(CUDA)), "'cpu' generator"),
        (lambda gpu, cpu: gpu.numpy(), "to numpy"),
    ],
)
def test_it_refuses_what_a_gpu_refuses(mistake, error):
    with pytest.raises((RuntimeError, TypeError), match=error):
        mistake(torch.ones(2, device=CUDA), torch.ones(2))


def test_it_counts_launches_and_syncs():
    x = torch.arange(4.0, device=CUDA)
    with counting() as counts:
        doubled = (2 * x).view(2, 2) + torch.tensor(1.0)
    assert (counts.launches.total(), counts.syncs.total()) == (2, 0)
    with counting() as counts:
        torch.ones(2).to(CUDA, non_blocking=True)
        assert (doubled.sum().item(), x[x > 2].tolist()) == (16, [3])
    assert counts.syncs.total() == 3


def test_a_generation_makes_at_most_4000_launches_at_its_worst():
    generation = worst_generation(load_config("paper", NARROW).srne, CUDA)
    with counting() as counts:
        generation()
    assert 32 * 8 * 10 < counts.launches.total() <= 4000, counts.launches.most_common(10)


@pytest.mark.parametrize("arm", ["query", "query_expr", "query_qbp", "query_slope"])
def test_a_step_of_a_query_network_never_waits_for_the_gpu(arm):
    step = query_step(
        load_config("paper", NARROW | {"quosr.query.batch_size": 32}).quosr, arm, CUDA
    )
    with counting() as counts:
        step()
    assert counts.launches.total() > 500 and not counts.syncs
