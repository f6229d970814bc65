"""Two regressors with no network: a floor that guesses, and a ceiling that is told the answer."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.tree import Node
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.regress.constants import Fit, best_fit
from askfit.studies.quosr.evaluation.library import commonest_skeletons
from askfit.studies.quosr.evaluation.scoring import score_fits
from askfit.studies.quosr.settings import Controls


def evaluate_controls(
    cases: Corpus, counts: Mapping[str, int], settings: Controls, seed: int
) -> pd.DataFrame:
    """One row for each case and control. `counts` has the training skeletons."""

    def fit(skeletons: Sequence[Sequence[Node]], starts: int) -> Iterator[Fit | None]:
        for case, tried in enumerate(skeletons):
            rng = random_stream(seed, "starts", case)
            yield best_fit(tried, cases.x[case], cases.y[case], starts, rng)

    commonest = list(commonest_skeletons(counts, settings.skeletons))
    fits = {
        "commonest": fit([commonest] * len(cases), settings.starts),
        "true_skeleton": fit([[parse(target)] for target in cases.target], settings.true_starts),
    }
    tables = [score_fits(cases, fits[name], name, "least_squares") for name in fits]
    return pd.concat(tables, ignore_index=True)
