"""This module defines the test set `features`, on which a design must adapt in order to do well.

Each curve has one sharp feature, such as a step or a peak, at an unknown location. A fixed design
can only spread its points evenly, while an adaptive one can find the feature and concentrate on it.
Every design is scored with the same regressor, which knows the families of curves.
"""

import numpy as np
import pandas as pd

from askfit.seeds import random_stream
from askfit.studies.common import metrics
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Design, distinct_x, run_experiment
from askfit.studies.quosr.reference_designs import Prior, posterior_means

# Each family is offset + height * shape(u), where every `(x1-C)/C` is u = (x - location) / width.
FAMILIES = {
    "step": "C+C*tanh((x1-C)/C)",
    "peak": "C+C/(1+((x1-C)/C)**2)",
    "onset": "C+C*tanh((abs((x1-C)/C)+(x1-C)/C)/4)",
    "pole": "C+C*((x1-C)/C)/(1+((x1-C)/C)**2)",  # It is smoothed, as an instrument would see it.
}
MIN_HEIGHT, MAX_HEIGHT = 0.5, 2.0  # A height has either sign.
MAX_LOCATION = 0.9  # This and the widths are fractions of `x_limit`.
MIN_WIDTH, MAX_WIDTH = 0.015, 0.06  # So a peak's full width is 1.5% to 6% of the whole range.
SCORING_POINTS = 241  # Their spacing is finer than the narrowest width.


def scoring_points(x_limit: float) -> np.ndarray:
    """Return the x at which predictions are scored, (points,), evenly spaced within the range."""
    return np.linspace(-x_limit, x_limit, SCORING_POINTS)


def draw_features(count: int, points: int, x_limit: float, seed: int) -> Corpus:
    """Draw `count` curves from the families in turn, and measure each at uniform random x.

    A row's `target` is the name of its family.
    """
    rng = random_stream(seed, "features")
    offset, sign = rng.uniform(-1, 1, count), rng.choice([-1, 1], count)
    height = sign * rng.uniform(MIN_HEIGHT, MAX_HEIGHT, count)
    location = x_limit * rng.uniform(-MAX_LOCATION, MAX_LOCATION, count)
    width = x_limit * np.exp(rng.uniform(np.log(MIN_WIDTH), np.log(MAX_WIDTH), count))
    constants = np.stack([offset, height, location, width, location, width], axis=1)
    names = [list(FAMILIES)[row % len(FAMILIES)] for row in range(count)]
    x = rng.uniform(-x_limit, x_limit, (count, points, 1))
    return Corpus.of(names, [FAMILIES[name] for name in names], x, constants)


def feature_locations(cases: Corpus) -> np.ndarray:
    """Return the x of each case's feature, (cases,)."""
    return cases.constants[:, 2]


class FeatureTest:
    """This experiment scores a design by the R^2 of the posterior mean, given the design's points.

    The prior consists of `prior_curves`, which are other draws of the same generator. A design gets
    `points` measurements, and `noise` is a fraction of each curve's standard deviation.
    """

    def __init__(self, prior_curves: Corpus, x_limit: float, points: int, noise: float) -> None:
        self.x_limit, self.points, self.noise = x_limit, points, noise
        self.x_score = scoring_points(x_limit)
        self.prior = Prior(prior_curves.functions, x_limit, self.x_score, noise)

    def evaluate(
        self, design: Design, cases: Corpus, seed: int, shuffled_responses: bool = False
    ) -> pd.DataFrame:
        """Return one row of scores for each case, with its `x` and `y` in the order measured."""
        x, y = run_experiment(
            design, cases.functions, self.points, self.x_limit, seed, self.noise, shuffled_responses
        )
        true_y = cases.functions(self.x_score[:, None])
        predicted = posterior_means(self.prior, x, y)
        scores = {
            "case": np.arange(len(cases)),
            "target": cases.target,
            "r2": list(map(metrics.r2, true_y, predicted.astype(float))),
            "distinct_x": distinct_x(x[..., 0]),
            "x": list(x[..., 0]),
            "y": list(y),
        }
        labels = {"regressor": "families", "protocol": "posterior_mean"}
        return pd.DataFrame(scores).assign(**labels, points=self.points, noise=self.noise)
