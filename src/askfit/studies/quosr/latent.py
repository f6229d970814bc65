"""What the query networks' latent spaces hold: the paper's Figures 4 and 7."""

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
from askfit.studies.quosr.policies import investigate, query_design

CLUSTERS = 9
NEIGHBOURS = 5
SHAPE_POINTS = 40
PERPLEXITY = 30


def tabulate_variance(
    arms: Mapping[str, Sequence[QueryNet]], cases: Corpus, seed: int
) -> pd.DataFrame:
    """The belief's mean log-variance at each step: its `level`, its `change` since step 0, and its
    `later_change` since step 1.

    One more row, `moved`, says whether the network reacts: the share of its questions that move
    by over half of an even spacing when it hears another function's answers.
    """
    if not arms:
        return pd.DataFrame(columns=["metric", "step", "n", "value", "low", "high", "arm"])
    tables = (
        table(networks, cases, seed).assign(arm=arm)
        for arm, networks in arms.items()
        for table in (_variance, _moved)
    )
    return pd.concat(tables).astype({"step": "Int64"})


def _moved(networks: Sequence[QueryNet], cases: Corpus, seed: int) -> pd.DataFrame:
    points, shares = cases.x.shape[1], []
    for network in networks:
        experiment = query_design(network), cases.functions, points, network.x_limit, seed
        (x, _), (misled_x, _) = (run_experiment(*experiment, misled=m) for m in (False, True))
        asked = abs(x - misled_x)[:, network.settings.points_per_step :]
        shares.append((asked > network.x_limit / points).mean(axis=1))
    values = np.stack(shares)  # (networks, cases, 1)
    return pd.DataFrame([{"metric": "moved", "n": values.size} | estimate(values)._asdict()])


def _variance(networks: Sequence[QueryNet], cases: Corpus, seed: int) -> pd.DataFrame:
    beliefs = torch.stack([_beliefs(network, cases, seed) for network in networks], dim=1)
    log_variance = beliefs.chunk(2, dim=-1)[1].mean(dim=-1).numpy()  # (steps, networks, cases)
    return pd.DataFrame(
        {"metric": metric, "step": step, "n": values.size} | estimate(values[..., None])._asdict()
        for metric, steps in {
            "level": log_variance,
            "change": log_variance - log_variance[0],
            "later_change": log_variance - log_variance[1],
        }.items()
        for step, values in enumerate(steps)
    )


@torch.no_grad()
def tabulate_embeddings(
    by_data: QueryNet, by_form: QueryNet, cases: Corpus, seed: int
) -> pd.DataFrame:
    """Rows of kind `data` and `form` place each case by t-SNE. Rows of kind `shape` draw a cluster.

    Clusters are k-means on asinh(y) over the measured range. `agreement` is the share of a case's
    nearest neighbours, before t-SNE, that are in its cluster.
    """
    x = np.linspace(-by_data.x_limit, by_data.x_limit, SHAPE_POINTS)
    shapes = np.arcsinh(np.nan_to_num(cases.functions(x[:, None])).clip(-1e4, 1e4))
    state = seed % 2**32
    cluster = KMeans(min(CLUSTERS, len(cases)), n_init=10, random_state=state).fit_predict(shapes)
    embeddings = {
        "data": _beliefs(by_data, cases, seed)[-1].numpy(),
        "form": by_form.read_expressions(cases.form, cases.constants).numpy(),
    }
    parts = []
    for kind, vectors in embeddings.items():
        tsne = TSNE(perplexity=min(PERPLEXITY, len(cases) / 3), random_state=state)
        first, second = tsne.fit_transform(vectors).T
        search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(cases) - 1)).fit(vectors)
        near = search.kneighbors(return_distance=False)
        agreement = (cluster[near] == cluster[:, None]).mean(axis=1)
        parts.append(
            {"kind": kind, "cluster": cluster, "x": first, "y": second, "agreement": agreement}
        )
    for label in np.unique(cluster):
        low, y, high = np.quantile(shapes[cluster == label], [0.25, 0.5, 0.75], axis=0)
        parts.append({"kind": "shape", "cluster": label, "x": x, "y": y, "low": low, "high": high})
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def _beliefs(network: QueryNet, cases: Corpus, seed: int) -> torch.Tensor:
    """(steps, cases, 2 * latent)."""
    rows, points, _ = cases.x.shape
    inquiry = investigate(network, cases.functions, rows, points, network.x_limit, seed)
    return torch.stack(inquiry.beliefs)
