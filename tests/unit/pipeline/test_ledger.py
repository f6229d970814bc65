"""Two jobs in a chain, `first` and `second`, in the folders of a preset and of a named run."""

import os
from pathlib import Path

import pytest

from askfit.pipeline.cache import INPUTS_CHANGED, NO_RECEIPT, UNFINISHED, Ledger
from askfit.pipeline.folders import other_runs
from askfit.pipeline.receipts import JobSpec, recorded

BASE, NAMED = Path("results/demo"), Path("results/demo@mine")


def chain(folder, first=1, second=1):
    a, b = folder / "a", folder / "b"
    return [
        JobSpec("first", "first", {"size": first}, [], [a], folder / "logs/first.log"),
        JobSpec("second", "second", {"size": second}, [a], [b], folder / "logs/second.log"),
    ]


def run(job, text):
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with recorded(job, lambda: "a processor"):
        job.outputs[0].unlink(missing_ok=True)
        job.outputs[0].write_text(text)


def verdicts(folder, **sizes):
    ledger = Ledger(folder, other_runs(folder))
    return [ledger.judge(job) for job in chain(folder, **sizes)]


def changes(folder=BASE, **sizes):
    return [verdict.change for verdict in verdicts(folder, **sizes)]


@pytest.fixture(autouse=True)
def finished_base(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("askfit.pipeline.receipts.start_log", lambda job: None)
    for job in chain(BASE):
        run(job, job.name)


def test_dates_do_not_count_but_contents_do():
    os.utime(BASE / "b", (1, 1))
    (BASE / "a").touch()
    assert changes() == [None, None]
    (BASE / "a").write_text("FIRST")
    assert changes() == [None, INPUTS_CHANGED]


def test_a_changed_setting_is_named():
    assert changes(first=2) == ["size was 1 and is 2", INPUTS_CHANGED]


def test_a_job_that_was_run_again_alone_outdates_what_follows_only_if_its_result_differs():
    run(chain(BASE)[0], "first")
    assert changes() == [None, None]
    run(chain(BASE)[0], "another")
    assert changes() == [None, INPUTS_CHANGED]


def test_deleting_what_was_made_on_the_way_outdates_nothing():
    (BASE / "a").unlink()
    assert changes() == [None, None]


def test_a_result_with_a_damaged_receipt_or_a_failed_attempt_is_not_trusted():
    second = chain(BASE)[1]
    second.receipt.write_text("{")
    assert changes() == [None, NO_RECEIPT]
    with pytest.raises(SystemExit), recorded(second, str):
        raise ValueError
    assert changes() == [None, UNFINISHED]


def test_a_named_run_takes_what_is_the_same_and_keeps_it_when_the_preset_moves_on():
    assert [verdict.donor for verdict in verdicts(NAMED, first=2)] == [None, None]
    judged = verdicts(NAMED, second=2)
    assert [verdict.donor for verdict in judged] == [BASE, None] and not NAMED.exists()
    Ledger(NAMED).settle(chain(NAMED)[0], judged[0])
    assert (NAMED / "a").samefile(BASE / "a")

    run(chain(BASE, first=3)[0], "moved on")
    assert (NAMED / "a").read_text() == "first" and changes(NAMED)[0] is None


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("edited")])
def test_a_file_that_is_no_longer_what_its_job_made_is_not_passed_on(harm):
    harm(BASE / "a")
    assert [verdict.donor for verdict in verdicts(NAMED)] == [None, None]


def touched(jobs):
    """Do what --touch does, and return each job's verdict."""
    ledger = Ledger(BASE)
    found = [ledger.vouch(job) for job in jobs]
    for job, verdict in zip(jobs, found, strict=True):
        ledger.settle(job, verdict)
    return [verdict.change for verdict in found]


@pytest.mark.parametrize(
    ("change", "accepted"),
    [
        ({"code": "new"}, True),
        ({"warm_up": 0}, True),
        ({"warm_up": 9}, False),
        ({"size": 0}, False),
    ],
)
def test_touch_keeps_a_result_only_if_its_settings_are_the_same(change, accepted):
    first, second = chain(BASE)
    jobs = [first._replace(recipe=first.recipe | change), second]
    assert (touched(jobs) == [None, None]) == accepted
    ledger = Ledger(BASE)
    assert [ledger.judge(job).change is None for job in jobs] == [accepted, accepted]


def test_touch_refuses_a_result_whose_input_has_changed():
    run(chain(BASE)[0], "another")
    assert touched(chain(BASE)) == [None, INPUTS_CHANGED]


def test_touch_finds_the_receipt_of_a_rule_that_was_renamed():
    renamed = chain(BASE)[0]._replace(rule="new", log=BASE / "logs/new.log")
    assert touched([renamed._replace(recipe={"size": 2})]) == ["size was 1 and is 2"]
    assert touched([renamed]) == [None] and renamed.receipt.exists()


def test_touch_refuses_a_result_that_records_no_settings():
    chain(BASE)[1].receipt.unlink()
    assert touched(chain(BASE)) == [None, NO_RECEIPT]
