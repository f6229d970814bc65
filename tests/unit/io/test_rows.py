"""No row is dropped, merged or reinterpreted on a guess, and each refusal says how to proceed."""

import re
import shlex

import numpy as np
import pytest

from askfit.errors import AskfitError

X = [2, 4, 6, 8, 10, 12]
Y = [3.17, 5.02, 7.46, 9.33, 11.81, 14.05]
ROWS = [f"{x},{y}" for x, y in zip(X, Y, strict=True)]


def text(*lines):
    return "\n".join(lines) + "\n"


def labelled(labels, *more):
    return text("tag,p,q", *(f"{a},{b}" for a, b in zip(labels, ROWS, strict=True)), *more)


def assert_points(result, x=X, y=Y):
    assert (result.x.tolist(), result.y.tolist()) == (x, y)


@pytest.mark.parametrize("header", ["y,x", "Y (mV),X (s)", "y,depth", "y , x", "y_obs,x_set"])
def test_a_column_called_y_is_the_output(read, header):
    assert_points(read(text(header, *(f"{y},{x}" for x, y in zip(X, Y, strict=True)))))


def test_columns_called_x_and_y_are_found_among_others(read):
    assert_points(read(text("note,y,x", *(f"ok,{y},{x}" for x, y in zip(X, Y, strict=True)))))
    assert_points(read(text("time,x", *ROWS)))
    for header, rows in [("signal,x", ROWS), ("x,y,z", [f"{row},1" for row in ROWS])]:
        with pytest.raises(AskfitError, match="--x"):
            read(text(header, *rows))


@pytest.mark.parametrize(
    "name", ["q_err", "dq", "SD", "sigma (mV)", "std. error", "qerr", "u_q", "CI95", "+/-", "q_hi"]
)
def test_a_column_of_errors_is_no_input(read, name):
    content = text(f"p,q,{name}", *(f"{row},0.{n}" for n, row in enumerate(ROWS, start=1)))
    with pytest.raises(AskfitError, match="--sigma"):
        read(content, y="q")
    assert_points(read(content, y="q", sigma=name))


@pytest.mark.parametrize("word", ["average", "Total", "Max", "mean of two", "SD", "n"])
@pytest.mark.parametrize("indices", [[2], [5], [3, 4, 5], [1, 3, 5]])
def test_a_statistics_name_alone_drops_no_row(read, word, indices):
    labels = [word if index in indices else "fair" for index in range(6)]
    assert_points(read(labelled(labels), x="p", y="q"))


def test_ratings_called_average_stay_even_where_they_equal_the_mean(measure):
    rng = np.random.default_rng(1)
    rows = [f"{rng.choice(['low', 'average'])},{a},{b}" for a, b in rng.integers(1, 4, (80, 2))]
    assert len(measure(text("tag,p,q", *rows), x="p", y="q").data) == 80


@pytest.mark.parametrize(
    "closing",
    [["Total,42,50.84"], ["Mean,7,8.47", "SD,3.74,4.11", "CV,53,49"], ["Schnitt,7.000,8.473"]],
)
def test_rows_that_equal_a_statistic_are_summaries(read, closing):
    result = read(labelled("abcdef", *closing), x="p", y="q")
    assert_points(result)
    assert "as a summary" in result.notes[0]


def test_subtotals_are_summaries(read):
    rows = [f"a,{row}" for row in ROWS]
    lines = ["tag,p,q", *rows[:3], "mean,4.0,5.217", *rows[3:], "mean,10.0,11.73"]
    assert_points(read(text(*lines), x="p", y="q"))


def test_a_sample_may_be_called_like_a_comment_or_a_unit(read):
    assert_points(read(labelled(["A", "#2 again", "% blank", "D", "E", "F"]), x="p", y="q"))
    assert read("tag,p,q\nA,1,1\nB,2,3", x="p", y="q").x.tolist() == [1, 2]
    result = read(labelled(["S1", "S2", "#S3", "S4", "S5", "S6"]), x="p", y="q")
    assert result.x.tolist() == [2, 4, 8, 10, 12] and "line 4" in result.notes[0]


@pytest.mark.parametrize("names", [{}, {"x": "p", "y": "q"}])
@pytest.mark.parametrize("index", [1, 3, 5])
@pytest.mark.parametrize(
    "between", [["pump refilled"], ["", "pump refilled", ""], ["# paused"], ["p,q"], ["", "P,Q"]]
)
def test_the_table_continues_below_a_remark_or_its_header(read, between, index, names):
    result = read(text("p,q", *ROWS[:index], *between, *ROWS[index:]), **names)
    assert_points(result)
    assert "within the table" in result.notes[0]


