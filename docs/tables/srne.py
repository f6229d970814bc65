import math

from askfit.studies.common.figures.rows import at_the_end, where
from askfit.studies.pipeline.publishing.folder import Published
from askfit.studies.srne.tables.summary import RIVALS
from tables.cells import Cells, Rows

TEST_SETS = ("held_out", "novel", "benchmark")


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


def evolution(published: Published) -> Rows:
    evolve, rows = published.config("srne").srne.evolve, cells(published, protocol="greedy")
    last, controls = evolve.generations, evolve.control_generations
    columns = [("evolution", "ce"), ("held_out", "ce"), ("held_out", "exact"), ("novel", "exact")]
    yield ["", *(f"`{metric}` on `{test_set}`" for test_set, metric in columns)]
    gain = {"versus": "best_founder"}
    for label, pick in {
        "`pretrained`": {"arm": "pretrained"},
        "`best_founder`": {"arm": "best_founder"},
        f"`srne` at {last:,}": {"arm": "srne", "generation": last},
        f"What {last:,} generations add": {"arm": "srne", "generation": last} | gain,
        f"What {controls:,} add": {"arm": "srne", "generation": controls} | gain,
        "What as many add with `ce_only`": {"arm": "ce_only"} | gain,
        "What `more_sgd` adds, for their compute": {"arm": "more_sgd"} | gain,
    }.items():
        yield [label, *(rows.interval(metric, test_set=name, **pick) for name, metric in columns)]


def rivals(published: Published) -> Rows:
    rows = final(published, test_set="unseen")
    yield ["Arm", "Protocol", "Exact", "Tree edit distance", "Median 1 - R²"]
    for arm, protocol in [
        ("srne", "greedy"),
        *((arm, protocol) for arm in RIVALS for protocol in ("greedy", "fitted")),
    ]:
        pick = {"arm": arm, "protocol": protocol}
        scores = [rows.interval("exact", 2, **pick), rows.interval("ted", 1, **pick)]
        yield [f"`{arm}`", f"`{protocol}`", *scores, rows.interval("one_minus_r2", **pick)]


def beside_pysr(published: Published) -> Rows:
    tables, rows = published.tables("srne"), final(published, test_set="benchmark")
    yield ["Arm", "Protocol", "Exact", "Tree edit distance", "Seconds a case", "Break-even"]
    for arm, protocol in [
        ("pysr", "search"),
        ("srne", "greedy"),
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
