"""The CUDA paths, against the CPU's results."""

import copy

import numpy as np
import pytest
import torch

from askfit.nets.decoding.stepwise import write_texts
from askfit.nets.equations.pointnet import as_points
from askfit.nets.resume import ResumeFile
from askfit.nets.training import Run
from askfit.studies.quosr.asking import query_design
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.evaluation.nesymres import evaluate_nesymres
from askfit.studies.quosr.evaluation.symbolicgpt import evaluate_symbolicgpt
from askfit.studies.quosr.training.nesymres import new_nesymres
from askfit.studies.quosr.training.query import train_query_net
from askfit.studies.quosr.training.regressors import new_symbolicgpt, train_regressor
from askfit.studies.srne.evolution.fitness import Fitness
from askfit.studies.srne.evolution.population import Population
from askfit.studies.srne.evolution.trial import evolve
from askfit.studies.srne.pretraining import pretrain
from askfit.studies.srne.repair.evaluation import evaluate_repaired
from askfit.studies.srne.repair.training import train_repaired
from askfit.studies.srne.rivals.evaluation import evaluate_rival
from askfit.studies.srne.rivals.symformer import train_symformer
from support.networks import SMALL, equations, trained

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

CUDA = torch.device("cuda")


def on_gpu(network):
    return copy.deepcopy(network).to(CUDA)


def test_training_in_bf16_learns_as_well_as_on_the_cpu():
    data = equations("train", 1000), equations("validation", 100)
    losses = [
        pretrain(*data, SMALL.model, SMALL.pretrain, Run(0, device))[1]["validation_loss"].min()
        for device in (CUDA, torch.device("cpu"))
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.2)


def test_decoding_and_fitness_match_the_cpu():
    cases = equations("evolution", 20)
    points = as_points(cases.x, cases.y)
    assert write_texts(on_gpu(trained()), points) == write_texts(trained(), points)
    cpu, gpu = (
        Population.of(networks, Fitness(cases, networks[0]))
        for networks in ([trained(0), trained(1)], [on_gpu(trained(0)), on_gpu(trained(1))])
    )
    np.testing.assert_allclose([gpu.ce, gpu.mse], [cpu.ce, cpu.mse], rtol=1e-3)


def test_evolution_stays_on_the_gpu_and_can_be_continued(tmp_path):
    cases, resume = equations("evolution", 20), ResumeFile(tmp_path / "state", "key", 0)
    for generations in (4, 8):
        champion, history, *_ = evolve(
            [on_gpu(trained())] * 6, cases, cases, SMALL.evolve, generations, 0, resume
        )
    assert champion.device.type == "cuda" and history["ce"][8] < history["ce"][0]


def test_the_quosr_stages_run(tiny):
    quosr = tiny.quosr
    rows = held_out_rows(quosr.corpus, 0, "test", 32)
    asker, _ = train_query_net(rows, rows, quosr.corpus, quosr.query_of("query_expr"), Run(0, CUDA))
    assert query_design(asker)(rows.functions, 32, 30, 3, 0).shape == rows.x.shape
    network = new_symbolicgpt(quosr.model, Run(0, CUDA))
    curve = train_regressor(network, rows, rows, quosr.pretrain, Run(0, network.device))
    assert curve["loss"].iloc[-1] < curve["loss"].iloc[0]
    assert len(evaluate_symbolicgpt(network, rows, quosr.test, 0)) == 64
    network = new_nesymres(quosr.nesymres.model, Run(0, CUDA))
    train_regressor(network, rows, rows, quosr.pretrain, Run(0, network.device))
    assert len(evaluate_nesymres(network, rows, 3, 2, 0)) == 32


def test_the_repaired_method_and_symformer_run(tiny):
    tests = {"benchmark": equations("benchmark", 1)}
    network, _ = train_repaired(SMALL.repaired.method, SMALL.corpus, [], Run(0, CUDA))
    assert len(evaluate_repaired(network, tests, 3, SMALL.repaired.sampling, 0)) == 20
    rows, shape = held_out_rows(tiny.quosr.corpus, 0, "test", 32), tiny.baselines.symformer.model
    network, _ = train_symformer(rows, rows, shape, tiny.quosr.pretrain, Run(0, CUDA))
    assert len(evaluate_rival(network, tests["benchmark"], 3, (4, 5), 0)) == 10
