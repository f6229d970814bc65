"""Pretraining one of the networks that evolution starts from."""

import pandas as pd
import torch

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.resume import ResumeFile
from askfit.nets.settings import Network, Training
from askfit.nets.training import train
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.supervised import Supervised
from askfit.studies.srne.equations import VOCABULARY


def new_network(shape: Network, seed: int, device: torch.device) -> EquationNet:
    torch.manual_seed(derive_seed(seed, "weights"))
    return EquationNet(shape, VOCABULARY).to(device).eval()


def pretrain(
    training: Corpus,
    validation: Corpus,
    shape: Network,
    settings: Training,
    seed: int,
    device: torch.device,
    resume: ResumeFile | None = None,
) -> tuple[EquationNet, pd.DataFrame]:
    network = new_network(shape, seed, device)
    learn, check = Supervised(network, training), Supervised(network, validation)
    return network, train(network, learn, check, settings, seed, resume)
