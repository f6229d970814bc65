"""The tables of docs/studies/srne.md. Each function yields a header, and then the rows."""

import math
from typing import Any

from askfit.pipeline.publishing import Published
from askfit.studies.common.claims import at_the_end, where
from askfit.studies.srne.arms import FULL_SIZE, PARETO
from tables.cells import Cells, Rows

Pick = dict[str, Any]  # the values that find an arm's row


def cells(published: Published, **values: object) -> Cells:
    return Cells(published.table("srne_summary", "srne_extras_summary"), **values)


def mechanism(published: Published) -> Rows:
    rows, fronts = cells(published, arm=PARETO.arm), published.table("srne_fronts")
    own = where(fronts, arm=PARETO.arm)
    sizes = ((own["role"] == "front") & (own["mse"] < math.inf)).groupby(own["seed"]).sum()
    yield ["Of `srne_pareto`", "Value"]
    yield ["Fraction of generations with Pareto selection", rows.interval("pareto_share")]
    yield ["Fraction of children that survive", rows.interval("children_surviving")]
    enough = f"{(sizes >= 3).sum()} of {len(sizes)}"
    yield ["Trials that end with 3 or more valid networks on their front", enough]
    history = published.table("srne_history")
    for generation in (0, _generations(published, PARETO.arm)[0]):
        mse = Cells(history.assign(versus=None), arm=PARETO.arm, generation=generation)
        label = f"Lowest MSE on `evolution` at generation {generation:,}, median"
        yield [label, "{value:.4g} [{low:.3g}, {high:.3g}]".format_map(mse.row("mse"))]


def full_size(published: Published) -> Rows:
    rows = Cells(published.table(f"{FULL_SIZE}_summary"))
    initial, generations = f"{FULL_SIZE}_founder", rows.rows["generation"].max()
    columns = [
        ("evolution", "ce"),
        ("held_out", "ce"),
        ("held_out", "exact"),
        ("benchmark", "exact"),
    ]
    yield ["", *(f"`{metric}` on `{test_set}`" for test_set, metric in columns)]
    for label, pick in {
        "The pretrained network": {"arm": initial},
        f"What {generations:g} generations add": {"arm": FULL_SIZE, "versus": initial},
    }.items():
        yield [label, *(rows.interval(m, 3, test_set=test_set, **pick) for test_set, m in columns)]


def pareto(published: Published) -> Rows:
    controls, last = _generations(published, PARETO.arm)
    gain = {"arm": PARETO.arm, "versus": PARETO.initial}
    picks: dict[str, Pick] = {
        "The initial network": {"arm": PARETO.initial},
        f"What {controls:,} generations add": gain | {"generation": controls},
        "The same by CE alone": gain | {"arm": PARETO.ce_control},
        "Gradient descent, for their compute": gain | {"arm": PARETO.gradient_control},
        f"What {last:,} generations add": gain | {"generation": last},
    }
    rows = cells(published, protocol="greedy")
    columns = [("evolution", "ce"), ("held_out", "ce"), ("held_out", "exact"), ("novel", "exact")]
    held_out = published.config("srne").srne.test.held_out
    yield ["", "Trials", *(f"`{metric}` on `{test_set}`" for test_set, metric in columns)]
    for label, pick in picks.items():
        trials = rows.row("ce", test_set="held_out", **pick)["n"] // held_out
        scores = (rows.interval(metric, test_set=name, **pick) for name, metric in columns)
        yield [label, str(trials), *scores]


def _generations(published: Published, arm: str) -> list[int]:
    """Return the generations at which an arm's controls and its longest trials stop."""
    return sorted(map(int, cells(published, arm=arm).rows["generation"].dropna().unique()))


def beside_pysr(published: Published) -> Rows:
    summary = published.table("srne_summary", "srne_repair_summary")
    rows = Cells(at_the_end(summary), test_set="benchmark")
    times = published.table("srne_times", "srne_repair_times").drop_duplicates(["arm", "protocol"])
    yield ["Arm", "Protocol", "Exact", "Tree edit distance", "Seconds a case", "Break-even"]
    for arm, protocol in [
        ("pysr", "search"),
        (PARETO.arm, "greedy"),
        *(("repaired", protocol) for protocol in ("greedy", "sampled", "sampled_no_data")),
    ]:
        pick = {"arm": arm, "protocol": protocol}
        ((_, time),) = where(times, **pick).iterrows()
        yield [
            f"`{arm}`",
            f"`{protocol}`",
            rows.interval("exact", **pick),
            rows.interval("ted", 1, **pick),
            f"{time['testing_seconds'] / time['cases']:.2g}",
            "" if math.isnan(time["break_even"]) else f"{time['break_even']:.0f}",
        ]
