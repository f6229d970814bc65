import errno
import math

import pytest

from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.pipeline import cluster
from askfit.pipeline.cluster import (
    Request,
    Resubmit,
    after_a_sick_node,
    after_ending,
    after_refusal,
    can_never_start,
    state_when_forgotten,
)
from askfit.pipeline.receipts import Attempt, remedy_for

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
        ("REQUEUE_HOLD", None, False, Request(), "retry"),
        ("SPECIAL_EXIT", None, False, Request(), "retry"),
        ("LOST", None, True, Request(), ASKED),
        ("LOST", failed("retry"), True, Request(), ASKED),
        ("LOST", None, False, Request(), "retry"),
    ],
)
def test_what_follows_each_ending(state, attempt, saved, most, outcome):
    verdict = after_ending(state, attempt, saved, ASKED, most)
    assert (verdict.request if isinstance(verdict, Resubmit) else verdict.remedy) == outcome


def test_a_job_that_would_pend_for_ever_asks_for_less_or_fails():
    assert not any(map(can_never_start, ["Priority", "Resources", "QOSMaxJobsPerUserLimit"]))
    too_long = ["PartitionTimeLimit", "AssocMaxWallDurationPerJobLimit", "QOSMaxGRESMinutesPerJob"]
    too_long += ["QOSMaxCpuMinutesPerJobLimit", "AssocMaxCpuMinutesPerJobLimit"]
    for reason in [*too_long, "AssocMaxBillingMinutesPerJob"]:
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
    assert set(map(remedy_for, [disk.value, OSError(errno.ESTALE, "stale")])) == {"retry"}
    assert remedy_for(MemoryError()) == "memory"
    errors = [
        AskfitError("Training diverged"),
        KeyError("a bug"),
        RuntimeError("CUDA out of memory"),
        RuntimeError("CUDA error: device-side assert triggered"),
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


@pytest.mark.parametrize(
    "words",
    [
        "initialization error",
        "no CUDA-capable device is detected",
        "uncorrectable NVLink error detected during the execution",
        "system not yet initialized",
        "system has unsupported display driver / cuda driver combination",
        "uncorrectable ECC error encountered",
        "CUDA-capable device(s) is/are busy or unavailable",
    ],
)
def test_a_fault_of_the_gpu_or_its_driver_calls_for_another_node(words):
    assert remedy_for(RuntimeError(f"CUDA error: {words}")) == "node"


def test_a_job_tries_other_nodes_until_three_agree():
    assert after_a_sick_node("It broke.", "b", {"a"}, ASKED).request == ASKED
    assert after_a_sick_node("It broke.", "a", {"a"}, ASKED).remedy == "retry"
    verdict = after_a_sick_node("It broke.", "c", {"a", "b"}, ASKED)
    assert verdict.remedy == "none" and "It broke. It failed on a, b, c" in verdict.why


@pytest.mark.parametrize(
    ("attempt", "seconds", "state"),
    [
        (None, 3601, "TIMEOUT"),
        (failed("retry"), 3601, "TIMEOUT"),
        (failed("retry"), 600, "LOST"),
        (failed("none"), 3601, "FAILED"),
        (failed("node"), 5, "FAILED"),
    ],
)
def test_how_a_forgotten_job_ended_is_inferred(attempt, seconds, state):
    assert state_when_forgotten(attempt, seconds, ASKED) == state


@pytest.mark.parametrize(
    ("limit", "is_shared"),
    [
        ("AssocGrpSubmitJobsLimit", True),
        ("QOSGrpSubmitJobsLimit", True),
        ("MaxSubmitJobsPerAccount", True),
        ("QOSMaxSubmitJobPerUserLimit", False),
    ],
)
def test_a_full_queue_passes_unless_the_users_own_limit_is_zero(monkeypatch, limit, is_shared):
    policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    monkeypatch.setattr(cluster, "user_has_jobs", lambda: False)
    assert cluster.will_pass(f"{limit} {policy}") and not cluster.will_pass(policy)
    assert cluster.takes_no_jobs(f"{limit} {policy}") != is_shared
