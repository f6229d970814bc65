"""Which failures are retried, and what a job then asks SLURM for."""

import errno
import math

import pytest

from askfit.errors import AskfitError
from askfit.files import write_file
from askfit.pipeline import cluster
from askfit.pipeline.cluster import (
    Request,
    Resubmit,
    after_failure,
    after_node_fault,
    after_refusal,
    can_never_start,
    infer_final_state,
)
from askfit.pipeline.receipts import Attempt, retry_policy_for

REQUEST = Request(60, 8000)


def failed(retry_policy):
    return Attempt({}, "node", 1, 0, "It failed.", retry_policy)


@pytest.mark.parametrize(
    ("state", "attempt", "saved", "limit", "outcome"),
    [
        ("PREEMPTED", None, False, Request(), REQUEST),
        ("TIMEOUT", None, True, Request(), REQUEST),
        ("TIMEOUT", None, False, Request(), Request(120, 8000)),
        ("TIMEOUT", None, False, Request(90), Request(90, 8000)),
        ("TIMEOUT", None, False, REQUEST, "none"),
        ("OUT_OF_MEMORY", None, True, Request(mem_mb=12000), Request(60, 12000)),
        ("FAILED", failed("memory"), False, Request(), Request(60, 16000)),
        ("OUT_OF_MEMORY", None, True, REQUEST, "none"),
        ("FAILED", failed("none"), True, Request(), "none"),
        ("FAILED", failed("retry"), False, Request(), "retry"),
        ("CANCELLED", failed("memory"), False, Request(), "retry"),
        ("NODE_FAIL", None, False, Request(), "retry"),
        ("REQUEUE_HOLD", None, False, Request(), "retry"),
        ("SPECIAL_EXIT", None, False, Request(), "retry"),
        ("LOST", None, True, Request(), REQUEST),
        ("LOST", failed("retry"), True, Request(), REQUEST),
        ("LOST", None, False, Request(), "retry"),
    ],
)
def test_what_follows_each_final_state(state, attempt, saved, limit, outcome):
    decision = after_failure(state, attempt, saved, REQUEST, limit)
    assert (
        decision.request if isinstance(decision, Resubmit) else decision.retry_policy
    ) == outcome


def test_a_job_that_would_pend_for_ever_asks_for_less_or_fails():
    assert not any(map(can_never_start, ["Priority", "Resources", "QOSMaxJobsPerUserLimit"]))
    too_long = ["PartitionTimeLimit", "AssocMaxWallDurationPerJobLimit", "QOSMaxGRESMinutesPerJob"]
    too_long += ["QOSMaxCpuMinutesPerJobLimit", "AssocMaxCpuMinutesPerJobLimit"]
    for reason in [*too_long, "AssocMaxBillingMinutesPerJob"]:
        assert can_never_start(reason) and after_refusal(reason, REQUEST).request == (30, 8000)
    for reason, retry_policy in {
        "QOSMaxMemoryPerJob": "none",
        "QOSMinGRES": "none",
        "launch failed requeued held": "retry",
    }.items():
        assert (
            can_never_start(reason) and after_refusal(reason, REQUEST).retry_policy == retry_policy
        )


def test_only_a_fault_of_the_machine_is_retried(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AskfitError) as disk:
        write_file(tmp_path / "file/under", "")
    assert set(map(retry_policy_for, [disk.value, OSError(errno.ESTALE, "stale")])) == {"retry"}
    assert retry_policy_for(MemoryError()) == "memory"
    errors = [
        AskfitError("Training diverged"),
        KeyError("a bug"),
        RuntimeError("CUDA out of memory"),
        RuntimeError("CUDA error: device-side assert triggered"),
    ]
    assert set(map(retry_policy_for, errors)) == {"none"}


def test_limits_are_those_of_the_nodes_that_could_run_the_job(monkeypatch):
    answers = {
        "a": "PartitionName=a MaxTime=1-02:30:00 MaxMemPerNode=UNLIMITED",
        "b": "PartitionName=b MaxTime=UNLIMITED MaxMemPerNode=50000",
        "--format=%m|%G": "500000|(null)\n90000+|gpu:h100:4(S:0-1)\n",
    }
    monkeypatch.setattr(cluster, "run_slurm", lambda *command: answers[command[-1]])
    assert cluster.partition_limits("a", gpu=False) == (1590, 500000)
    assert cluster.partition_limits("a", gpu=True) == (1590, 90000)
    assert cluster.partition_limits("b", gpu=True) == (math.inf, 50000)
    assert cluster.partition_limits("a,b", gpu=True) == (1590, 50000)


@pytest.mark.parametrize(
    "message",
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
def test_a_fault_of_the_gpu_or_its_driver_calls_for_another_node(message):
    assert retry_policy_for(RuntimeError(f"CUDA error: {message}")) == "node"


def test_a_job_tries_other_nodes_until_it_has_failed_on_three():
    assert after_node_fault("It broke.", "b", {"a"}, REQUEST).request == REQUEST
    assert after_node_fault("It broke.", "a", {"a"}, REQUEST).retry_policy == "retry"
    decision = after_node_fault("It broke.", "c", {"a", "b"}, REQUEST)
    assert decision.retry_policy == "none" and "It broke. It failed on a, b, c" in decision.reason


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
def test_the_final_state_of_an_unlisted_job_is_inferred(attempt, seconds, state):
    assert infer_final_state(attempt, seconds, REQUEST) == state


@pytest.mark.parametrize(
    ("limit", "is_shared"),
    [
        ("AssocGrpSubmitJobsLimit", True),
        ("QOSGrpSubmitJobsLimit", True),
        ("MaxSubmitJobsPerAccount", True),
        ("QOSMaxSubmitJobPerUserLimit", False),
    ],
)
def test_a_full_queue_is_transient_unless_the_users_own_limit_is_zero(
    monkeypatch, limit, is_shared
):
    policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    monkeypatch.setattr(cluster, "user_has_jobs", lambda: False)
    assert cluster.is_transient(f"{limit} {policy}") and not cluster.is_transient(policy)
    assert cluster.submit_limit_is_zero(f"{limit} {policy}") != is_shared
