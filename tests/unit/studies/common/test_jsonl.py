"""These tests cover reading test files in SymbolicGPT's JSON Lines format."""

import json

import pytest

from askfit.errors import AskfitError
from askfit.studies.common.data.test_files import read_test_file

GOOD = {
    "EQ": "2.5*log(x1)+-1",
    "Skeleton": "C*log(x1)+C",
    "XT": [[3.5], [-4]],
    "YT": [float("nan")],
}
LINE = json.dumps(GOOD)


def changed(**fields):
    return json.dumps(GOOD | fields)


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"\ufeff{LINE}\r\n",
        f"\n  \n{LINE}\n\n",
        LINE.replace("EQ", "eq").replace("Skeleton", "skeleton"),
        changed(XT=[3.5, -4]),
    ],
)
def test_ordinary_variations_give_the_same_row(tmp_path, text):
    (tmp_path / "t").write_bytes(text.encode())
    (row,) = read_test_file(tmp_path / "t")
    assert row[1:] == ("2.5*softlog(x1)+-1", "C*softlog(x1)+C", [3.5, -4], [])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINE[:-5], "one complete JSON object"),
        (f"[{LINE}]", "one complete JSON object"),
        (LINE.replace('"EQ"', '"E"'), "EQ is missing"),
        (LINE.replace('"YT"', '"XT"'), "XT is repeated"),
        (changed(EQ=3), "EQ should be text"),
        (changed(EQ="zeta(x1)"), "in EQ, it calls zeta"),
        (changed(EQ="C*x1"), "numbers in place of C"),
        (changed(Skeleton="C*x2"), "other than x1"),
        (changed(XT=[[1, 2], [3, 4]]), "one variable"),
        (changed(XT=[[1], [float("nan")]]), "finite"),
        (changed(XT=[]), "XT should hold"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "t").write_text(f"{LINE}\n\n{line}\n")
    with pytest.raises(AskfitError, match=f"line 3: .*{message}"):
        read_test_file(tmp_path / "t")


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "No such file"), (b"", "no rows"), (LINE.encode("utf-16"), "UTF-8")],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    if content is not None:
        (tmp_path / "t").write_bytes(content)
    with pytest.raises(AskfitError, match=message):
        read_test_file(tmp_path / "t")
