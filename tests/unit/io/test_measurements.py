"""These tests cover the formats, names, notes and refusals of `read_measurements`."""

import subprocess
import sys

import pytest

from askfit.errors import AskfitError
from askfit.io import reading, table
from askfit.io.reading import read_measurements

X, Y = [1.5, -2.0, 1.5], [2.25, 4.0, 1000.5]
BODY = "1.5,2.25\n-2,4\n1.5,1000.5\n"
SPACED = BODY.replace(",", " ")
GERMAN = BODY.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        "t,v\n" + BODY,
        "\ufeff" + ("t,v\n" + BODY).replace("\n", "\r\n"),
        ("t,v\n" + BODY).replace("\n", "\r"),
        "t;v\n" + GERMAN,
        "t,v\n" + BODY.replace("-2", "(2.0)"),
        "t,v\n" + BODY.replace("-2", "2-"),
        "sep=;\nt;v\n" + GERMAN,
        "t\tv\n" + GERMAN.replace(";", "\t"),
        "t v\n" + GERMAN.replace(";", "  "),
        "t\tv\n1.5\t\t2.25\n-2\t4\n1.5 1000.5\n",
        "t , v\n" + BODY.replace(",", " , "),
        '"t","v"\n"1,5","2,25"\n"-2","4"\n"1,5","1000,5"\n',
        "# my data\n# t v\n" + SPACED,
        "# t v\n" + BODY,
        "#\tt\tv\n" + BODY.replace(",", "\t"),
        "% run 1\n% t,v\n" + BODY,
        "// one, two\nt,v\n" + BODY,
        "#,t,v\n" + BODY,
        "t v\n1.5 2.25 # odd\n-2 4\n1.5 1000.5",
        "\nt,v\n\n,\n" + BODY + ",\n \n",
        ",t,v,,\n" + "".join(f",{line},,\n" for line in BODY.split()),
        "t,v\n" + BODY.replace("\n", ",\n"),
        "t,v\n\xa01.5,225D-2\n\u22122,+4.\n.15e1,1\u202f000.5\n",
        "t;v\n1,5;2,25\n-2;4\n1,5;1.000,5\n",
        't,v\n1.5,2.25\n-2,4\n1.5,"1,000.5"\n',
    ],
)
def test_every_format_gives_the_same_table(read, text):
    result = read(text)
    assert (result.x.tolist(), result.y.tolist(), result.sigma) == (X, Y, None)
    assert (result.x_name, result.y_name, result.notes) == ("t", "v", ())


