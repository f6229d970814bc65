"""The tables of docs/fitting/srbench.md. Each function yields a header, and then the rows."""

from collections.abc import Iterator

from askfit.pipeline.publishing import Published
from tables.cells import Cells, Rows

METHODS = {"engine": "askfit", "operon": "Operon", "pysr": "PySR"}


def _conditions(published: Published, suffix: str = "") -> Iterator[tuple[str, Cells]]:
    """Yield each suite's label and rows at each level of noise. `suffix` names a part of it."""
    summary = published.table("srbench_summary")
    for noise in published.config("srbench").srbench.noise:
        label = f"Feynman, {noise:.0%} noise" if noise else "Feynman, clean"
        yield label, Cells(summary, subset=f"feynman{suffix}", noise=noise)
    yield "Generated, clean", Cells(summary, subset=f"composite{suffix}", noise=0)
    plain = Cells(summary, subset=f"composite{suffix}_no_inverse", noise=0)
    yield "Those with no inverse function", plain


def laws(published: Published) -> Rows:
    yield ["Laws", "By SymPy", "By their values", "Recovered numerically", "Seconds"]
    for label, rows in _conditions(published):
        counts = [rows.count(metric, arm="engine") for metric in ("symbolic", "symbolic_by_values")]
        is_clean = rows.has(noise=0)
        counts.append(rows.count("recovered", arm="engine") if is_clean else "")
        yield [label, *counts, rows.value("seconds", 1, arm="engine")]


def _beside(published: Published, baseline: str, suffix: str) -> Rows:
    name = METHODS[baseline]
    yield ["Laws", "askfit", name, "Difference", "Seconds, askfit", f"Seconds, {name}"]
    for label, rows in _conditions(published, suffix):
        yield [
            label,
            *(rows.count("symbolic_by_values", arm=arm) for arm in ("engine", baseline)),
            rows.interval("symbolic_by_values", 2, arm="engine", versus=baseline),
            *(rows.value("seconds", 1, arm=arm) for arm in ("engine", baseline)),
        ]


def operon(published: Published) -> Rows:
    return _beside(published, "operon", "")


def pysr(published: Published) -> Rows:
    return _beside(published, "pysr", "_pysr")


def tabular(published: Published) -> Rows:
    summary = Cells(published.table("srbench_summary"), test_set="tabular").rows
    yield ["Table", "askfit", "Minus a random forest", "Minus ridge regression", "Nodes"]
    for name in [*sorted(set(summary["subset"]) - {"all"}), "all"]:
        rows = Cells(summary, subset=name, arm="engine")
        gaps = (rows.interval("r2", versus=baseline) for baseline in ("forest", "ridge"))
        label = "All" if name == "all" else f"`{name}`"
        yield [label, rows.value("r2"), *gaps, rows.value("nodes", 0)]
