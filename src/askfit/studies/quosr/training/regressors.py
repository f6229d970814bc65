"""Making and training the networks that write skeletons: SymbolicGPT and NeSymReS."""

import pandas as pd
import torch

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.notation import CHARACTERS, SYMBOLS, notation_of
from askfit.nets.resume import ResumeFile
from askfit.nets.settings import Training
from askfit.nets.training import train
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.supervised import Supervised
from askfit.studies.quosr.settings import SymbolicGpt


def new_symbolicgpt(settings: SymbolicGpt, seed: int, device: torch.device) -> EquationNet:
    torch.manual_seed(derive_seed(seed, "weights"))
    notation = SYMBOLS if settings.tokens == "symbols" else CHARACTERS
    return EquationNet(settings, notation.vocabulary).to(device)


def skeleton_objective(network: EquationNet, corpus: Corpus) -> Supervised:
    write = notation_of(network.vocabulary).write
    return Supervised(network, corpus, [write(skeleton) for skeleton in corpus.target])


def train_regressor(
    network: EquationNet,
    training: Corpus,
    validation: Corpus,
    settings: Training,
    seed: int,
    resume: ResumeFile | None = None,
) -> pd.DataFrame:
    learn, check = (skeleton_objective(network, rows) for rows in (training, validation))
    return train(network, learn, check, settings, seed, resume)
