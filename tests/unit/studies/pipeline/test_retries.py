import errno
import math

import pytest

from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.studies.pipeline.jobs import cluster
from askfit.studies.pipeline.jobs.attempt import Attempt
from askfit.studies.pipeline.jobs.cluster import Request
from askfit.studies.pipeline.jobs.recording import remedy_for
from askfit.studies.pipeline.jobs.retries import (
    Resubmit,
    after_ending,
    after_refusal,
    can_never_start,
)

ASKED = Request(60, 8000)


def failed(remedy):
    return Attempt({}, "node", 1, 0, "Its last words.", remedy)


@pytest.mark.parametrize(
    ("state", "attempt", "saved", "most", "outcome"),
    [
        ("PREEMPTED", None, False, Request(), ASKED),
        ("TIMEOUT", None, True, Request(), ASKED),
        ("TIMEOUT", None, False, Request(), Request(120, 8000)),
        ("TIMEOUT", None, False, Request(90), Request(90, 8000)),
        ("TIMEOUT", None, False, ASKED, "none"),
        ("OUT_OF_MEMORY", None, True, Request(mem_mb=12000), Request(60, 12000)),
        ("FAILED", failed("memory"), False, Request(), Request(60, 16000)),
        ("OUT_OF_MEMORY", None, True, ASKED, "none"),
        ("FAILED", failed("none"), True, Request(), "none"),
        ("FAILED", failed("retry"), False, Request(), "retry"),
        ("CANCELLED", failed("memory"), False, Request(), "retry"),
        ("NODE_FAIL", None, False, Request(), "retry"),
    ],
)
def test_what_follows_each_ending(state, attempt, saved, most, outcome):
    verdict = after_ending(state, attempt, saved, ASKED, most)
    assert (verdict.request if isinstance(verdict, Resubmit) else verdict.remedy) == outcome


def test_a_job_that_would_pend_for_ever_asks_for_less_or_fails():
    assert not any(map(can_never_start, ["Priority", "Resources", "QOSMaxJobsPerUserLimit"]))
    for reason in ["PartitionTimeLimit", "AssocMaxWallDurationPerJobLimit"]:
        assert can_never_start(reason) and after_refusal(reason, ASKED).request == (30, 8000)
    for reason, remedy in {
        "QOSMaxMemoryPerJob": "none",
        "QOSMinGRES": "none",
        "launch failed requeued held": "retry",
    }.items():
        assert can_never_start(reason) and after_refusal(reason, ASKED).remedy == remedy


def test_only_a_fault_of_the_machine_is_retried(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AskfitError) as disk:
        write_file(tmp_path / "file/under", "")
    errors = [disk.value, OSError(errno.ESTALE, "stale"), RuntimeError("CUDA error: ECC")]
    errors.append(AskfitError("cannot use one: CUDA-capable device(s) is/are busy or unavailable"))
    assert set(map(remedy_for, errors)) == {"retry"}
    assert remedy_for(MemoryError()) == "memory"
    errors = [
        AskfitError("Training diverged"),
        KeyError("a bug"),
        RuntimeError("CUDA out of memory"),
    ]
    assert set(map(remedy_for, errors)) == {"none"}


def test_limits_are_those_of_the_nodes_that_could_run_the_job(monkeypatch):
    answers = {
        "a": "PartitionName=a MaxTime=1-02:30:00 MaxMemPerNode=UNLIMITED",
        "b": "PartitionName=b MaxTime=UNLIMITED MaxMemPerNode=50000",
        "--format=%m|%G": "500000|(null)\n90000+|gpu:h100:4(S:0-1)\n",
    }
    monkeypatch.setattr(cluster, "slurm", lambda *command: answers[command[-1]])
    assert cluster.limits_of("a", gpu=False) == (1590, 500000)
    assert cluster.limits_of("a", gpu=True) == (1590, 90000)
    assert cluster.limits_of("b", gpu=True) == (math.inf, 50000)
    assert cluster.limits_of("a,b", gpu=True) == (1590, 50000)
