import resource
from contextlib import contextmanager

import pandas as pd
import pytest
import torch

from askfit import __version__, files
from askfit.errors import AskfitError
from askfit.nets.checkpoint import load_tensors, save_tensors
from askfit.studies.common.data.corpus import write_table

WEIGHTS = {"w": torch.arange(1000.0)}


@pytest.fixture
def path(tmp_path):
    save_tensors(tmp_path / "c", "checkpoint", WEIGHTS, {"width": 8}, network="query")
    return tmp_path / "c"


@contextmanager
def room_for(size):
    """Writes past `size` bytes fail, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_it_records_its_format_settings_and_writer(path):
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
    with room_for(10**6), pytest.raises(AskfitError, match="Cannot write"):
        write(path)
    assert torch.equal(load_tensors(path, "checkpoint")[0]["w"], WEIGHTS["w"])
    assert list(path.parent.iterdir()) == [path]
