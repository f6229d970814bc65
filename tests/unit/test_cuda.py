"""The CUDA paths must agree with the CPU's. With no GPU, tests/gpu runs these on a stand-in."""

import copy
import math

import numpy as np
import pytest
import torch

from askfit.nets.checkpoint import ResumeFile
from askfit.nets.device import mixed_precision
from askfit.nets.equations.curve_net import CurveNet
from askfit.nets.equations.decoding import write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.set_transformer import SetTransformerNet, SymformerNet, new_nesymres
from askfit.nets.layers import as_points
from askfit.nets.queries.query_net import QueryNet
from askfit.nets.settings import CurveNetwork
from askfit.nets.training import Run
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.evaluation import evaluate_nesymres, evaluate_symbolicgpt
from askfit.studies.quosr.query_training import Contrastive, query_design, train_query_net
from askfit.studies.quosr.regressors import new_symbolicgpt, train_regressor
from askfit.studies.srne.baselines import evaluate_baseline
from askfit.studies.srne.corpus import VOCABULARY
from askfit.studies.srne.evolution.fitness import Fitness, GpuDecoder
from askfit.studies.srne.evolution.population import Population
from askfit.studies.srne.evolution.trial import evolve
from askfit.studies.srne.pretraining import pretrain
from askfit.studies.srne.repaired_evaluation import evaluate_repaired
from askfit.studies.srne.repaired_training import train_repaired
from askfit.studies.srne.symformer import train_symformer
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
        best, history, *_ = evolve(
            [on_gpu(trained())] * 6, cases, cases, SMALL.evolve, generations, 0, resume
        )
    assert best.device.type == "cuda" and history["ce"][8] < history["ce"][0]


def test_the_quosr_stages_run(tiny):
    quosr = tiny.quosr
    rows = held_out_rows(quosr.corpus, 0, "test", 32)
    policy, _ = train_query_net(
        rows, rows, quosr.corpus, quosr.query_of("query_expr"), Run(0, CUDA)
    )
    assert query_design(policy)(rows.functions, 32, 30, 3, 0).shape == rows.x.shape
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
    assert len(evaluate_baseline(network, tests["benchmark"], 3, (4, 5), 0)) == 10


@torch.no_grad()
def test_the_populations_decoder_gives_the_networks_own_logits():
    torch.manual_seed(0)
    shape = SMALL.model.model_copy(update={"blocks": 3})
    population = EquationNet.stack([EquationNet(shape, VOCABULARY) for _ in range(4)])
    for weight in population.parameters():  # New norms and biases would hide a fault.
        weight.add_(0.2 * torch.randn_like(weight))
    members, summary = torch.tensor([3, 1]), torch.randn(2, 5, shape.width)
    decoder = GpuDecoder.of(on_gpu(population)).subset(members.to(CUDA))
    cache, gpu_cache = [], []
    for tokens in torch.randint(len(VOCABULARY), (6, 2, 5)):
        expected, cache = population.subset(members).step(summary, tokens, cache)
        logits, gpu_cache = decoder.step(summary.to(CUDA), tokens.to(CUDA), gpu_cache)
        torch.testing.assert_close(logits.cpu(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("arm", ["query", "query_cosine", "query_expr", "query_slope"])
def test_a_query_networks_loss_and_gradient_match_the_cpu(tiny, monkeypatch, arm):
    # The two devices draw different random numbers, so the draws are replaced by fixed ones.
    def fixed_draws(shape, **options):
        return torch.arange(math.prod(shape), **options).mul(7.3).sin().view(shape)

    monkeypatch.setattr(torch, "randn", lambda *shape, device: fixed_draws(shape, device=device))
    monkeypatch.setattr(torch.Tensor, "uniform_", lambda x, *_, **__: x.copy_(fixed_draws(x.shape)))
    rows, results = held_out_rows(tiny.quosr.corpus, 0, "test", 16), []
    for device in (torch.device("cpu"), CUDA):
        network = Run(0, device).new(QueryNet, tiny.quosr.query_of(arm), 3.0)
        loss = Contrastive(network, rows).batch_loss(np.arange(16))
        loss.backward()
        results.append([loss.detach().cpu(), network.query[0].weight.grad.cpu()])
    torch.testing.assert_close(*results, rtol=1e-2, atol=1e-4)


@pytest.mark.parametrize("kind", ["symbolicgpt", "nesymres", "symformer", "repaired"])
def test_no_encoder_rounds_the_points_to_bf16(tiny, kind):
    sizes = {"grid": 8, "hidden": 8, "encoder_blocks": 1, "x_limit": 3}
    network = {
        "symbolicgpt": lambda: EquationNet(tiny.quosr.model, VOCABULARY),
        "nesymres": lambda: SetTransformerNet(tiny.quosr.nesymres.model, VOCABULARY),
        "symformer": lambda: SymformerNet(tiny.baselines.symformer.model, VOCABULARY),
        "repaired": lambda: CurveNet(CurveNetwork(**dict(SMALL.model), **sizes), VOCABULARY),
    }[kind]().to(CUDA)
    lifted = []
    network.encoder.lift.register_forward_hook(lambda _, inputs, result: lifted.append(result))
    with mixed_precision(CUDA):
        summary = network.encode(torch.randn(2, 30, 2))
    assert (lifted[0].dtype, summary.dtype) == (torch.float32, torch.bfloat16)


def test_symformers_mantissas_keep_their_digits(tiny):
    network = SymformerNet(tiny.baselines.symformer.model, VOCABULARY).to(CUDA)
    tokens, mantissas = torch.tensor([2, 2], device=CUDA), torch.tensor([0.5, 0.501], device=CUDA)
    with mixed_precision(CUDA):
        embedded = network.embed(tokens, mantissas)
        assert network.predict(embedded)[1].dtype == torch.float32
    assert not torch.equal(embedded[0], embedded[1])
