"""Which results are up to date, for a chain of two jobs in a preset's folder and a named run's."""

import os
from pathlib import Path

import pandas as pd
import pytest

from askfit.pipeline.cache import INPUTS_CHANGED, NO_RECEIPT, UNFINISHED, CacheIndex
from askfit.pipeline.folders import other_runs
from askfit.pipeline.receipts import JobSpec, record_job
from askfit.studies.common.data.corpus import write_table

BASE, NAMED = Path("results/demo"), Path("results/demo@mine")


def chain(folder, first=1, second=1):
    a, b = folder / "a", folder / "b"
    return [
        JobSpec("first", "first", {"size": first}, [], [a], folder / "logs/first.log"),
        JobSpec("second", "second", {"size": second}, [a], [b], folder / "logs/second.log"),
    ]


def run(job, text):
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with record_job(job, lambda: "a processor"):
        job.outputs[0].unlink(missing_ok=True)
        job.outputs[0].write_text(text)


def look_up_chain(folder, **sizes):
    index = CacheIndex(folder, other_runs(folder))
    return [index.look_up(job) for job in chain(folder, **sizes)]


def changes(folder=BASE, **sizes):
    return [lookup.change for lookup in look_up_chain(folder, **sizes)]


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


def test_deleting_an_intermediate_file_outdates_nothing():
    (BASE / "a").unlink()
    assert changes() == [None, None]


def test_a_result_with_a_damaged_receipt_or_a_failed_attempt_is_not_trusted():
    second = chain(BASE)[1]
    second.receipt_file.write_text("{")
    assert changes() == [None, NO_RECEIPT]
    with pytest.raises(SystemExit), record_job(second, str):
        raise ValueError
    assert changes() == [None, UNFINISHED]


def test_a_named_run_reuses_matching_results_and_keeps_them_when_the_presets_change():
    assert [lookup.source for lookup in look_up_chain(NAMED, first=2)] == [None, None]
    lookups = look_up_chain(NAMED, second=2)
    assert [lookup.source for lookup in lookups] == [BASE, None] and not NAMED.exists()
    CacheIndex(NAMED).commit(chain(NAMED)[0], lookups[0])
    assert (NAMED / "a").samefile(BASE / "a")

    run(chain(BASE, first=3)[0], "moved on")
    assert (NAMED / "a").read_text() == "first" and changes(NAMED)[0] is None


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("edited")])
def test_a_file_that_is_no_longer_what_its_job_made_is_not_reused(damage):
    damage(BASE / "a")
    assert [lookup.source for lookup in look_up_chain(NAMED)] == [None, None]


def touch(jobs):
    """Do what --touch does, and return why each job is still out of date."""
    index = CacheIndex(BASE)
    lookups = [index.mark_as_current(job) for job in jobs]
    for job, lookup in zip(jobs, lookups, strict=True):
        index.commit(job, lookup)
    return [lookup.change for lookup in lookups]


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
    assert (touch(jobs) == [None, None]) == accepted
    index = CacheIndex(BASE)
    assert [index.look_up(job).change is None for job in jobs] == [accepted, accepted]


def test_touch_refuses_a_result_whose_input_has_changed():
    run(chain(BASE)[0], "another")
    assert touch(chain(BASE)) == [None, INPUTS_CHANGED]


@pytest.mark.parametrize("text", ["{", "[]", "null", '{"rule": "first", "started": 0}'])
def test_an_unreadable_receipt_is_out_of_date_until_touch_finds_the_recipe_in_a_header(text):
    output = BASE / "table.parquet"
    job = JobSpec("third", "third", {"size": 3}, [], [output], BASE / "logs/third.log")
    write_table(output, pd.DataFrame({"value": [1]}), job.recipe)
    job.receipt_file.write_text(text)
    assert CacheIndex(BASE).look_up(job).change == NO_RECEIPT
    assert touch([job._replace(recipe={"size": 4})]) == ["size was 3 and is 4"]
    assert touch([job]) == [None]
    assert CacheIndex(BASE).look_up(job).change is None


def test_touch_refuses_a_result_that_records_no_settings():
    chain(BASE)[1].receipt_file.unlink()
    assert touch(chain(BASE)) == [None, NO_RECEIPT]
