"""These tests cover how the SRNE study's summary and significance tests pair the arms."""

import numpy as np
import pandas as pd

from askfit.studies.srne.tables import summarise_srne, tabulate_tests


def test_arms_are_paired_on_r2_and_an_invalid_equation_scores_zero():
    errors = {"srne_pareto": [0, 0.25, 7, np.inf], "ce_pareto_control": [0, 1, np.inf, np.inf]}
    cases = pd.concat(
        pd.DataFrame({"arm": arm, "case": range(4), "one_minus_r2": values})
        for arm, values in errors.items()
    )
    cases = cases.assign(seed=0, generation=1, test_set="novel", target="x1")
    others = dict.fromkeys(["ce", "valid", "exact", "ted", "mse", "nmse"], 0)
    rows = summarise_srne(cases.assign(**others)).query("arm == 'srne_pareto' and metric == 'r2'")
    assert rows["value"].tolist() == [1.75 / 4, 0.75 / 4]
    assert rows["versus"].iloc[1] == "ce_pareto_control"


def test_controls_are_tested_on_the_trials_that_both_arms_have():
    runs = [("srne_pareto", 10, 6), ("srne_pareto", 100, 2), ("founder", np.nan, 6)]
    cases = pd.concat(
        pd.DataFrame({"arm": arm, "generation": generation, "seed": range(trials)})
        for arm, generation, trials in [*runs, ("sgd_pareto_control", 10, 3)]
    )
    cases = cases.assign(test_set="novel", target="x1", exact=False, ted=1, ce=cases["seed"])
    tests = tabulate_tests(cases.assign(case=0, protocol="greedy")).query("metric == 'ce'")
    assert tests[["versus", "n", "n_versus", "effect"]].to_numpy().tolist() == [
        ["founder", 6, 6, 0],
        ["sgd_pareto_control", 3, 3, 0],
    ]
