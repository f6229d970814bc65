"""This module tabulates the latent space of trained query networks, for QUOSR's Figures 4 and 7.

After each step, a query network encodes the points so far as a diagonal Gaussian in its latent
space, which is called its belief. Figure 4 embeds the final beliefs with t-SNE, and Figure 7
follows their variance from step to step.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import run_experiment
from askfit.studies.common.statistics import estimate
from askfit.studies.quosr.policies import query_design, run_queries

CLUSTERS = 9
NEIGHBOURS = 5  # A case's cluster is compared with those of this many nearest neighbours.
SHAPE_POINTS = 40  # Functions are clustered by their values at this many evenly spaced x.
MAX_SHAPE_Y = 1e4  # Those values are clipped to this size.
PERPLEXITY = 30  # This is for t-SNE.


def tabulate_variance(
    arms: Mapping[str, Sequence[QueryNet]], cases: Corpus, seed: int
) -> pd.DataFrame:
    """Return the mean log-variance of each arm's beliefs at each step, with 95% intervals.

    `arms` has one network for each seed. The metric `level` is the log-variance itself, `change` is
    its change since step 0, and `later_change` is its change since step 1.

    One more metric, `moved`, shows whether the queries depend on the responses. It is the fraction
    of queries that move by over half of an even spacing under the shuffled-response control.
    """
    if not arms:
        return pd.DataFrame(columns=["metric", "step", "n", "value", "low", "high", "arm"])
    tables = []
    for arm, networks in arms.items():
        tables.append(_log_variance_by_step(networks, cases, seed).assign(arm=arm))
        tables.append(_fraction_moved(networks, cases, seed).assign(arm=arm))
    return pd.concat(tables).astype({"step": "Int64"})


def _log_variance_by_step(networks: Sequence[QueryNet], cases: Corpus, seed: int) -> pd.DataFrame:
    """Return one arm's rows for the metrics `level`, `change` and `later_change`."""
    beliefs = torch.stack([_beliefs(network, cases, seed) for network in networks], dim=1)
    log_variance = beliefs.chunk(2, dim=-1)[1].mean(dim=-1).numpy()  # (steps, networks, cases)
    metrics = {
        "level": log_variance,
        "change": log_variance - log_variance[0],
        "later_change": log_variance - log_variance[1],
    }
    return pd.DataFrame(
        {"metric": metric, "step": step, "n": values.size} | estimate(values[..., None])._asdict()
        for metric, steps in metrics.items()
        for step, values in enumerate(steps)
    )


def _fraction_moved(networks: Sequence[QueryNet], cases: Corpus, seed: int) -> pd.DataFrame:
    """Return one arm's row for the metric `moved`."""
    functions, points, fractions = cases.functions, cases.x.shape[1], []
    for network in networks:
        design, limit = query_design(network), network.x_limit
        x, _ = run_experiment(design, functions, points, limit, seed)
        control, _ = run_experiment(design, functions, points, limit, seed, shuffled_responses=True)
        # The first step's points are uniform draws, and not queries.
        shifts = abs(x - control)[:, network.settings.points_per_step :]
        fractions.append((shifts > limit / points).mean(axis=1))
    values = np.stack(fractions)  # (networks, cases, 1)
    return pd.DataFrame([{"metric": "moved", "n": values.size} | estimate(values)._asdict()])


@torch.no_grad()
def tabulate_embeddings(
    by_data: QueryNet, by_expression: QueryNet, cases: Corpus, seed: int
) -> pd.DataFrame:
    """Return a t-SNE embedding of each case's belief, and clusters of the functions' shapes.

    Rows of kind `data` embed the final beliefs of the network `by_data`. Rows of kind `form` embed
    the beliefs that `by_expression`, the `expr` ablation, reads from the expressions. Their
    `agreement` is the fraction of a case's nearest neighbours, before t-SNE, that are in its
    cluster.

    The clusters come from k-means on asinh(y) over the measured range. Rows of kind `shape` give
    each cluster's median and quartiles.
    """
    x = np.linspace(-by_data.x_limit, by_data.x_limit, SHAPE_POINTS)
    shapes = np.arcsinh(np.nan_to_num(cases.functions(x[:, None])).clip(-MAX_SHAPE_Y, MAX_SHAPE_Y))
    state = seed % 2**32
    cluster = KMeans(min(CLUSTERS, len(cases)), n_init=10, random_state=state).fit_predict(shapes)
    embeddings = {
        "data": _beliefs(by_data, cases, seed)[-1].numpy(),
        "form": by_expression.read_expressions(cases.form, cases.constants).numpy(),
    }
    parts = []
    for kind, vectors in embeddings.items():
        tsne = TSNE(perplexity=min(PERPLEXITY, len(cases) / 3), random_state=state)
        first, second = tsne.fit_transform(vectors).T
        search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(cases) - 1)).fit(vectors)
        neighbours = search.kneighbors(return_distance=False)
        agreement = (cluster[neighbours] == cluster[:, None]).mean(axis=1)
        parts.append(
            {"kind": kind, "cluster": cluster, "x": first, "y": second, "agreement": agreement}
        )
    for label in np.unique(cluster):
        low, y, high = np.quantile(shapes[cluster == label], [0.25, 0.5, 0.75], axis=0)
        parts.append({"kind": "shape", "cluster": label, "x": x, "y": y, "low": low, "high": high})
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def _beliefs(network: QueryNet, cases: Corpus, seed: int) -> torch.Tensor:
    """Return the means and then the log-variances after each step, (steps, cases, 2 * latent)."""
    rows, points, _ = cases.x.shape
    trace = run_queries(network, cases.functions, rows, points, network.x_limit, seed)
    return torch.stack(trace.beliefs)
