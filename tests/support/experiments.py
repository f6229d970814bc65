"""Simulated experiments whose true constants are known, for the tests and for the benchmark.

Each generator takes a random stream and a table's number, which selects one of its variants.
"""

from typing import NamedTuple

import numpy as np


class Table(NamedTuple):
    variant: str
    x: np.ndarray
    y: np.ndarray
    settings: dict  # for SymbolicRegressor
    columns: dict  # for its method fit
    truth: dict


def binomial(rng, index):
    """A dose-response with 6 to 10 doses, or with 3 replicates that may be overdispersed."""
    variant = ["one row for each dose", "overdispersed", "single trials"][index % 3]
    truth = {"EC50": rng.uniform(3, 12), "hill": rng.uniform(1, 3)}
    x = np.geomspace(1, 40, rng.integers(6, 11))
    x = np.repeat(x, {"overdispersed": 3, "single trials": 15}.get(variant, 1))
    p = 1 / (1 + (truth["EC50"] / x) ** truth["hill"])
    trials = np.ones(len(x), int) if variant == "single trials" else rng.integers(20, 60, len(x))
    if variant == "overdispersed":  # This beta-binomial has 2 to 6 times the binomial variance.
        size = 1 / rng.uniform(0.03, 0.12) - 1
        p = rng.beta(p * size, (1 - p) * size)
    y = rng.binomial(trials, p)
    return Table(variant, x, y, {"law": "log-logistic"}, {"trials": trials}, truth)


def subjects(rng, index):
    """Eight subjects, each with its own constants and with errors that drift."""
    variant = ["a line", "a decay", "two groups of four"][index % 3]
    times = np.linspace(0, 10, rng.integers(5, 11))
    x, subject = np.tile(times, 8), np.repeat(np.arange(8), len(times))
    first, second = rng.standard_normal((2, 8))[:, subject]
    drift = rng.standard_normal((8, len(times))).cumsum(axis=1).ravel() / np.sqrt(len(times))
    noise, columns = 0.3 * (drift + rng.standard_normal(len(x))), {"subject": subject}
    if variant == "a decay":  # The curve is the subjects' mean, so only their amplitudes differ.
        y, settings = 20 * (1 + 0.2 * first) * np.exp(-0.25 * x) + noise, {"law": "decay"}
        truth = {"A": 20, "k": 0.25}
    else:
        y, settings = 5 + 1.5 * first + (2 + 0.4 * second) * x + noise, {"law": "linear"}
        truth = {"slope": 2, "intercept": 5}
    if variant == "two groups of four":
        columns["groups"], y = np.where(subject < 4, "a", "b"), y + 0.5 * x * (subject >= 4)
        settings["derive"], truth = "change=slope[b]-slope[a]", {"change": 0.5, "slope[a]": 2}
    return Table(variant, x, y, settings, columns, truth)


def x_errors(rng, index):
    """A line or a decay of 12 to 40 rows, in which the errors of x matter as much as those of y."""
    true_x = rng.uniform(0, 10, rng.integers(12, 41))
    x_sigma = rng.uniform(0.1, 0.5, len(true_x))
    if is_line := index % 2:
        law, truth, curve = "linear", {"slope": 2, "intercept": 1}, 2 * true_x + 1
    else:
        law, truth, curve = "decay", {"A": 20, "k": 0.2}, 20 * np.exp(-0.2 * true_x)
    has_sigma = index // 2 % 2
    sigma = rng.uniform(0.2, 0.8, len(true_x) if has_sigma else 1)
    x, y = rng.normal(true_x, x_sigma), rng.normal(curve, sigma)
    variant = f"{'a line' if is_line else 'a decay'}, {'with' if has_sigma else 'without'} sigma"
    columns = {"x_sigma": x_sigma} | ({"sigma": sigma} if has_sigma else {})
    return Table(variant, x, y, {"law": law}, columns, truth)


def lognormal(rng, index):
    """Three laws on 10 to 40 rows, whose logarithm scatters by 0.1 to 0.8."""
    x = np.geomspace(0.1, 30, rng.integers(10, 41))
    law, truth, curve = [
        ("power", {"a": 3, "n": 0.75}, 3 * x**0.75),
        ("decay", {"A": 50, "k": 0.2}, 50 * np.exp(-0.2 * x)),
        ("michaelis-menten", {"Vmax": 10, "Km": 2}, 10 * x / (2 + x)),
    ][index % 3]
    y = rng.lognormal(np.log(curve), rng.uniform(0.1, 0.8))
    return Table(law, x, y, {"law": law, "errors": "lognormal"}, {}, truth)


KINDS = {"binomial": binomial, "subjects": subjects, "x_errors": x_errors, "lognormal": lognormal}


def peak_curve(x, shape, values):
    """The values are each peak's height, centre and full width, and then a line's two constants."""
    height, centre, width = np.reshape(values[:-2], (-1, 3)).T[:, :, None]
    squares = 4 * ((x - centre) / width) ** 2
    peaks = height * 2.0**-squares if shape == "gaussian" else height / (1 + squares)
    return peaks.sum(axis=0) + values[-2] + values[-1] * (x - x[0])


def spectrum(rng, index):
    """Two to five peaks, each 0.5 to 1.5 widths from the next, with noise of 0.5 to 3%."""
    count, shape = 2 + index % 4, ["gaussian", "lorentzian"][index // 4 % 2]
    widths, heights = rng.uniform(8, 24, count), rng.uniform(20, 100, count)
    gaps = rng.uniform(0.5, 1.5, count - 1) * (widths[1:] + widths[:-1]) / 2
    centres = np.append(0, gaps.cumsum()) + 500 - gaps.sum() / 2
    x = np.linspace(400, 600, rng.integers(200, 401))
    line = [rng.uniform(0, 30), rng.uniform(-0.05, 0.05)]
    truth = np.append(np.column_stack([heights, centres, widths]), line)
    noise = rng.uniform(0.005, 0.03) * heights.max()
    return x, rng.normal(peak_curve(x, shape, truth), noise), shape, truth
