import pytest

from askfit.errors import AskfitError
from askfit.pipeline.publishing import (
    MAX_BYTES,
    Published,
    check_comparable,
    joined,
    make_record,
    receipts_behind,
)
from askfit.pipeline.receipts import Receipt
from support.configs import ROOT, load_config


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


def test_outside_files_keep_only_their_names(tmp_path):
    paths = {"quosr.test.file": "/home/me/a.jsonl", "engine.test.nist": "~/data/nist/"}
    paths["predictions.mine.novel"] = "/home/me/b.csv"
    published = Published(tmp_path)
    published.add("engine", [], [], load_config("tiny", paths), {})
    names = {"quosr.test.file": "a.jsonl", "engine.test.nist": "nist"}
    names["predictions.mine.novel"] = "b.csv"
    assert published.config("engine") == load_config("tiny", names)


def test_too_large_a_study_writes_nothing(tmp_path, tiny):
    (table := tmp_path / "engine_summary.csv").write_bytes(b"0" * (MAX_BYTES // 2))
    published = Published(tmp_path / "published")
    for _ in range(2):  # what is replaced does not count
        published.add("engine", [table], [], tiny, {})
    with pytest.raises(AskfitError, match="Nothing was written"):
        published.add("srne", [table.rename(tmp_path / "srne_summary.csv")], [], tiny, {})
    assert not list(published.folder.rglob("srne*"))


def test_a_part_has_its_own_record_until_its_study_is_published_again(tmp_path, tiny, monkeypatch):
    monkeypatch.setattr(Published, "write_claims", lambda self: None)
    published = Published(tmp_path)
    whole = {"rules": {"plot_quosr_figure2": {}, "plot_quosr_noise": {}}}
    published.add("quosr", [], [], tiny, whole)
    published.add("quosr_adapting", [], [], tiny, {"rules": {"plot_quosr_noise": {}}})
    assert published.drawings() == {"quosr_figure2": "quosr", "quosr_noise": "quosr_adapting"}
    assert published.studies == ["quosr"]
    published.add("quosr", [], [], tiny, whole)
    assert published.drawings() == {"quosr_figure2": "quosr", "quosr_noise": "quosr"}


@pytest.mark.parametrize(
    ("old", "new", "both"),
    [
        (
            "arm,versus,value a,,0.10 b,,2 a,b,3 a,c,inf",
            "arm,versus,value b,,7",
            "arm,versus,value a,,0.10 a,c,inf b,,7",
        ),
        ("versus,p pysr,1e-30", "versus,p,arm c,1,b", "versus,p,arm pysr,1e-30,srne c,1,b"),
        ("x,y 1,2 3,4", "x,y 5,6", "x,y 5,6"),
    ],
    ids=["stale differences go", "the first release's tests", "no arms"],
)
def test_joined_arms_replace_the_rows_that_name_them(tmp_path, old, new, both):
    for name, text in {"old": old, "new": new}.items():
        (tmp_path / name).write_text(text.replace(" ", "\n"))
    assert joined(tmp_path / "old", tmp_path / "new").split() == both.split()


@pytest.mark.parametrize("key", ["seed", "srne.test.novel", "srne.evolve.generations"])
def test_arms_with_another_task_are_refused(tmp_path, tiny, monkeypatch, key):
    monkeypatch.setattr(Published, "write_claims", lambda self: None)
    published = Published(tmp_path)
    with pytest.raises(AskfitError, match="no study for srne_pareto to join"):
        published.join("srne_pareto", [], tiny, {})
    published.add("srne", [], [], tiny, {})
    with pytest.raises(AskfitError, match=f"{key} is .* Nothing was written"):
        published.join("srne_pareto", [], load_config("tiny", {key: 17}), {})
    assert published.runs == ["srne"]
    check_comparable(tiny, load_config("tiny", {"srne.evolve.control_generations": 1}))
