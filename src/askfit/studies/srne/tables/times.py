"""Wall times beside PySR's: the paper's Table 2."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

Costs = Mapping[str, tuple[float, float]]  # an arm's seconds of pretraining, and of what follows


def training_costs(curves: Mapping[str, Sequence[pd.DataFrame]]) -> Costs:
    """From each arm's loss curves, and its longest trials. `srne` is charged the whole pool."""
    seconds = {
        arm: np.array([c["seconds"].max() for c in runs if len(c) == max(map(len, runs))])
        for arm, runs in curves.items()
    }
    pool = seconds.get("pretrained", np.array([np.nan]))
    founders = {"srne": pool.sum(), "srne_pareto": pool.mean()}
    return {
        arm: (founders[arm], runs.mean()) if arm in founders else (runs.mean(), np.nan)
        for arm, runs in seconds.items()
    }


def tabulate_times(cases: pd.DataFrame, costs: Costs) -> pd.DataFrame:
    """One row for each arm and protocol. Testing is one pass over the benchmark cases.

    `break_even` is the number of equations after which an arm has taken less time than PySR,
    whether or not its answers are as good.
    """
    cases = cases[(cases["test_set"] == "benchmark") & cases["arm"].isin([*costs, "pysr"])]
    count = cases["case"].nunique()
    testing = count * cases.groupby(["arm", "protocol"])["seconds"].mean()
    table = testing.rename("testing_seconds").reset_index()
    training = np.array([costs.get(arm, (np.nan, np.nan)) for arm in table["arm"]])
    pysr = table.loc[table["arm"] == "pysr", "testing_seconds"].max()
    saved = (pysr - table["testing_seconds"]) / count
    return table.assign(
        pretraining_seconds=training[:, 0],
        evolution_seconds=training[:, 1],
        break_even=np.ceil(np.nansum(training, axis=1) / saved.where(saved > 0)),
        cases=count,
    )
