"""This module tabulates the latent space of trained query networks, for QUOSR's Figures 4 and 7.

After each step, a query network encodes the points so far as a diagonal Gaussian in its latent
space, which is called its belief. Figure 4 embeds the final beliefs with t-SNE, and Figure 7
follows their variance from step to step. The table of Figure 7 also holds the other measurements of
the query networks that the claims need.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from scipy.ndimage import maximum_filter1d
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.designs import run_experiment
from askfit.studies.common.statistics import estimate
from askfit.studies.quosr.curves import turning_points
from askfit.studies.quosr.query_training import query_design, run_queries

CLUSTERS = 9
NEIGHBOURS = 5  # A case's cluster is compared with those of this many nearest neighbours.
SHAPE_POINTS = 40  # Functions are clustered by their values at this many evenly spaced x.
MAX_SHAPE_Y = 1e4  # Those values are clipped to this size.
PERPLEXITY = 30  # This is for t-SNE.
EXTREMA_CELLS = 600  # Extrema are located on a grid that cuts the range into this many cells.


def tabulate_variance(
    arms: Mapping[str, Sequence[QueryNet]], cases: Corpus, seed: int
) -> pd.DataFrame:
    """Return the mean log-variance of each arm's beliefs at each step, with 95% intervals.

    `arms` has one network for each seed. The metric `level` is the log-variance itself, `change` is
    its change since step 0, and `later_change` is its change since step 1. `early_minus_late` is
    its change up to a step, minus its change after that step.

    Two more metrics have no step. `moved` shows whether the queries depend on the responses: it is
    the fraction of queries that move by over half of an even spacing under the shuffled-response
    control. `near_extrema` is the fraction of queries within one even spacing of a local extremum
    or a pole, minus the fraction that uniform sampling would put there. It is taken over the
    functions that have such a point.
    """
    if not arms:
        return pd.DataFrame(columns=["metric", "step", "n", "value", "low", "high", "arm"])
    tables = []
    for arm, networks in arms.items():
        tables.append(_log_variance_by_step(networks, cases, seed).assign(arm=arm))
        tables.append(_fraction_moved(networks, cases, seed).assign(arm=arm))
        tables.append(_excess_near_extrema(networks, cases, seed).assign(arm=arm))
    return pd.concat(tables).astype({"step": "Int64"})


def _log_variance_by_step(networks: Sequence[QueryNet], cases: Corpus, seed: int) -> pd.DataFrame:
    """Return one arm's rows for the metrics that have a step."""
    beliefs = torch.stack([_beliefs(network, cases, seed) for network in networks], dim=1)
    log_variance = beliefs.chunk(2, dim=-1)[1].mean(dim=-1).numpy()  # (steps, networks, cases)
    metrics = {
        "level": log_variance,
        "change": log_variance - log_variance[0],
        "later_change": log_variance - log_variance[1],
        "early_minus_late": 2 * log_variance - log_variance[0] - log_variance[-1],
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
    return _row("moved", np.stack(fractions)[..., 0])


def _excess_near_extrema(networks: Sequence[QueryNet], cases: Corpus, seed: int) -> pd.DataFrame:
    """Return one arm's row for the metric `near_extrema`, unless no function has an extremum."""
    functions, points, limit = cases.functions, cases.x.shape[1], networks[0].x_limit
    edges = np.linspace(-limit, limit, EXTREMA_CELLS + 1)
    is_turn = np.zeros((len(cases), EXTREMA_CELLS), bool)
    for case, y in enumerate(functions((edges[1:] + edges[:-1])[:, None] / 2)):
        is_turn[case, turning_points(y)] = True
    if not is_turn.any():
        return pd.DataFrame()
    is_near = maximum_filter1d(is_turn, 2 * (EXTREMA_CELLS // points) + 1, axis=1)
    excess = []
    for network in networks:
        x, _ = run_experiment(query_design(network), functions, points, limit, seed)
        cells = np.digitize(x[:, network.settings.points_per_step :, 0], edges[1:-1])
        excess.append(np.take_along_axis(is_near, cells, 1).mean(axis=1) - is_near.mean(axis=1))
    return _row("near_extrema", np.stack(excess)[:, is_turn.any(axis=1)])


def tabulate_agreement(
    pairs: Iterable[tuple[QueryNet, QueryNet]], cases: Corpus, seed: int
) -> pd.DataFrame:
    """Return one more row for the table of `tabulate_variance`, with the metric `agreement_gain`.

    `pairs` has the two networks of `tabulate_embeddings` for each seed. The metric is the
    `agreement` of kind `data` minus that of kind `form`.
    """
    gains = []
    for by_data, by_expression in pairs:
        *_, cluster = _cluster_shapes(cases, by_data.x_limit, seed)
        vectors = _embed(by_data, by_expression, cases, seed)
        gains.append(_agreement(vectors["data"], cluster) - _agreement(vectors["form"], cluster))
    return _row("agreement_gain", np.stack(gains)).assign(arm="query")


def _row(metric: str, values: np.ndarray) -> pd.DataFrame:
    """Return a row with the mean of `values`, (networks, cases), and its interval."""
    mean = estimate(values[..., None])._asdict()
    return pd.DataFrame([{"metric": metric, "n": values.size} | mean])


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
    x, shapes, cluster = _cluster_shapes(cases, by_data.x_limit, seed)
    parts = []
    for kind, vectors in _embed(by_data, by_expression, cases, seed).items():
        tsne = TSNE(perplexity=min(PERPLEXITY, len(cases) / 3), random_state=seed % 2**32)
        first, second = tsne.fit_transform(vectors).T
        agreement = _agreement(vectors, cluster)
        parts.append(
            {"kind": kind, "cluster": cluster, "x": first, "y": second, "agreement": agreement}
        )
    for label in np.unique(cluster):
        low, y, high = np.quantile(shapes[cluster == label], [0.25, 0.5, 0.75], axis=0)
        parts.append({"kind": "shape", "cluster": label, "x": x, "y": y, "low": low, "high": high})
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def _cluster_shapes(
    cases: Corpus, x_limit: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return evenly spaced x, each function's asinh(y) at them, and each function's cluster."""
    x = np.linspace(-x_limit, x_limit, SHAPE_POINTS)
    shapes = np.arcsinh(np.nan_to_num(cases.functions(x[:, None])).clip(-MAX_SHAPE_Y, MAX_SHAPE_Y))
    k_means = KMeans(min(CLUSTERS, len(cases)), n_init=10, random_state=seed % 2**32)
    return x, shapes, k_means.fit_predict(shapes)


@torch.no_grad()
def _embed(
    by_data: QueryNet, by_expression: QueryNet, cases: Corpus, seed: int
) -> dict[str, np.ndarray]:
    """Return the beliefs of the kinds `data` and `form`, each (cases, 2 * latent)."""
    return {
        "data": _beliefs(by_data, cases, seed)[-1].numpy(),
        "form": by_expression.read_expressions(cases.form, cases.constants).numpy(),
    }


def _agreement(vectors: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Return the fraction of each case's nearest neighbours that are in its cluster."""
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(vectors) - 1)).fit(vectors)
    return (cluster[search.kneighbors(return_distance=False)] == cluster[:, None]).mean(axis=1)


def _beliefs(network: QueryNet, cases: Corpus, seed: int) -> torch.Tensor:
    """Return the means and then the log-variances after each step, (steps, cases, 2 * latent)."""
    rows, points, _ = cases.x.shape
    trace = run_queries(network, cases.functions, rows, points, network.x_limit, seed)
    return torch.stack(trace.beliefs)