@pytest.mark.parametrize("between", [["ERR,ERR"], ["probe,lost"] * 4, ["", "probe,lost", ""]])
def test_failed_rows_do_not_end_the_table(read, between):
    content = text("p,q", *ROWS[:4], *between, *ROWS[4:])
    with pytest.raises(AskfitError, match="--na"):
        read(content, x="p", y="q")
    assert_points(read(content, x="p", y="q", na=["ERR", "probe", "lost"]))


@pytest.mark.parametrize("heading", [["# dark"], ["Dark"], ["", "Dark", "p,q"], ["p,q"]])
def test_blocks_in_which_x_starts_again_are_pooled_only_on_request(read, heading):
    content = text("p,q", *ROWS, *heading, *(f"{x},0.5" for x in X))
    with pytest.raises(AskfitError, match="second table or block") as refusal:
        read(content)
    first, last = map(int, re.findall(r"--skip-rows (\d+)-(\d+)", str(refusal.value))[0])
    assert_points(read(content, skip_rows=[range(first, 99)]))
    assert_points(read(content, skip_rows=[range(first, last + 1)]), X + X, Y + [0.5] * 6)


def test_blocks_of_different_groups_are_one_table(measure):
    blocks = (["g,p,q", *(f"{group},{row}" for row in ROWS)] for group in "ab")
    assert len(measure("".join(text(*block) for block in blocks), by="g").data) == 12


@pytest.mark.parametrize("other", [["t,u,v", "s,V,V"], ["t,u"]])
@pytest.mark.parametrize("is_first", [False, True])
def test_the_table_with_the_named_columns_is_read(read, other, is_first):
    longer = [*other, *(",".join([str(n)] * len(other[0].split(","))) for n in range(20))]
    parts = ["Sweep", "p,q", *ROWS], ["Settling", *longer]
    content = text(*parts[not is_first], *parts[is_first])
    assert_points(read(content, x="p", y="q"))
    with pytest.raises(AskfitError, match=r"second table.*--x.*--skip-rows"):
        read(content)


def test_rows_that_start_with_an_empty_cell_below_settings(read):
    settings = ["Logger,", "Points,6,6,", "Start,0.0,0.0,", "Step,0.5,0.5,", "[end],,,"]
    content = text(*settings, "index,p,q,remark", *(f",{row}" for row in ROWS))
    assert_points(read(content, x="p", y="q"))


def test_unfilled_rows_and_results_below_a_stopped_run(read):
    rows = [f"{x}:00:00,{y},1.5" for x, y in zip(X, Y, strict=True)]
    results = ["", "Results", ",1,2,3", "A,0.1,0.2,0.3,rate", ",0.9,0.8,0.7,r2"]
    assert_points(read(text("t,B1,B2", *rows, *["0:00:00"] * 9, *results), x="t", y="B1"))


@pytest.mark.parametrize(
    ("comments", "name"),
    [
        (["# read each morning", "#", "# level in cm only"], "x"),
        (["# all were verified."], "x"),
        (["# read each morning", "# day level temp"], "day"),
        (["# day level temp", "# d cm K", "# -----"], "day"),
    ],
)
def test_only_the_last_comment_names_columns(read, comments, name):
    result = read(text(*comments, *(row.replace(",", " ") + " 5" for row in ROWS)), x="1", y="2")
    assert_points(result)
    assert result.x_name == name


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("d\\w,5,10,20\n1,2.5,3.5,4.5\n2,3.1,4.2,5.9\n", "grid or matrix"),
        (",5,10,20\n1,2.5,3.5,4.5\n2,3.1,4.2,5.9\n", "grid or matrix"),
        ("##TITLE=a\n##XYDATA= (X++(Y..Y))\n400 1 2 3\n403 4 5 6\n", "JCAMP"),
    ],
)
def test_other_layouts_are_refused_by_name(read, content, words):
    with pytest.raises(AskfitError, match=words):
        read(content)


