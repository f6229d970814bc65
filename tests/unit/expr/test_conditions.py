"""The conditions of `--where` are parsed, and never executed."""

from functools import partial

import numpy as np
import pytest

from askfit.errors import InputError
from askfit.expr.conditions import Values, select_rows

TABLE = {
    "conc": np.array([0, 1, 2, 3, np.nan]),
    "T (K)": np.array([300, 310, 300, 310, 300.0]),
    "diet": np.array(["control", "high fat", "control", "low", "low"], object),
}


def select(text):
    return select_rows(text, {name: partial(Values, cells) for name, cells in TABLE.items()}, 5)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("conc > 0", [1, 2, 3]),
        ("CONC≥2", [2, 3]),
        ("0 < conc <= 2", [1, 2]),
        ("not conc > 0", [0]),
        ("conc != 1", [0, 2, 3]),
        ("conc > 0 & T (K) = 300", [2]),
        ("conc > 2 OR `T (K)` < 305", [0, 2, 3, 4]),
        ("abs(conc - 2)^2 < 1e-3", [2]),
        ("conc > T (K) - 300", [2]),
        ("diet == control", [0, 2]),
        ("diet <> 'high fat'", [0, 2, 3, 4]),
        ("diet in (low, \u201chigh fat\u201d)", [1, 3, 4]),
        ("conc not in [0, 3]", [1, 2]),
    ],
)
def test_a_condition_selects_its_rows(text, rows):
    assert np.flatnonzero(select(text).rows).tolist() == rows


def test_a_gap_leaves_a_row_unknown_only_where_it_matters():
    assert select("conc > 0").unknown.tolist() == [False] * 4 + [True]
    assert not select("conc > 0 and diet == control").unknown.any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dose > 0", "no column among 'conc'"),
        ("diet == Control", "no row has the label 'Control'"),
        ("diet > 1", "holds text"),
        ("conc > 0,5", "decimal points"),
        ("conc", "must be a comparison"),
        ("conc > 9", "No row meets"),
        ("(conc > 0", "brackets"),
        ("", "brackets"),
        ("conc > 0 and " * 100, "longer than"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=message):
        select(text)


def test_python_in_a_condition_is_not_run(tmp_path):
    with pytest.raises(InputError):
        select(f"open('{tmp_path / 'made'}', 'w').write('1') > 0")
    assert not list(tmp_path.iterdir())
