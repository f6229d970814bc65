"""CPU time and peak memory of the `askfit` command, on its first run and on later ones.

`ASKFIT_BESIDE` may name another release's command, which then takes turns with this one.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

COMMANDS = [Path(sys.executable).with_name("askfit"), *filter(None, [os.getenv("ASKFIT_BESIDE")])]


def run(command: list[str | Path], cache: str) -> tuple[float, float]:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(name: str, caches: list[str], *args: str | Path) -> None:
    """One run of each command for each of `caches`. A new folder makes it a first run."""
    runs = np.array([[run([command, *args], cache) for command in COMMANDS] for cache in caches])
    seconds, megabytes = np.median(runs[:, 0], axis=0)
    print(f"{name}: {seconds:.2f} CPU-s, {megabytes:.0f} MB", end="")
    if len(COMMANDS) > 1:
        low, middle, high = np.percentile(runs[:, 0, 0] / runs[:, 1, 0], [0, 50, 100])
        print(f"; {middle:.2f} ({low:.2f} to {high:.2f}) of the other's time", end="")
    print(flush=True)


def noisy_table(path: Path, rows: int) -> Path:
    """With noise no fit is perfect, so the search spends its whole budget."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, rows)
    y = 3 * np.exp(-0.3 * x) * np.sin(2 * x + 1) + 1 + rng.normal(0, 0.05, rows)
    np.savetxt(path, np.column_stack([x, y]), delimiter=",", header="x,y", comments="")
    return path


with tempfile.TemporaryDirectory() as folder:
    short, long = (noisy_table(Path(folder, f"{rows}.csv"), rows) for rows in (30, 100_000))
    fresh = [f"{folder}/cache{number}" for number in range(3)]
    measure("first fit, 30 rows", fresh, "fit", short)
    warm = fresh[:1] * 7
    measure("--help", warm, "--help")
    measure("fit, 30 rows", warm, "fit", short)
    measure("fit --plot, 30 rows", warm, "fit", short, "--plot", Path(folder, "fit.png"))
    measure("suggest, 30 rows", warm, "suggest", short, "--range", "0", "15")
    measure("fit, 100,000 rows", warm[:3], "fit", long)
