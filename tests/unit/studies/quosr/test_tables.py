"""These tests cover the QUOSR study's summaries and the tables behind its figures."""

import numpy as np
import pandas as pd
import pytest
import torch

from askfit.nets.queries.query_net import QueryNet
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.corpus import held_out_rows
from askfit.studies.quosr.latent import tabulate_variance
from askfit.studies.quosr.tables import METRICS, summarise_quosr, tabulate_cases


def test_each_arm_is_paired_with_what_it_must_beat_under_the_same_conditions():
    arms = ["uniform", "chebyshev", "query", "query_improved", "query_improved_misled"]
    rows = [
        {"arm": arm, "points": points, "case": case} | dict.fromkeys(METRICS, rank * points)
        for rank, arm in enumerate(arms)
        for points in (6, 9)
        for case in range(3)
    ]
    cases = pd.DataFrame(rows).assign(seed=0, seen=True, protocol="paper", test_set="generated")
    summary = summarise_quosr(cases)
    improved = summary.query("arm == 'query_improved' and points == 9 and metric == 'r2'")
    paired = improved.query("subset == 'all'").dropna(subset="versus").set_index("versus")["value"]
    assert paired.to_dict() == {
        "uniform": 27,
        "chebyshev": 18,
        "query": 9,
        "query_improved_misled": -9,
    }
    later = summary.query("arm == 'query_improved' and metric == 'later_r2_gain'")
    assert later[["points", "value"]].to_numpy().tolist() == [[6, 3 * (9 - 6)]]


def test_the_case_plots_show_the_largest_losses_beside_the_largest_gains():
    cases = Corpus.of(forms := [f"x1**{n}" for n in range(2, 8)], forms, np.zeros((6, 3, 1)))
    r2 = {"uniform": [0.5] * 6, "query": [0.5, 0.1, 0.9, 0.6, 0.0, 1.0]}
    scores = pd.concat(pd.DataFrame({"arm": arm, "case": range(6), "r2": r2[arm]}) for arm in r2)
    scores = scores.assign(protocol="paper", predicted="", constants=None)
    table = tabulate_cases(dict.fromkeys(r2, cases), scores, 5)
    assert table["case"].unique().tolist() == [5, 2, 4, 1]


@pytest.mark.parametrize(("y_weight", "least", "most"), [(0, 0, 0), (300, 0.3, 1)])
def test_queries_move_only_if_the_network_reads_y(paper, y_weight, least, most):
    torch.manual_seed(0)
    small = paper.quosr.query.model_copy(update={"latent": 8, "hidden": 16})
    network = QueryNet(small, x_limit=3).requires_grad_(False)
    network.data[0].weight[:, 1] *= y_weight
    network.inversion[-1].weight *= 10  # Wide sampling must not count as moving.
    cases = held_out_rows(paper.quosr.corpus, 0, "test", 32)
    table = tabulate_variance({"query": [network]}, cases, seed=0).set_index("metric")
    assert least <= table.at["moved", "value"] <= most
    change, later = (table.loc[metric, "value"].to_numpy() for metric in ("change", "later_change"))
    assert change[0] == later[1] == 0
    np.testing.assert_allclose(later, change - change[1], atol=1e-5)