@pytest.mark.parametrize(
    ("text", "names", "note"),
    [
        (BODY, "x|y", ""),
        (GERMAN, "x|y", ""),
        (GERMAN.replace(";", " "), "x|y", ""),
        ("Cooling\n" + BODY, "x|y", "line 1 above"),
        ("Cooling,\n,\nt,v\n" + BODY, "t|v", "line 1 above"),
        ("Run 3, Tuesday\nt,v\n" + BODY, "t|v", "line 1 above"),
        ("Room,21.5\nt,v\n" + BODY, "t|v", "line 1 above"),
        ("Run 3 of 12\nMy data\nt v\n" + SPACED, "t|v", "lines 1, 2 above"),
        ("t,v\ns,m/s\n" + BODY, "t|v", "line 2 as units"),
        ("t v\n(ticks) (furlongs)\n" + SPACED, "t|v", "line 2 as units"),
        ("t,v\n" + BODY + "#3,4\n", "t|v", "line 5 below"),
        ("t,v\nfurlongs,1/fortnight\n" + BODY, "t|v", "line 2 as units"),
        ("Gain,5\nSpan,On\nMode,Fast\ntime,volts\n" + BODY, "time|volts", "lines 1, 2, 3 above"),
        ("From,To\n4,7\n\nt,v\n" + BODY, "t|v", "lines 1, 2 above"),
        ("Gain,5\n" + BODY, "x|y", "line 1 above"),
        ("t,v\n" + BODY + "End of run\nSum,9\n", "t|v", "lines 5, 6 below"),
        ("0,1\n1.5,2.25\n-2.0,4.0\n1.5,1000.5\n", "0|1", "pandas"),
        ("t,v\n" + BODY.replace("\n", "%\n"), "t|v", "'v' is in %"),
        ("t,v\ns,1\n" + BODY, "t|v", "line 2 as units"),
        ("Cooling curve\ntime temp\n" + SPACED, "time|temp", "line 1 above"),
        ("t,v\n" + BODY + "3 rows exported", "t|v", "line 5 below"),
        ("t v\n" + SPACED + "2024-03-01 14:05 end of run", "t|v", "line 5 below"),
        ("t v\n" + SPACED.replace("\n", " mV\n"), "t|v", "'v' is in mV"),
        ("t,v\n#1,2\n#2,3\n#3,4\n#4,5\n" + BODY, "t|v", "lines 2, 3, 4, 5 within"),
        ("T (K) yield %\n" + SPACED, "T (K)|yield %", ""),
        ("time taken   way gone\n" + SPACED, "time taken|way gone", ""),
        ('"mass, dry","wet\nmass"\n' + BODY, "mass, dry|wet mass", ""),
        ("% yield,N\n" + BODY, "% yield|N", ""),
        ("1/T,Na\n" + BODY, "1/T|Na", ""),
        ("E,E\n" + BODY, "E|E", ""),
        (",v\n" + BODY, "x|v", ""),
        (
            "t,v\n,1\n#N/A,2\n" + BODY + "3,NaN\n4",
            "t|v",
            "4 rows with an empty cell (lines 2, 3, 7",
        ),
    ],
)
def test_names_and_notes(read, text, names, note):
    result = read(text)
    assert (result.x.tolist(), result.y.tolist()) == (X, Y)
    assert f"{result.x_name}|{result.y_name}" == names
    assert note in " ".join(result.notes) if note else not result.notes


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b\n1,2", {"x": "b"}, [2, 1]),
        ("a,b\n1,2", {"y": " A "}, [2, 1]),
        ("a,A,c\n1,2,3", {"x": "A", "y": "a"}, [2, 1]),
        ("a,e,b\n1,2,3", {"sigma": "e"}, [1, 3, 2]),
        ("1,2,3\n4,5,6", {"x": "2", "y": "1"}, [2, 1]),
        ("a,a,b\n1,2,3", {"x": "2", "y": "b"}, [2, 3]),
        ("T,300,400\n1,2,3", {"x": "T", "y": "400"}, [1, 3]),
        ("2020,2021\n1,2", {"y": "2020"}, [2, 1]),
        ("#,a,b\n1,2,3", {"x": "a", "y": "b"}, [2, 3]),
        ("#,a,b\n1,2,3", {"x": "#", "y": "b"}, [1, 3]),
        ("who,a,b\nAnn; Bo,2,3\n,4,5", {"x": "a", "y": "b"}, [2, 3]),
        ('who,a,b\n"Ann\nand Bo",2,3', {"x": "a", "y": "b"}, [2, 3]),
        ("a,b\n\uff11\uff0e\uff15,2", {}, [1.5, 2]),
        ("Operator,Ann\na,b\n1,2", {"x": "a"}, [1, 2]),
    ],
)
def test_picking_columns(read, text, options, expected):
    result = read(text, **options)
    assert [c[0] for c in (result.x, result.y, result.sigma) if c is not None] == expected


