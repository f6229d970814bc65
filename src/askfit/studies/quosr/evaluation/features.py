"""Scoring a design on `features`, with the one regressor that knows their families."""

import numpy as np
import pandas as pd

from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.experiment import Design, run_experiment
from askfit.studies.common.metrics import errors
from askfit.studies.quosr.bayes import Prior, expected_curves
from askfit.studies.quosr.evaluation.coverage import distinct_x
from askfit.studies.quosr.features import scoring_points


class FeatureTest:
    """The regressor is the posterior mean over `known`, which are other draws of the generator."""

    def __init__(self, known: Corpus, x_limit: float, points: int, noise: float) -> None:
        self.x_limit, self.points, self.noise = x_limit, points, noise
        self.x_score = scoring_points(x_limit)
        self.prior = Prior(known.functions, x_limit, self.x_score, noise)

    def __call__(
        self, design: Design, cases: Corpus, seed: int, misled: bool = False
    ) -> pd.DataFrame:
        """One row a case, with its measured `x` and `y` in the order asked."""
        functions = cases.functions
        x, y = run_experiment(
            design, functions, self.points, self.x_limit, seed, self.noise, misled
        )
        truths, predicted = functions(self.x_score[:, None]), expected_curves(self.prior, x, y)
        scores = {
            "case": np.arange(len(cases)),
            "target": cases.target,
            "r2": list(map(errors.r2, truths, predicted.astype(float))),
            "distinct_x": distinct_x(x[..., 0]),
            "x": list(x[..., 0]),
            "y": list(y),
        }
        labels = {"regressor": "families", "protocol": "posterior_mean"}
        return pd.DataFrame(scores).assign(**labels, points=self.points, noise=self.noise)
