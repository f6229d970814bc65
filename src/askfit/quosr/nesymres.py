"""A re-implementation of NeSymReS (Biggio et al.), for the paper's Table 2."""

import pandas as pd
import torch

from askfit.data.corpus import Corpus
from askfit.nets.pointnet import as_points
from askfit.nets.set_transformer import SetTransformerNet
from askfit.quosr.evaluation import search_and_fit
from askfit.quosr.notation import PREFIX
from askfit.quosr.scoring import score_fits
from askfit.regress.constants import fit_bfgs_restarts
from askfit.seeds import derive_seed
from askfit.settings.base import SetNetwork


def new_nesymres(shape: SetNetwork, seed: int, device: torch.device) -> SetTransformerNet:
    torch.manual_seed(derive_seed(seed, "weights"))
    return SetTransformerNet(shape, PREFIX.vocabulary).to(device)


def evaluate_nesymres(
    network: SetTransformerNet, cases: Corpus, beams: int, starts: int, seed: int
) -> pd.DataFrame:
    points = as_points(cases.x, cases.y)
    fits = search_and_fit(network, points, cases.x, cases.y, beams, starts, seed, fit_bfgs_restarts)
    return score_fits(cases, fits, regressor="nesymres", protocol="beam")
