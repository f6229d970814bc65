"""Which edits change the digest of a script's code."""

import os

import pytest

from askfit.pipeline import digest

FILES = {
    "askfit/__init__.py": '__version__ = "1"\n',
    "askfit/progress.py": "SECONDS = 20\n",
    "askfit/other.py": "UNUSED = 1\n",
    "askfit/study/__init__.py": "from .hidden import scale\nFACTOR = 2\n",
    "askfit/study/hidden.py": "def scale(x):\n    return 3 * x\n",
    "askfit/study/settings.py": "def selection():\n    return True\n",
    "askfit/study/table.csv": "1,2\n",
    "askfit/study/notes.md": "Notes\n",
    "askfit/study/priors/a.json": "[1]\n",
    "askfit/api/suggestions.py": "def suggest():\n    return 4\n",
    "askfit/study/work.py": """\
import logging

from askfit.progress import Progress
from askfit.study.settings import selection

log = logging.getLogger(__name__)
TABLE, PRIORS = "study/table.csv", "priors"


def work(rows: list) -> int:
    progress, total = Progress("row", len(rows)), 0
    for row in rows:
        total += row
        progress.update(total)
    log.info("Added %d rows", len(rows))
    if total < 0:
        raise ValueError("A negative total")
    return total
""",
    "scripts/helper.py": "SEED = 5\n",
    "scripts/study/near.py": "NEAR = 7\n",
    "scripts/study/job.py": "import near, helper, askfit.study.work\nfrom askfit import suggest\n",
}
WORK = "askfit/study/work.py"


@pytest.fixture
def changes_digest(tmp_path, monkeypatch):
    """Return a function that says whether replacing some text in one file changes the digest."""
    monkeypatch.setattr(digest, "PACKAGE", tmp_path / "askfit")

    def digest_of(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        for cached in (
            digest.code_digest,
            digest._initial_content,
            digest._parse_module,
            digest._data_files,
        ):
            cached.cache_clear()
        return digest.code_digest(tmp_path / "scripts/study/job.py")

    def edit(name, old, new):
        assert old in FILES[name]
        return digest_of(FILES) != digest_of({name: FILES[name].replace(old, new)})

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        (WORK, "total += row", "total -= row"),
        (WORK, "len(rows)), 0", "len(rows)), 1"),
        (WORK, "total < 0", "total < 1"),
        (WORK, "ValueError", "StopIteration"),
        (WORK, '"Added %d rows", len(rows)', '"%d", (total := 0)'),
        (WORK, "    return total", "    if rows.pop():\n        log.info('x')\n    return total"),
        (WORK, "    return total", "    print(total, file=rows)\n    return total"),
        (WORK, '"Added %d rows", len(rows)', '"Added %d rows", rows.pop()'),
        (WORK, '"Added %d rows", len(rows)', 'f"Added {rows.pop()} rows"'),
        (WORK, "progress.update(total)", "progress.update(rows.pop())"),
        ("askfit/progress.py", "20", "5"),
        ("askfit/study/settings.py", "True", "False"),
        ("askfit/study/__init__.py", "2", "3"),
        ("askfit/study/hidden.py", "3", "4"),
        ("askfit/study/table.csv", "2", "3"),
        ("askfit/study/priors/a.json", "1", "2"),
        ("askfit/api/suggestions.py", "4", "5"),
        ("scripts/helper.py", "5", "6"),
        ("scripts/study/near.py", "7", "8"),
    ],
)
def test_an_edit_that_can_change_a_result_counts(changes_digest, edit):
    assert changes_digest(*edit)


@pytest.mark.parametrize(
    "edit",
    [
        (WORK, "Added", "Summed"),
        (WORK, "A negative", "A minus"),
        (WORK, "-> int:", '-> int:\n    """Adds."""  # them'),
        (WORK, "total += row", "total  +=  (row)"),
        ("askfit/__init__.py", "1", "2"),
        ("askfit/other.py", "1", "2"),
        ("askfit/study/notes.md", "Notes", "More"),
    ],
)
def test_an_edit_that_cannot_change_a_result_does_not_count(changes_digest, edit):
    assert not changes_digest(*edit)


def test_an_edit_during_a_run_is_noticed_and_remembered(changes_digest, tmp_path):
    changes_digest(WORK, "Added", "Added")
    recipe = {"code": digest.code_digest(tmp_path / "scripts/study/job.py")}
    for date, (text, noticed) in enumerate(
        [("SEED = 5  # five\n", False), ("SEED = 6\n", True), ("SEED = 5\n", True)]
    ):
        (tmp_path / "scripts/helper.py").write_text(text)
        os.utime(tmp_path / "scripts/helper.py", (date, date))
        assert digest.was_edited(recipe) == noticed
