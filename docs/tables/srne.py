import math
from collections.abc import Mapping
from typing import Any

from askfit.pipeline.publishing import Published
from askfit.studies.common.claims import at_the_end, where
from askfit.studies.srne.arms import LITERAL, NEURAL_BASELINES, PARETO, Variant
from tables.cells import Cells, Rows

TEST_SETS = ("held_out", "novel", "benchmark")
Pick = dict[str, Any]  # the values that find an arm's row


def cells(published: Published, **values: object) -> Cells:
    return Cells(published.tables("srne")["srne_summary"], **values)


def final(published: Published, **values: object) -> Cells:
    """Each arm at its last generation."""
    return Cells(at_the_end(published.tables("srne")["srne_summary"]), **values)


def leak(published: Published) -> Rows:
    yield ["Network", "Scored by", "CE", "Valid", "Exact"]
    for label, arm, protocol, how in [
        ("`leaky`, **invalid**", "leaky", "leaked", "reading its labels"),
        ("", "leaky", "leaked_noise", "reading its labels, with noise for data"),
        ("", "leaky", "greedy", "decoding"),
        ("`pretrained`", "pretrained", "greedy", "decoding"),
    ]:
        rows = cells(published, arm=arm, protocol=protocol, test_set="held_out")
        yield [label, how, f"{rows.row('ce')['value']:.2g}", *map(rows.value, ("valid", "exact"))]


def mechanism(published: Published) -> Rows:
    rows, fronts = cells(published, arm=PARETO.arm), published.tables("srne")["srne_fronts"]
    own = where(fronts, arm=PARETO.arm)
    sizes = ((own["role"] == "front") & (own["mse"] < math.inf)).groupby(own["seed"]).sum()
    yield ["Of `srne_pareto`", "Value"]
    yield ["Share of generations with Pareto selection", rows.interval("pareto_share")]
    yield ["Share of children that survive", rows.interval("children_surviving")]
    enough = f"{(sizes >= 3).sum()} of {len(sizes)}"
    yield ["Trials that end with 3 or more valid networks on their front", enough]
    history = published.tables("srne")["srne_history"]
    for generation in (0, _generations(published, PARETO.arm)[0]):
        mse = Cells(history.assign(versus=None), arm=PARETO.arm, generation=generation)
        label = f"Lowest MSE on `evolution` at generation {generation:,}, median"
        yield [label, "{value:.4g} [{low:.3g}, {high:.3g}]".format_map(mse.row("mse"))]
    champions = own.sort_values(["ce", "mse"]).groupby("seed")["mse"].first()
    yield ["The champion's own MSE at its trial's end, median", f"{champions.median():.3g}"]
    invalid = f"{(champions == math.inf).sum()} of {len(champions)}"
    yield ["Trials whose last champion has an invalid equation on `evolution`", invalid]


def pareto(published: Published) -> Rows:
    return _reading(published, PARETO)


def literal(published: Published) -> Rows:
    return _reading(published, LITERAL)


def numeric_objective(published: Published) -> Rows:
    rows = cells(published, arm=PARETO.arm, versus=PARETO.ce_control)
    metrics = ["ce", "valid", "exact", "ted", "r2"]
    yield ["Test set", *(f"`{metric}`" for metric in metrics)]
    for name in ("evolution", "held_out", "novel"):
        pick = {"test_set": name, "versus": PARETO.ce_control}
        yield [f"`{name}`", *(rows.interval(metric, **pick) for metric in metrics)]


def variants(published: Published) -> Rows:
    picks: dict[str, Pick] = {}
    arms = set(cells(published).rows["arm"])
    for arm in sorted((arm for arm in arms if f"{arm}_founder" in arms), reverse=True):
        picks[f"`{arm}_founder`"] = {"arm": f"{arm}_founder"}
        picks[f"What `{arm}` adds"] = {"arm": arm, "versus": f"{arm}_founder"}
    return _gains(published, picks, ("held_out", "r2"))


def _reading(published: Published, reading: Variant) -> Rows:
    controls, last = _generations(published, reading.arm)
    gain = {"arm": reading.arm, "versus": reading.founder}
    picks: dict[str, Pick] = {
        f"`{reading.founder}`": {"arm": reading.founder},
        f"What {controls:,} generations add": gain | {"generation": controls},
        "The same by CE alone": gain | {"arm": reading.ce_control},
        "Gradient descent, for their compute": gain | {"arm": reading.gradient_control},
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


def rivals(published: Published) -> Rows:
    rows = final(published, test_set="unseen")
    yield ["Arm", "Protocol", "Exact", "Tree edit distance", "Median 1 - R²"]
    for arm, protocol in [
        (PARETO.arm, "greedy"),
        (LITERAL.arm, "greedy"),
        *((arm, protocol) for arm in NEURAL_BASELINES for protocol in ("greedy", "fitted")),
    ]:
        pick = {"arm": arm, "protocol": protocol}
        scores = [rows.interval("exact", 2, **pick), rows.interval("ted", 1, **pick)]
        yield [f"`{arm}`", f"`{protocol}`", *scores, rows.interval("one_minus_r2", **pick)]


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


def repair(published: Published) -> Rows:
    rows = cells(published, protocol="greedy")
    yield ["", *(f"`{name}`" for name in TEST_SETS)]
    for label, metric in {"`repaired`, valid": "valid", "`repaired`, exact": "exact"}.items():
        yield [label, *(rows.interval(metric, arm="repaired", test_set=name) for name in TEST_SETS)]
    for arm in published.config("srne").srne.repaired.ablations:
        gaps = (rows.interval("exact", versus="repaired", arm=arm, test_set=s) for s in TEST_SETS)
        yield [f"`{arm}` minus that", *gaps]
