"""Mann-Whitney U tests, with effect sizes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

Comparison = tuple[Mapping[str, Any], np.ndarray, np.ndarray]  # its labels, and the two samples


def rank_tests(family: Iterable[Comparison]) -> pd.DataFrame:
    """Two-sided tests, with Bonferroni's correction over the whole family.

    `effect` is the rank-biserial correlation: -1 if every value of the first sample is below every
    value of the second, and 1 if above.
    """
    family, rows = list(family), []
    for labels, first, second in family:
        u, p = mannwhitneyu(first, second)
        p = np.nan_to_num(p, nan=1)  # all values are tied
        rows.append(
            {**labels, "n": len(first), "n_versus": len(second), "u": u, "p": p}
            | {"p_bonferroni": min(p * len(family), 1)}
            | {"effect": 2 * u / (len(first) * len(second)) - 1}
        )
    return pd.DataFrame(rows)
