import shutil

import pytest

from askfit.errors import AskfitError
from askfit.pipeline import publishing
from askfit.pipeline.catalogue import STUDIES
from askfit.pipeline.publishing import Published, make_record, receipts_behind
from askfit.pipeline.receipts import Receipt
from support.configs import ROOT, load_config
from tables.pages import PUBLISHED


def test_times_are_those_of_the_jobs_upstream_and_leave_out_pauses(tmp_path):
    a, b, c, d = (str(tmp_path / name) for name in "abcd")
    jobs = [
        Receipt("make", ["/outside"], [a], 0, 120, "one"),
        Receipt("make", [], [b], 60, 180, "two"),
        Receipt("join", [a, b], [c], 6000, 6060, "one"),
        Receipt("other", [a], [d], 0, 9000, "three"),
    ]
    for place, job in enumerate(jobs):
        job.save(tmp_path / f"receipts/{place}.json")
    record = make_record(receipts_behind([tmp_path / "c"], tmp_path), ROOT, {})
    assert (record["wall_minutes"], record["job_minutes"], record["most_jobs_at_once"]) == (4, 5, 2)
    assert record["rules"] == {
        "make": {"jobs": 2, "seconds": 240},
        "join": {"jobs": 1, "seconds": 60},
    }
    assert record["hardware"] == ["one", "two"] and record["versions"]["torch"]

    (tmp_path / "receipts/1.json").unlink()
    with pytest.raises(AskfitError, match="no receipt"):
        receipts_behind([tmp_path / "c"], tmp_path)


def tables_of(study):
    return [PUBLISHED.folder / f"{name}.csv" for name in STUDIES[study].tables]


def test_outside_files_keep_only_their_names(tmp_path):
    paths = {"quosr.test.file": "/home/me/a.jsonl", "engine.test.nist": "~/data/nist/"}
    paths["predictions.mine.novel"] = "/home/me/b.csv"
    published = Published(tmp_path)
    published.publish("engine", tables_of("engine"), load_config("tiny", paths), {})
    names = {"quosr.test.file": "a.jsonl", "engine.test.nist": "nist"}
    names["predictions.mine.novel"] = "b.csv"
    assert published.config("engine") == load_config("tiny", names)


def test_too_large_a_study_writes_nothing(tmp_path, tiny, monkeypatch):
    monkeypatch.setattr(publishing, "MAX_BYTES", 1000)
    with pytest.raises(AskfitError, match="Nothing was written"):
        Published(tmp_path).publish("engine", tables_of("engine"), tiny, {})
    assert not list(tmp_path.iterdir())


def test_extras_are_refused_until_their_paper_is_published(tmp_path, tiny):
    with pytest.raises(AskfitError, match=r"Run the target publish_quosr[.]"):
        Published(tmp_path).publish("quosr_extras", tables_of("quosr_extras"), tiny, {})
    assert not list(tmp_path.iterdir())


def test_publishing_a_paper_redraws_the_extras_figures_that_read_it(tmp_path, monkeypatch):
    published, drawn = Published(shutil.copytree(PUBLISHED.folder, tmp_path / "copy")), []
    monkeypatch.setattr(Published, "redraw", lambda self, name: drawn.append(name))
    published.publish("quosr", tables_of("quosr"), PUBLISHED.config("quosr"), {})
    assert {"quosr_figure2", "quosr_controls"} <= set(drawn)
    assert not {"quosr_noise", "srne_leak"} & set(drawn)
