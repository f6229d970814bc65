"""Timing two things in one run."""

import time
from collections.abc import Callable

import numpy as np
import torch

from askfit.studies.common.statistics import estimate


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def alternate(first: Callable[[], object], second: Callable[[], object], rounds: int) -> np.ndarray:
    """Seconds as (rounds, 2), after a warm-up. Taking turns shares out any drift in the machine."""
    first(), second()
    return np.array([[seconds(first), seconds(second)] for _ in range(rounds)])


def median_with_interval(values: np.ndarray) -> str:
    return "{:.3g} [{:.3g}, {:.3g}]".format(*estimate(values[None, :, None], "median"))


def report_speed_up(name: str, times: np.ndarray) -> None:
    ours, theirs = 1000 * np.median(times, axis=0)
    ratio = median_with_interval(times[:, 1] / times[:, 0])
    print(f"{name}: {ours:.3g} ms against {theirs:.4g} ms, speed-up {ratio}")