@pytest.mark.parametrize(
    ("text", "y", "is_noted"),
    [
        ("1,1.234\n2,2.345", [1.234, 2.345], False),
        ("1\t1,234\n2\t0,345", [1.234, 0.345], False),
        ("0,5\t1,234\n2\t2,345", [1.234, 2.345], False),
        ("1;1,234\n2;2,345", [1.234, 2.345], True),
        ("0,5;1.234\n2;999", [1234, 999], True),
        ('0.5,"1,234"\n2,999', [1234, 999], True),
        ("a,b\n1 000,2\n1 200,3", [2, 3], False),
    ],
)
def test_the_file_settles_its_decimal_mark(read, text, y, is_noted):
    result = read(text)
    assert (result.y.tolist(), bool(result.notes)) == (y, is_noted)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("t,v\nabc,1\n" + BODY, {}, "line 2 has 'abc' in column 't'"),
        ("t,v\n1 s,2 m\n" + BODY, {}, "line 2 has '1 s'"),
        ("1,oops\n" + BODY, {}, "line 1 has 'oops'"),
        ("1s,2m\n" + BODY, {}, "line 1 has '1s'"),
        ("t,v\n" + BODY + "#DIV/0!,1\n" + BODY, {}, "line 5 has '#DIV/0!'"),
        ("t,v\n" + BODY + "1_0,1\n", {}, "line 5 has '1_0'"),
        ("t,v\ninf,-inf\n" + BODY, {}, "line 2 .* not a finite"),
        ("t,v\n1,1e999\n", {}, "line 2 .* not a finite"),
        ("t,v\n" + BODY + "2024-01-03,2", {}, "line 5 .* date"),
        ("t,v\n01/02/2024,1\n03/04/2024,2", {}, "month and the year cannot be told apart"),
        ("t,v\n24/03/01,1\n24/03/02,2", {}, "month and the year cannot be told apart"),
        ("t,v\n1,2\nerror,timeout\n" + BODY, {}, "line 3 has 'error'"),
        ("t,v\n2024-01-02,1\n2024-02-31,2\n2024-03-01,2", {}, "line 3 has '2024-02-31'"),
        ("t,v\n1,2 mV\n2,3 V\n3,4 mV", {}, "line 3 has '3 V' .* another unit"),
        ("t,v\n" + BODY + "t,v\n" + BODY, {}, "line 5 .* starts a second table"),
        ("t,v\n1,2\nERR,ERR\n" + BODY, {}, "line 3 has 'ERR'"),
        ("t,v\n1,5,2\n2,5,3", {}, "3 cells.* decimals"),
        ("t,v\n1,2", {"sheet": "1"}, "no sheets"),
        ("t,v,e\n1,2,1\n2,3,0", {"sigma": "e"}, "line 3 has '0' .* above zero"),
        ("t\tv\n1\t1,234\n2\t2,345", {}, "line 2 has '1,234' .* thousands"),
        ("t;v\n1;1.5\n2;2,5", {}, "line 3 has '2,5' .* decimal mark"),
        ("t,v\n1,5,2,5\n2,5,3,5", {}, "line 2 .* 4 cells.* decimals"),
        ("1,5,2,5\n2,5,3,5", {}, "4 columns.* decimals"),
        ("1 200,5\n2 300,5", {}, "commas or spaces"),
        ("a b c\n1 2 3\n4 5\n6 7 8", {"x": "a", "y": "b"}, "line 3 .* 2 cells"),
        ('a,b,c\n1,2,"\n3,4,"\n5,6,', {"x": "a", "y": "b"}, "line 2 opens a quote"),
        ('c,a,b\nAnn,0,1\n",1,2\n",3,4', {"x": "a", "y": "b"}, "line 3 opens a quote"),
        ("a,b,c\n1,2,3", {"x": "a"}, r"'a' \(1\), 'b' \(2\), 'c' \(3\). Choose with --x and --y"),
        ("a,b\n1,2", {"x": "q"}, "no column is named 'q'.*'a'.*'b'"),
        ("a,a,b\n1,2,3", {"x": "a", "y": "b"}, "several columns"),
        ("a,b\n1,2", {"x": "a", "y": "a"}, "different columns"),
        ("a\n1\n2", {}, "just one column"),
        ("", {}, "no rows"),
        ("a,b\n1,\n", {}, "no rows.* 1 row with an empty cell"),
        ("°C,v\n1,2".encode("cp1252"), {}, "--encoding"),
        (b"\xd0\xcf\x11\xe0junk", {}, r"\.xls"),
        (b"PK\x03\x04junk", {}, "damaged"),
    ],
)
def test_refusals(read, content, options, message):
    with pytest.raises(AskfitError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("text", "x", "name"),
    [
        ("", [], "x"),
        ("t,v\n", [], "t"),
        ("# t v\n", [], "t"),
        ("T (K);v\n", [], "T (K)"),
        ("t,v\n1,\n", [], "t"),
        ("t,v\n1,2\n", [1], "t"),
        ("1 2", [1], "x"),
    ],
)
def test_tables_of_no_row_or_one_row(read, text, x, name):
    result = read(text, allow_empty=True)
    assert (result.x.tolist(), result.x_name, result.y.dtype) == (x, name, float)


def test_paths_that_cannot_be_read(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(AskfitError, match="Cannot read"):
            read_measurements(path)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    assert len(read("Title\nt,v\n\n# note\n" + BODY).x) == 3
    with pytest.raises(AskfitError, match="more than 3 rows"):
        read(BODY + "1,2\n")
    monkeypatch.setattr(reading, "MAX_MEGABYTES", 1)
    with pytest.raises(AskfitError, match="larger than 1 MB"):
        read(" " * 1_000_001)


def test_the_import_is_light():
    heavy = "{'pandas', 'openpyxl', 'torch'}"
    code = f"import sys, askfit.io.reading; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_rows_keep_their_lines_and_columns_their_units(tmp_path):
    (tmp_path / "data.csv").write_text("Title\nt,v\n(s),m/s\n3,30\n\n1,\n2,20\n")
    data = read_measurements(tmp_path / "data.csv").data
    assert (data.x.tolist(), data.lines.tolist()) == ([2, 3], [7, 4])
    assert (*data.x_columns, data.y_column) == (("t", "s", ""), ("v", "m/s", ""))
