"""This module lists the rules that use a GPU, and sets up work to be counted or timed on one."""

import numpy as np
import torch

from askfit.nets.queries.query_net import QueryNet
from askfit.nets.tokens import END
from askfit.nets.training import Run, make_optimizer, optimizer_step
from askfit.studies.common.supervised import Supervised
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.query_training import Contrastive
from askfit.studies.srne.corpus import VOCABULARY, generate
from askfit.studies.srne.evolution.fitness import Fitness
from askfit.studies.srne.evolution.population import Population
from askfit.studies.srne.pretraining import new_network

# test_rehearsal.py checks both sets against the workflow's dry run.
PAPERS_GPU_RULES = {
    "train_quosr",
    "pretrain_symbolicgpt",
    "finetune_symbolicgpt",
    "evaluate_symbolicgpt",
    "pretrain_nesymres",
    "finetune_nesymres",
    "evaluate_nesymres",
    "pretrain_symformer",
    "evaluate_rival",
    "pretrain_srne",
    "run_leaky",
    "evolve_srne",
}
GPU_RULES = PAPERS_GPU_RULES | {
    "train_more_sgd",
    "train_feature_asker",
    "train_repaired",
    "train_proposer",
    "train_engine_policy",
}


def worst_generation(srne, device):
    """Return a function that runs a generation with as many launches as any can have.

    Every network writes `sin sin sin ...` to the end of its context, so decoding never stops early.
    Every child survives, and the best individual is new, so its validation loss is measured.
    """
    network = new_network(srne.model, Run(0, device))
    with torch.no_grad():
        network.head.bias[VOCABULARY.encode("sin")] = 100
        network.head.bias[END] = -100
    cases = generate(srne.corpus, 0, "evolution", srne.evolve.equations)
    validation = generate(srne.corpus, 0, "validation", srne.corpus.validation)
    fitness = Fitness(cases, network)
    parents = [network] * srne.evolve.parents
    population = Population.of(parents, Fitness(cases, network, numeric=False))

    def run():
        population.ce[:] = np.inf
        outcome = population.advance(1, fitness, srne.evolve, seed=0)
        assert outcome.surviving == 1
        Supervised(population.parents.subset(population.best), validation).mean_loss(512)

    return run


def query_step(quosr, arm, device):
    """Return a function that takes one step of training for this arm's query network."""
    settings = quosr.query_of(arm)
    network = Run(0, device).new(QueryNet, settings, quosr.corpus.x_limit)
    objective = Contrastive(network, held_out_rows(quosr.corpus, 0, "steps", settings.batch_size))
    optimizer, rows = make_optimizer(network, settings), np.arange(settings.batch_size)
    return lambda: optimizer_step(network, optimizer, objective.batch_loss(rows), settings.clip)