@pytest.mark.parametrize("code", ["-999", "9999.0", "9.9E+37"])
def test_a_possible_code_is_neither_dropped_nor_fitted_by_default(read, code):
    content = text("p,q", *ROWS, f"14,{code}")
    with pytest.raises(AskfitError, match=r"line 8 .* --na none") as refusal:
        read(content)
    (named,) = shlex.split(re.findall(r"--na ('.*?')", str(refusal.value))[0])
    assert_points(read(content, na=[named]))
    assert_points(read(content, na=[f"{float(code):g}"]))
    assert_points(read(content, na=["none"]), [*X, 14], [*Y, float(code)])


@pytest.mark.parametrize("y", [[1, 3, 9, 30, 300, 999], [-100, -250, -400, -520, -999]])
def test_a_code_among_values_of_its_size_is_a_value(read, y):
    assert read(text(*(f"{x},{value}" for x, value in enumerate(y, 1)))).y.tolist() == y


@pytest.mark.parametrize(
    "content", ["1;870\n2;1.740", "1;1.305\n2;1.740", "1\t870\n2\t1.740", "1|87\n2|1.740"]
)
def test_a_point_that_may_mark_thousands_needs_the_decimal_mark(read, content):
    with pytest.raises(AskfitError, match=r"thousands.*--decimal"):
        read(content)
    assert (read(content, decimal=",").y[1], read(content, decimal=".").y[1]) == (1740, 1.74)


def test_the_separator_and_the_order_of_dates_can_be_given(read):
    assert read("1 200,5\n2 300,5", sep=" ").y.tolist() == [200.5, 300.5]
    assert read("1 200,5\n2 300,5", sep=",").x.tolist() == [1200, 2300]
    dates = "01/02/2023,1\n01/03/2023,2"
    assert [read(dates, date_order=order).x[1] for order in ("dmy", "mdy")] == [28, 1]
    assert read(dates.replace("/", "."), date_order="mdy").x[1] == 1


def test_a_value_written_once_for_its_replicates(read):
    content = text("p,q", "5,1.1", ",1.2", "10,2.1", ",2.2", ",2.3", "20,")
    with pytest.raises(AskfitError, match=r"replicates.*--fill-down"):
        read(content)
    assert_points(read(content, fill_down=True), [5, 5, 10, 10, 10], [1.1, 1.2, 2.1, 2.2, 2.3])
    assert_points(read(content, na=[""]), [5, 10], [1.1, 2.1])


@pytest.mark.parametrize(
    ("times", "origin", "x"),
    [
        (["0:20:00", "0:25:00"], None, [20, 25]),
        (["02:00:00", "02:30:00"], None, [120, 150]),
        (["30:00:00", "36:00:00"], None, [30, 36]),
        (["14:00:00", "14:30:00"], None, [0, 30]),
        (["0:20:00", "0:25:00"], "earliest", [0, 5]),
        (["14:00:00", "14:30:00"], "zero", [14, 14.5]),
    ],
)
def test_elapsed_times_count_from_zero(read, times, origin, x):
    assert read(f"{times[0]},1\n{times[1]},2", time_origin=origin).x.tolist() == x


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_a_byte_order_mark_names_the_encoding(read, encoding):
    result = read(text("\ufeffµ,q", *ROWS).replace(",", "\t").encode(encoding))
    assert_points(result)
    assert result.x_name == "µ"


@pytest.mark.parametrize("encoding", ["cp850", "mac_roman", "latin-1", "utf-16-le"])
def test_text_without_a_mark_needs_the_name_of_its_encoding(read, encoding):
    content = text("µ,q", *ROWS).encode(encoding)
    with pytest.raises(AskfitError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding).x_name == "µ"


@pytest.mark.parametrize("pair", [("Bb", "BB"), ("2.1", "2.10"), ("wt", "wt."), ("7", "7.0")])
def test_labels_that_look_alike_need_a_decision(measure, pair):
    content = labelled([*pair, pair[0], pair[0], "c", "c"])
    with pytest.raises(AskfitError, match="--labels"):
        measure(content, by="tag")
    assert {*measure(content, by="tag", labels="exact").data.groups} == {*pair, "c"}
    assert {*measure(content, by="tag", labels="ignore-case").data.groups} == {pair[0], "c"}


