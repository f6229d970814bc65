"""Wall time and peak memory of the `askfit` command, from its second run on."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ASKFIT = Path(sys.executable).with_name("askfit")
RUNS = 5


def measure(name: str, *args: str | Path, runs: int = RUNS) -> None:
    seconds, megabytes = [], 0.0
    for _ in range(runs + 1):
        started = time.perf_counter()
        process = subprocess.Popen([ASKFIT, *args], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{name} failed")
        seconds.append(time.perf_counter() - started)
        megabytes = usage.ru_maxrss / 1024
    low, middle, high = np.percentile(seconds[1:], [0, 50, 100])
    print(f"{name}: {middle:.2f} s ({low:.2f} to {high:.2f}), {megabytes:.0f} MB", flush=True)


def noisy_table(path: Path, rows: int) -> Path:
    """With noise no fit is perfect, so the search spends its whole budget."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, rows)
    y = 3 * np.exp(-0.3 * x) * np.sin(2 * x + 1) + 1 + rng.normal(0, 0.05, rows)
    np.savetxt(path, np.column_stack([x, y]), delimiter=",", header="x,y", comments="")
    return path


with tempfile.TemporaryDirectory() as folder:
    short, long = (noisy_table(Path(folder, f"{rows}.csv"), rows) for rows in (30, 100_000))
    measure("--help", "--help")
    measure("fit, 30 rows", "fit", short)
    measure("fit --plot, 30 rows", "fit", short, "--plot", Path(folder, "fit.png"))
    measure("suggest, 30 rows", "suggest", short, "--range", "0", "15")
    measure("fit, 100,000 rows", "fit", long, runs=3)
