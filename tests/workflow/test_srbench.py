"""Run the tests by SRBench's rules at a tiny size."""

import numpy as np
import pandas as pd

from askfit.studies.common.statistics import COLUMNS
from support.project import Project

PUBLIC_DATA = {"engine.test.several": "suites", "srbench.test.tabular": "tables"}
SUITE = """name,formula,sampling
product,2*x1*x2,"[[""uniform"", 1, 5], [""uniform"", 1, 5]]"
ratio,x1/x2**2,"[[""uniform"", 1, 5], [""uniform"", 1, 5]]"
"""


def test_the_summary_pairs_askfit_with_each_baseline(tmp_path):
    project, rng = Project.create(tmp_path, PUBLIC_DATA), np.random.default_rng(0)
    for folder in PUBLIC_DATA.values():
        (tmp_path / folder).mkdir()
    (tmp_path / "suites/feynman.csv").write_text(SUITE)
    for name, noise in {"plane": 0.01, "noise": 100}.items():
        X = rng.uniform(1, 2, (40, 2))
        table = pd.DataFrame(X).assign(y=rng.normal(X @ [1, -2], noise))
        table.to_csv(tmp_path / f"tables/{name}.csv", index=False)
    project.run("srbench", "--cores", 1)

    summary = project.table("srbench_summary.csv")
    assert list(summary.columns) == COLUMNS and not summary.duplicated(COLUMNS[:10]).any()
    assert set(summary["versus"].dropna()) == {"operon", "forest", "ridge"}
    own = summary.query("arm == 'engine' and versus.isna()")
    symbolic = own.query("metric == 'symbolic'").set_index(["subset", "noise"])["value"]
    assert set(symbolic.index) == {
        *(("feynman", 0), ("feynman", 0.1), ("composite", 0), ("composite_no_inverse", 0))
    }
    assert symbolic["feynman", 0] == 1
    r2 = own.query("metric == 'r2'").set_index("subset")["value"]
    assert r2["plane"] > 0.99 and r2["noise"] < 0.3
