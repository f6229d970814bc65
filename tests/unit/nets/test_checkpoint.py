"""Checkpoints survive or report damage, and resume states are saved at the right times."""

import resource
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from askfit import __version__, files
from askfit.errors import AskfitError
from askfit.nets.checkpoint import ResumeFile, load_tensors, save_tensors
from askfit.studies.common.data.corpus import write_table

WEIGHTS = {"w": torch.arange(1000.0)}


@pytest.fixture
def path(tmp_path):
    save_tensors(tmp_path / "c", "checkpoint", WEIGHTS, {"width": 8}, network="query")
    return tmp_path / "c"


@contextmanager
def file_size_limit(size):
    """Make writes past `size` bytes fail, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_checkpoint_records_its_format_settings_and_writer(path):
    tensors, header = load_tensors(path, "checkpoint")
    assert torch.equal(tensors["w"], WEIGHTS["w"])
    assert (header["format_version"], header["askfit_version"]) == (1, __version__)
    assert header["settings"] == {"width": 8}


def test_an_unknown_version_is_refused_by_name(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setitem(files.FORMAT_VERSIONS, "checkpoint", 7)
        save_tensors(path, "checkpoint", WEIGHTS, {})
    with pytest.raises(AskfitError, match="checkpoint format version 7"):
        load_tensors(path, "checkpoint")


def test_another_kind_of_network_is_refused(path):
    with pytest.raises(AskfitError, match="network 'query', not 'equation'"):
        load_tensors(path, "checkpoint", network="equation")


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-8], lambda b: b[:20], lambda b: b"", lambda b: b[:-100] + bytes(100)],
    ids=["short", "no header", "empty", "zeroed"],
)
def test_damage_is_reported(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(AskfitError, match="is damaged"):
        load_tensors(path, "checkpoint")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: save_tensors(path, "checkpoint", {"w": torch.ones(10**6)}, {}),
        lambda path: write_table(path, pd.DataFrame({"n": range(10**6)}), {}),
    ],
    ids=["tensors", "table"],
)
def test_a_full_disk_gives_an_error_and_keeps_the_previous_file(path, write):
    with file_size_limit(10**6), pytest.raises(AskfitError, match="Cannot write"):
        write(path)
    assert torch.equal(load_tensors(path, "checkpoint")[0]["w"], WEIGHTS["w"])
    assert list(path.parent.iterdir()) == [path]


def test_a_large_state_is_saved_less_often_but_within_the_time_limit(tmp_path):
    def is_due(minutes, **options):
        since = time.monotonic() - 60 * minutes
        resume = ResumeFile(tmp_path / "state", "key", 300, _last_save=since, **options)
        return resume.is_due(), resume.is_due(state_bytes=2e9)

    assert [is_due(4), is_due(6), is_due(21)] == [(False, False), (True, False), (True, True)]
    assert is_due(4, longest_interval=180) == (True, True)


def test_state_is_saved_once_more_shortly_before_the_deadline(tmp_path, monkeypatch):
    now = 0
    clock = SimpleNamespace(time=lambda: now, monotonic=lambda: now)
    monkeypatch.setattr("askfit.nets.checkpoint.time", clock)
    timing = {"interval_seconds": 1100, "longest_interval": 900, "deadline": 3600}
    resume, saves = ResumeFile(tmp_path / "state", "key", **timing, _last_save=0), []
    for now in range(10, 3600, 10):
        if resume.is_due():
            resume.save({"weight": torch.zeros(1)})
            saves.append(now)
    assert saves == [900, 1800, 2700, 3560]
