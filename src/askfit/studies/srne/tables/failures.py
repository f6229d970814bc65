"""Wrong predictions beside the truth: the paper's Figure 6."""

import numpy as np
import pandas as pd

from askfit.expr.parser import parse
from askfit.expr.program import evaluate

FAILURES_PER_SET = 3
SHOWN_SETS = ["held_out", "benchmark"]


def tabulate_failures(cases: pd.DataFrame, x_limit: float) -> pd.DataFrame:
    """Both curves, for each test set's first few equations with a valid but wrong prediction."""
    last = cases[cases["generation"] == cases["generation"].max()]
    wrong = last[last["valid"] & ~last["exact"] & last["test_set"].isin(SHOWN_SETS)]
    shown = wrong.drop_duplicates("target").groupby("test_set").head(FAILURES_PER_SET)
    x = np.linspace(-x_limit, x_limit, 200)
    curves = shown[["test_set", "case", "target", "predicted", "ted"]].merge(
        pd.DataFrame({"x": x}), how="cross"
    )
    return curves.assign(
        **{
            column: np.ravel([evaluate(parse(text), x[:, None]) for text in shown[source]])
            for column, source in {"y": "target", "predicted_y": "predicted"}.items()
        }
    )
