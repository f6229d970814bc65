"""This module tests SRNE and PySR on the equations that a researcher gives in `srne.test.file`.

The equations need not be ones that SRNE's vocabulary can write, so they get no cross-entropy. They
are not kept out of training, since that would pretrain every network again. The summary says of
each whether a network has learned from it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from askfit.errors import AskfitError
from askfit.expr.parser import parse
from askfit.expr.program import evaluate
from askfit.expr.text import to_text
from askfit.expr.tree import Node
from askfit.nets.equations.decoding import write_texts
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.layers import as_points
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.statistics import summarise
from askfit.studies.srne.corpus import SCORING_POINTS, matching_rows, probe_values, read_prefix
from askfit.studies.srne.scoring import score_equations
from askfit.studies.srne.settings import SrneCorpus
from askfit.studies.srne.tables import METRICS

DRAWS_PER_POINT = 20  # An equation must be defined on about this reciprocal of the range.
COLUMNS = ["arm", "subset", "in_training", "versus", "metric", "value", "low", "high", "n"]


def sample_equations(
    equations: Sequence[Node], settings: SrneCorpus, samples: int, seed: int
) -> Corpus:
    """Return `samples` cases of each equation, at uniform x among those where it is finite."""
    limit, x, x_score = settings.x_limit, [], []
    for tree in equations:
        for sample in range(samples):
            rng = random_stream(seed, to_text(tree), sample)
            drawn = rng.uniform(-limit, limit, (DRAWS_PER_POINT * settings.points, 1))
            if len(defined := drawn[np.isfinite(evaluate(tree, drawn))]) < settings.points:
                raise AskfitError(
                    f"srne.test.file: {to_text(tree)} is undefined nearly everywhere between "
                    f"{-limit:g} and {limit:g}."
                )
            x.append(defined[: settings.points])
            x_score.append(rng.uniform(-2 * limit, 2 * limit, (SCORING_POINTS, 1)))
    texts = [to_text(tree) for tree in equations for _ in range(samples)]
    return Corpus.of(texts, texts, np.stack(x), x_score=np.stack(x_score))


def evaluate_on_equations(network: EquationNet, cases: Corpus, x_limit: float) -> pd.DataFrame:
    """Decode one equation greedily for each case, and return a row of scores for each."""
    texts = write_texts(network, as_points(cases.x, cases.y))
    return score_equations(cases, [read_prefix(text) for text in texts], x_limit)


def summarise_equations(
    scores: pd.DataFrame, cases: Corpus, learned: Sequence[Corpus], x_limit: float
) -> pd.DataFrame:
    """Summarise each arm on all the equations and on each one, paired with the other arms.

    `learned` holds the datasets that the networks were trained or selected on.
    """
    known = np.concatenate([probe_values(data.functions, x_limit) for data in learned])
    probes = dict(zip(cases.form, probe_values(cases.functions, x_limit), strict=True))
    is_known = {to_text(parse(f)): matching_rows(known, y[None]).any() for f, y in probes.items()}
    scores = scores.assign(r2=(1 - scores["one_minus_r2"]).clip(lower=0))
    rows = pd.concat(
        [
            scores.assign(subset="all", equation=scores["target"]),
            # Within one equation, the bootstrap draws its samples.
            scores.assign(subset=scores["target"], equation=scores["case"]),
        ]
    )
    metrics = {name: statistic for name, statistic in METRICS.items() if name != "ce"}
    pairs = [(arm, other) for arm in set(rows["arm"]) for other in set(rows["arm"]) if arm > other]
    table = summarise(rows[["arm", "subset", "seed", "equation", "case", *metrics]], metrics, pairs)
    return table.assign(in_training=table["subset"].map(is_known))[COLUMNS]
