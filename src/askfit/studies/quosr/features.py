"""The test set `features`: curves whose one sharp feature lies at an unknown place.

Scoring a design on `features`, with the one regressor that knows their families.
"""

import numpy as np
import pandas as pd

from askfit.seeds import random_stream
from askfit.studies.common import metrics as errors
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import Design, distinct_x, run_experiment
from askfit.studies.quosr.reference_designs import Prior, expected_curves

# Each is an offset plus a height times a shape, in which every `(x1-C)/C` has one place and width.
FAMILIES = {
    "step": "C+C*tanh((x1-C)/C)",
    "peak": "C+C/(1+((x1-C)/C)**2)",
    "onset": "C+C*tanh((abs((x1-C)/C)+(x1-C)/C)/4)",
    "pole": "C+C*((x1-C)/C)/(1+((x1-C)/C)**2)",  # rounded off, as an instrument would see it
}
HEIGHTS = (0.5, 2.0)  # of either sign
FARTHEST_PLACE = 0.9  # this and the widths are shares of `x_limit`
WIDTHS = (0.015, 0.06)  # log-uniform; a peak's full width is 1.5% to 6% of the range
SCORING_POINTS = 241


def scoring_points(x_limit: float) -> np.ndarray:
    """(points,) evenly spaced within the measured range, closer than the narrowest width."""
    return np.linspace(-x_limit, x_limit, SCORING_POINTS)


def draw_features(count: int, points: int, x_limit: float, seed: int) -> Corpus:
    """The families in turn, measured at uniform x. A row's `target` is its family's name."""
    rng = random_stream(seed, "features")
    offset, sign = rng.uniform(-1, 1, count), rng.choice([-1, 1], count)
    height = sign * rng.uniform(*HEIGHTS, count)
    place = x_limit * rng.uniform(-FARTHEST_PLACE, FARTHEST_PLACE, count)
    width = x_limit * np.exp(rng.uniform(np.log(WIDTHS[0]), np.log(WIDTHS[1]), count))
    constants = np.stack([offset, height, place, width, place, width], axis=1)
    names = [list(FAMILIES)[row % len(FAMILIES)] for row in range(count)]
    x = rng.uniform(-x_limit, x_limit, (count, points, 1))
    return Corpus.of(names, [FAMILIES[name] for name in names], x, constants)


def places_of(cases: Corpus) -> np.ndarray:
    """(cases,) where each one's feature is."""
    return cases.constants[:, 2]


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
