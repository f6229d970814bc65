"""These tests write tables as instruments and programs do, and read them back."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askfit.io.reading import read_measurements
from askfit.io.table import ReadOptions
from support.tables import in_file_order


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("dialects") / "data.txt"


dialects = st.fixed_dictionaries(
    {
        "separator": st.sampled_from([",", ";", "\t", "|"]),
        "decimal_comma": st.booleans(),
        "above": st.sampled_from(
            [[], [["Trial run"]], [["Model", "K9"], ["Gain", "2"], ["Mode", "Auto"]]]
        ),
        "units": st.sampled_from([None, ["min", "mbar"], ["fortnights", "1/barn"], ["[s]", "%"]]),
        "first_column": st.sampled_from([None, "pandas", "R", "hash", "names"]),
        "suffix": st.sampled_from(["", " mV", "%", "\N{DEGREE SIGN}C"]),
        "code": st.sampled_from([None, "-999", "-9999", "NA"]),
        "summary": st.sampled_from([[], ["Mean"], ["Average", "Std Dev", "Min", "Max"]]),
        "below": st.sampled_from([[], [["*** END ***"]], [["Status", "OK"], ["Errors", "0"]]]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
        "newline": st.sampled_from(["\n", "\r\n"]),
    }
)


def encode_table(x, y, dialect):
    comma, first = dialect["decimal_comma"] and dialect["separator"] != ",", dialect["first_column"]

    def row(a, b):
        return [
            f"{a:.2f}".replace(".", ".,"[comma]),
            f"{b:.4f}".replace(".", ".,"[comma]) + dialect["suffix"],
        ]

    head, rows = [["dose", "signal"]], list(map(row, x, y))
    if code := dialect["code"]:
        rows.insert(3, [rows[0][0], code + dialect["suffix"] * (code != "NA")])
    head += [dialect["units"]] if dialect["units"] and first != "R" else []
    summary = [[label, *row(x.mean(), y.mean())] for label in dialect["summary"]]
    if first:
        name = {"pandas": "{}", "R": '"{}"', "hash": "#{}", "names": "S{}"}[first]
        rows = [[name.format(i + (first != "pandas")), *cells] for i, cells in enumerate(rows)]
        lead = {"pandas": [""], "R": []}.get(first, ["id"])
        head = [[*lead, *head[0]], *(["", *cells] for cells in head[1:])]
    else:
        summary = [[label, cells[1]] for label, *cells in summary]
    lines = [*dialect["above"], *head, *rows, *summary, *dialect["below"]]
    text = dialect["newline"].join(map(dialect["separator"].join, lines))
    return text.encode(dialect["encoding"])


@settings(max_examples=300)
@given(dialects, st.integers(6, 40), st.integers(0, 999))
def test_a_table_in_any_dialect_reads_as_the_clean_one(path, dialect, rows, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(-5, 90, rows).round(2), rng.normal(20, 30, rows).round(4)
    path.write_bytes(encode_table(x, y, dialect))
    named = {"x": "dose", "y": "signal"} if dialect["first_column"] in ("hash", "names") else {}
    encoding = "cp1252" if dialect["encoding"] == "cp1252" else None
    options = ReadOptions(encoding=encoding, na=["-999", "-9999"] if dialect["code"] else [])
    result = in_file_order(read_measurements(path, options=options, **named))
    assert (result.x.tolist(), result.y.tolist()) == (x.tolist(), y.tolist())
    assert (result.x_name, result.y_name) == ("dose", "signal")


@pytest.mark.parametrize(
    ("cells", "x", "unit", "origin"),
    [
        (["2024-02-28", "2024-03-01"], [0, 2], "days", "2024-02-28"),
        (["13/01/2024", "02/02/2024"], [0, 20], "days", "2024-01-13"),
        (["1/13/24", "2/2/24"], [0, 20], "days", "2024-01-13"),
        (["01.02.2024", "03.02.2024"], [0, 2], "days", "2024-02-01"),
        (["5-Mar-24", "7-Apr-24"], [0, 33], "days", "2024-03-05"),
        (["2024-01-01 23:00", "2024-01-02 05:30"], [0, 6.5], "hours", "2024-01-01 23:00:00"),
        (
            ["2024-01-01T10:00:00Z", "2024-01-01T11:05:00+01:00"],
            [0, 5],
            "minutes",
            "2024-01-01 10:00:00+00:00",
        ),
        (["00:00:10", "00:05:00"], [1 / 6, 5], "minutes", "00:00:00"),
        (["11:58:00 AM", "12:03:00 PM"], [0, 5], "minutes", "11:58:00"),
        (["23:50:00", "00:10:00"], [0, 20], "minutes", "23:50:00"),
        (["0:01.5", "1:03.0"], [1.5, 63], "seconds", "00:00:00"),
    ],
)
@pytest.mark.parametrize("separator", [",", " "])
def test_dates_and_clock_times(path, cells, x, unit, origin, separator):
    path.write_text(
        "\n".join(f"{cell}{separator}{y}" for cell, y in zip(["t", *cells], "v12", strict=True))
    )
    data, notes, _ = read_measurements(path)
    assert (data.x.tolist(), data.x_columns[0][1:]) == (pytest.approx(x), (unit, origin))
    assert f"{unit} since {origin}" in notes[0]


def test_an_unlabelled_row_of_means_is_told_from_a_reading_at_the_middle(path):
    rows = [(1, 2.113), (2, 4.201), (4, 7.877), (7, 14.06), (9, 18.31), (12, 23.95)]
    for last, count in [("5.8333,11.7518", 6), ("6,12", 7)]:
        path.write_text("\n".join([*(f"{x},{y}" for x, y in rows), last]))
        assert len(read_measurements(path).data) == count


@pytest.mark.parametrize(
    ("last", "rows", "noted"),
    [
        ("Mean,2.5,5.4\nSD,1.29,2.9\nn,4,4", 4, True),
        ("Mean (n=4),2.5,5.4", 4, True),
        ("QC,5,11", 5, False),
        ("5,5,11,max", 5, False),
    ],
)
def test_closing_rows(path, last, rows, noted):
    path.write_text("id,x,y,note\n1,1,2\n2,2,4.5\n3,3,6\n4,4,9\n" + last)
    data, notes, _ = read_measurements(path, "x", "y")
    assert (len(data), bool(notes)) == (rows, noted)


@pytest.mark.parametrize(
    ("below", "rows"),
    [
        ("0.5,0.61\n1.0,0.37", 3),
        ("1,70.5\n2,60.1", 2),
        ("8,0.018\n4,0.135", 3),
        ("1,2.7\n2,7.4", 3),
    ],
)
def test_zero_one_is_a_point_if_the_others_lead_up_to_it(path, below, rows):
    path.write_text("0,1\n" + below)
    data, notes, _ = read_measurements(path)
    assert len(data) == rows and ("pandas" in " ".join(notes)) == (rows == 2)
