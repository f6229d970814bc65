import shutil

import numpy as np
import pandas as pd
import pytest

from askfit.errors import AskfitError
from askfit.pipeline.catalogue import STUDIES
from askfit.pipeline.folders import results_folder
from askfit.pipeline.reproduction import compare_rows, main
from askfit.studies.common.statistics import COLUMNS
from tables.pages import PUBLISHED


def summary(*rows):
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high"]).reindex(columns=COLUMNS)


def test_each_value_is_judged_by_the_published_interval():
    published = summary(
        ("near", 0.5, 0.4, 0.6),
        ("far", 0.5, 0.4, 0.6),
        ("infinite", np.inf, np.inf, np.inf),
        ("single", 3, np.nan, np.nan),
        ("missing", 1, 0, 2),
        ("seconds", 1, 1, 1),
    )
    values = {"far": 0.61, "near": 0.6, "infinite": np.inf, "single": 4, "seconds": 9}
    rerun = summary(*((metric, value, 0, 1) for metric, value in values.items()))
    assert compare_rows(published, rerun).set_index("metric")["outcome"].to_dict() == {
        "near": "inside",
        "far": "outside",
        "infinite": "inside",
        "single": "outside",
        "missing": "not rerun",
    }


def test_a_rerun_is_laid_beside_the_published_results(tmp_path, capsys):
    with pytest.raises(AskfitError, match="has no study"):
        main(PUBLISHED, tmp_path)
    for name in [*STUDIES["srne"].tables, "engine_summary"]:
        shutil.copy(PUBLISHED.folder / f"{name}.csv", tmp_path)
    table = PUBLISHED.table("srne_summary")
    row = table.query("arm == 'pretrained' and test_set == 'novel' and metric == 'ce'").index
    table.loc[row, "value"] = 123
    table.to_csv(tmp_path / "srne_summary.csv", index=False)
    main(PUBLISHED, tmp_path)
    printed = capsys.readouterr().out
    assert "SRNE, Table 1" in printed and "QUOSR" not in printed and "  123\n" in printed
    rows = pd.read_csv(tmp_path / "reproduction.csv")
    assert rows["outcome"].value_counts().drop("inside").to_dict() == {"outside": 1}
    assert set(rows["table"]) == {"srne_summary", "engine_summary"}


def test_a_rerun_never_writes_into_the_published_folder():
    assert results_folder("published").name == "reproduced"
