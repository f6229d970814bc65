"""SymbolicGPT: its tokens, and its pretraining and fine-tuning."""

from functools import lru_cache

import pandas as pd
import torch

from askfit.data.corpus import Corpus
from askfit.expr.infix import FormulaError, parse
from askfit.expr.tree import Node
from askfit.nets.equation_net import EquationNet
from askfit.nets.vocabulary import Vocabulary
from askfit.regress.resume import ResumeFile
from askfit.regress.supervised import Supervised
from askfit.regress.training import train
from askfit.seeds import derive_seed
from askfit.settings.base import Training
from askfit.settings.quosr import SymbolicGpt

_SYMBOLS = ("C", "x1", "+", "*", "/", "**", "(", ")", "sin(", "cos(", "exp(", "log(", *"23456")
VOCABULARIES = {
    "symbols": Vocabulary(_SYMBOLS),
    "characters": Vocabulary(tuple(sorted(set("".join(_SYMBOLS))))),
}


@lru_cache(maxsize=1 << 16)
def read_skeleton(text: str) -> Node | None:
    """What the network wrote, or None if it is not a formula in x1."""
    try:
        tree = parse(text.replace("log", "softlog"))
    except FormulaError:
        return None
    return None if any(node.op == "var" and node.value for node in tree.walk()) else tree


def new_symbolicgpt(settings: SymbolicGpt, seed: int, device: torch.device) -> EquationNet:
    torch.manual_seed(derive_seed(seed, "weights"))
    return EquationNet(settings, VOCABULARIES[settings.tokens]).to(device)


def skeleton_objective(network: EquationNet, corpus: Corpus) -> Supervised:
    return Supervised(network, corpus, [text.replace("softlog", "log") for text in corpus.target])


def train_symbolicgpt(
    network: EquationNet,
    training: Corpus,
    validation: Corpus,
    settings: Training,
    seed: int,
    resume: ResumeFile | None = None,
) -> pd.DataFrame:
    learn, check = (skeleton_objective(network, rows) for rows in (training, validation))
    return train(network, learn, check, settings, seed, resume)
