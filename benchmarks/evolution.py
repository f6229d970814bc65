"""A generation of evolution, beside the plain loop that the tests use as their oracle."""

from functools import partial
from itertools import count

import numpy as np
from timing import alternate, report_speed_up

from askfit.nets.device import choose_device
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.training import Run
from askfit.studies.srne.corpus import generate
from askfit.studies.srne.evolution.fitness import Fitness
from askfit.studies.srne.evolution.population import Population, Scorer
from askfit.studies.srne.pretraining import pretrain
from support.configs import load_config
from support.oracle import plain_fitness

GENERATIONS = 15

srne, device = load_config("laptop").srne, choose_device("cpu", threads=1)
train = generate(srne.corpus, 0, "train", srne.corpus.train)
validation = generate(srne.corpus, 0, "validation", srne.corpus.validation)
cases = generate(srne.corpus, 0, "evolution", srne.evolve.equations)
pool = [
    pretrain(train, validation, srne.model, srne.pretrain, Run(seed, device))[0]
    for seed in range(2)
]


class Trial:
    def __init__(self, founders: list[EquationNet], score: Scorer) -> None:
        self.population, self.score = Population.of(founders, score), score
        self.generations, self.survivors = count(1), []

    def __call__(self) -> None:
        self.population.advance(next(self.generations), self.score, srne.evolve, seed=0)
        self.survivors.append(self.population.born.copy())


# Children of relatives mostly write valid equations. Children of strangers mostly do not.
for name, families in [("relatives", 1), ("strangers", 2)]:
    founders = [pool[index % families] for index in range(srne.evolve.parents)]
    fast = Trial(founders, Fitness(cases, founders[0]))
    plain = Trial(founders, partial(plain_fitness, cases))
    report_speed_up(f"A generation among {name}", alternate(fast, plain, GENERATIONS))
    same = np.array_equal(fast.survivors, plain.survivors)
    print("  same survivors:", same and np.allclose(fast.population.ce, plain.population.ce))
