"""The tables of docs/studies/srne.md. Each function yields a header, and then the rows."""

import math
from collections.abc import Mapping
from typing import Any

from askfit.pipeline.publishing import Published
from askfit.studies.common.claims import at_the_end, where
from askfit.studies.srne.arms import LITERAL, PARETO, Variant
from tables.cells import Cells, Rows

Pick = dict[str, Any]  # the values that find an arm's row


def cells(published: Published, **values: object) -> Cells:
    return Cells(published.tables("srne")["srne_summary"], **values)


def final(published: Published, **values: object) -> Cells:
    """Each arm at its last generation."""
    return Cells(at_the_end(published.tables("srne")["srne_summary"]), **values)


def mechanism(published: Published) -> Rows:
    rows, fronts = cells(published, arm=PARETO.arm), published.tables("srne")["srne_fronts"]
    own = where(fronts, arm=PARETO.arm)
    sizes = ((own["role"] == "front") & (own["mse"] < math.inf)).groupby(own["seed"]).sum()
    yield ["Of `srne_pareto`", "Value"]
    yield ["Fraction of generations with Pareto selection", rows.interval("pareto_share")]
    yield ["Fraction of children that survive", rows.interval("children_surviving")]
    enough = f"{(sizes >= 3).sum()} of {len(sizes)}"
    yield ["Trials that end with 3 or more valid networks on their front", enough]
    history = published.tables("srne")["srne_history"]
    for generation in (0, _generations(published, PARETO.arm)[0]):
        mse = Cells(history.assign(versus=None), arm=PARETO.arm, generation=generation)
        label = f"Lowest MSE on `evolution` at generation {generation:,}, median"
        yield [label, "{value:.4g} [{low:.3g}, {high:.3g}]".format_map(mse.row("mse"))]


def pareto(published: Published) -> Rows:
    return _gains_of(published, PARETO)


def _gains_of(published: Published, variant: Variant) -> Rows:
    controls, last = _generations(published, variant.arm)
    gain = {"arm": variant.arm, "versus": variant.initial}
    picks: dict[str, Pick] = {
        "The initial network": {"arm": variant.initial},
        f"What {controls:,} generations add": gain | {"generation": controls},
        "The same by CE alone": gain | {"arm": variant.ce_control},
        "Gradient descent, for their compute": gain | {"arm": variant.gradient_control},
        f"What {last:,} generations add": gain | {"generation": last},
    }
    return _gains(published, picks)


def _generations(published: Published, arm: str) -> list[int]:
    """Where its controls stop, and where its longest trials do."""
    return sorted(map(int, cells(published, arm=arm).rows["generation"].dropna().unique()))


def _gains(published: Published, picks: Mapping[str, Pick], *more: tuple[str, str]) -> Rows:
    rows = cells(published, protocol="greedy")
    columns = [("evolution", "ce"), ("held_out", "ce"), ("held_out", "exact"), ("novel", "exact")]
    columns += more
    held_out = published.config("srne").srne.test.held_out
    yield ["", "Trials", *(f"`{metric}` on `{test_set}`" for test_set, metric in columns)]
    for label, pick in picks.items():
        trials = rows.row("ce", test_set="held_out", **pick)["n"] // held_out
        scores = (rows.interval(metric, test_set=name, **pick) for name, metric in columns)
        yield [label, str(trials), *scores]


def beside_pysr(published: Published) -> Rows:
    tables, rows = published.tables("srne"), final(published, test_set="benchmark")
    yield ["Arm", "Protocol", "Exact", "Tree edit distance", "Seconds a case", "Break-even"]
    for arm, protocol in [
        ("pysr", "search"),
        (PARETO.arm, "greedy"),
        (LITERAL.arm, "greedy"),
        *(("repaired", protocol) for protocol in ("greedy", "sampled", "sampled_no_data")),
    ]:
        pick = {"arm": arm, "protocol": protocol}
        times = tables["srne_repair_times" if arm == "repaired" else "srne_times"]
        ((_, time),) = where(times, **pick).iterrows()
        yield [
            f"`{arm}`",
            f"`{protocol}`",
            rows.interval("exact", **pick),
            rows.interval("ted", 1, **pick),
            f"{time['testing_seconds'] / time['cases']:.2g}",
            "" if math.isnan(time["break_even"]) else f"{time['break_even']:.0f}",
        ]
