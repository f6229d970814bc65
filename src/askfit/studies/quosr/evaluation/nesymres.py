"""A re-implementation of NeSymReS (Biggio et al.), for the paper's Table 2."""

import pandas as pd

from askfit.nets.equations.pointnet import as_points
from askfit.nets.equations.set_transformer import SetTransformerNet
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.constants import fit_bfgs_restarts
from askfit.studies.quosr.evaluation.scoring import score_fits
from askfit.studies.quosr.evaluation.symbolicgpt import search_and_fit


def evaluate_nesymres(
    network: SetTransformerNet, cases: Corpus, beams: int, starts: int, seed: int
) -> pd.DataFrame:
    """One row a case: the best of `beams` skeletons, each fitted by BFGS from `starts` starts."""
    points = as_points(cases.x, cases.y)
    fits = search_and_fit(network, points, cases.x, cases.y, beams, starts, seed, fit_bfgs_restarts)
    return score_fits(cases, fits, regressor="nesymres", protocol="beam")
