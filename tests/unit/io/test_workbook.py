"""These tests read xlsx workbooks."""

import datetime

import openpyxl
import pytest

from askfit.errors import AskfitError
from askfit.io import table
from askfit.io.reading import read_measurements
from support.tables import in_file_order

TABLE = [["t", "v"], [1, 1.234], [2, 1e-30]]


@pytest.fixture
def save(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()  # Its first sheet stays empty.
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return save


def test_a_table_with_a_title_a_margin_and_gaps(save):
    rows = [["Cooling"], [], *([None, *row] for row in [*TABLE, [3, None], ["4,5", "7"]])]
    result = in_file_order(read_measurements(save(run=rows, about=[["Measured on day 3"]])))
    assert (result.x.tolist(), result.y.tolist()) == ([1, 2, 4.5], [1.234, 1e-30, 7])
    assert (result.x_name, result.y_name) == ("t", "v")
    assert all(part in " ".join(result.notes) for part in ("'run'", "line 1 ", "(line 6)"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([datetime.date(2024, 1, 2), 1], "line 4 .* date"),
        ([True, 1], "line 4 has 'True'"),
        ([3, "1,234"], "line 4 .* thousands"),
    ],
)
def test_cells_that_are_not_numbers(save, row, message):
    with pytest.raises(AskfitError, match=message):
        read_measurements(save(run=[*TABLE, row, [5, 6]]))


def test_several_tables(save):
    with pytest.raises(AskfitError, match=r"several sheets .*'one', 'two'"):
        read_measurements(save(one=TABLE, two=TABLE))


def test_an_empty_workbook(save):
    assert len(read_measurements(save(), allow_empty=True).data) == 0


def test_a_file_cut_short(save):
    path = save(run=TABLE)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(AskfitError, match="damaged"):
        read_measurements(path)


def test_too_many_rows_are_refused_before_parsing(save, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    assert len(read_measurements(save(run=TABLE)).data) == 2
    monkeypatch.delattr(openpyxl, "load_workbook")
    with pytest.raises(AskfitError, match="more than 2 rows"):
        read_measurements(save(run=TABLE + [[3, 4]] * 1001))


@pytest.mark.parametrize("name", ["Run 2", " run 2", "3"])
def test_a_sheet_is_chosen_by_its_name_or_number(save, name):
    path = save(first=TABLE, **{"Run 2": [["t", "v"], [7, 8]]})
    assert read_measurements(path, options=table.ReadOptions(sheet=name)).data.y.tolist() == [8]


@pytest.mark.parametrize(
    ("times", "x", "unit"),
    [
        ([datetime.date(2024, 2, day) for day in (27, 29)], [0, 2], "days"),
        ([datetime.time(0, 0), datetime.time(0, 7, 30)], [0, 7.5], "minutes"),
        ([datetime.timedelta(0), datetime.timedelta(hours=30)], [0, 30], "hours"),
    ],
)
def test_dates_and_durations(save, times, x, unit):
    data = read_measurements(save(run=[["t", "v"], *([time, 1] for time in times)])).data
    assert (data.x.tolist(), data.x_columns[0].unit) == (x, unit)