def test_labels_that_differ_invisibly_are_one_group(measure):
    content = labelled(["caf\u00e9", "cafe\u0301", " caf\u200b\u00e9 ", "3.10", "3.10", ""])
    assert measure(content, by="tag").data.groups.tolist() == ["caf\u00e9"] * 3 + ["3.10"] * 2


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1,2\n" * 2_000_000, "rows"),
        ("a b\n" * 2_000_000, "rows"),
        ("\n" * 4_000_000, "rows"),
        ("[1,2]," * 500_000, "not a table"),
    ],
    ids=["rows", "words", "lines", "one line"],
)
def test_a_huge_file_is_refused_before_it_is_split(read, monkeypatch, content, words):
    monkeypatch.delattr("askfit.io.text._detect_separator")
    with pytest.raises(AskfitError, match=words):
        read(content)


def test_a_round_number_of_similar_size_does_not_suggest_thousands(read):
    assert read("1\t100\n2\t87.125\n3\t71.604").y.tolist() == [100, 87.125, 71.604]


@pytest.mark.parametrize("index", [2, 4])
def test_rows_are_not_cut_off_by_a_remark_of_two_cells(read, index):
    later = [f"{1000 + x},{y}" for x, y in zip(X, Y, strict=True)][index:]
    with pytest.raises(AskfitError, match="--skip-rows"):
        read(text("p,q", *ROWS[:index], "", "note,new lamp", "", *later))


def test_replicates_continue_below_a_remark_of_two_cells(read):
    rows = [f"{x},{y}" for x in (1, 3, 9) for y in (0.5, 0.6)]
    with pytest.raises(AskfitError, match=r"line 7 has 'note'"):
        read(text("p,q", *rows[:4], "", "note,new lamp", "", *rows[4:]), x="p", y="q")


def test_another_table_may_follow_the_named_one_at_once(read):
    assert_points(read(text("p,q", *ROWS, "freq,gain", "1,5", "2,6", "3,7"), x="p", y="q"))


def test_blocks_in_other_units_are_not_pooled(read):
    content = text("p,q", "s,V", *ROWS, "p,q", "s,mV", "14,16200", "16,18400")
    with pytest.raises(AskfitError, match=r"line 10 has other units.*--skip-rows 10-"):
        read(content)
    assert_points(read(content, skip_rows=[range(10, 99)]))


def test_a_missing_value_with_a_unit_leaves_other_cells_of_that_number(read):
    result = read("p,q\n1,2 mV\n2,3 V\n3,4 mV\n4,3 mV", na=["3 V"])
    assert_points(result, [1, 3, 4], [2, 4, 3])


@pytest.mark.parametrize(
    ("hours", "x"), [([0, 6, 12, 18], [0, 6, 12, 18]), ([20, 23, 2, 5], [0, 3, 6, 9])]
)
def test_each_group_has_its_own_midnights(read, hours, x):
    rows = [f"{group},{hour}:00:00,1" for group in "ab" for hour in hours]
    assert read(text("g,t,q", *rows), by="g").x.tolist() == x + x


@pytest.mark.parametrize(
    ("hours", "overnight"),
    [
        ([0, 6, 12, 18, 0, 6], [0, 6, 12, 18, 24, 30]),
        ([3, 1, 23, 21], [6, 4, 2, 0]),
        ([22, 0, 2, 22, 0, 2], [0, 2, 4, 0, 2, 4]),
    ],
)
def test_times_that_may_be_replicates_or_past_midnight_need_their_origin(read, hours, overnight):
    content = text("t,q", *(f"{hour}:00:00,1" for hour in hours))
    with pytest.raises(AskfitError, match=r"line \d .* midnight.*--time-origin"):
        read(content)
    assert read(content, time_origin="zero").x.tolist() == hours
    assert read(content, time_origin="earliest").x.tolist() == overnight


def test_a_clock_that_starts_again_may_be_another_day(read):
    content = text("t,q", *(f"{hour}:00,1" for hour in [9, 11, 13, 15, 17] * 2))
    with pytest.raises(AskfitError, match=r"line 7 .* midnight.*--time-origin"):
        read(content)
    assert read(content, time_origin="earliest").x.tolist() == [0, 2, 4, 6, 8] * 2


def test_a_column_called_elapsed_counts_from_zero(read):
    assert read(text("elapsed,q", "8:00,1", "15:00,2")).x.tolist() == [8, 15]


def test_a_named_encoding_is_used_whatever_the_byte_order_mark(read):
    assert_points(read(text("p,q", *ROWS).encode("utf-32"), encoding="utf-32"))


def test_an_hourly_log_may_run_for_days_without_dates(read):
    rows = [f"{(9 + hour) % 24:02}:00,1" for hour in range(60)]
    assert read(text("t,q", *rows)).x.tolist() == [*range(60)]
