from askfit.studies.common.figures.rows import where
from askfit.studies.pipeline.publishing.folder import Published
from tables.cells import Cells, Rows

FULL = "effort_1"


def cells(published: Published, **values: object) -> Cells:
    return Cells(published.tables("engine")["engine_summary"], **values)


def public_rows(published: Published) -> Rows:
    rows = cells(published, test_set="rows")
    yield ["Rows", "Cases", "Solved", "Mean R²", "Seconds"]
    for label, pick in {
        "All": {"arm": "engine", "subset": "all"},
        "Form in the library": {"arm": "engine", "subset": "seen"},
        "Form not in it": {"arm": "engine", "subset": "unseen"},
        "All, with no network": {"arm": "no_network", "subset": "all"},
        "What the network adds": {"arm": "engine", "subset": "all", "versus": "no_network"},
    }.items():
        scores = [rows.interval(metric, **pick) for metric in ("solved", "r2")]
        yield [label, str(rows.row("r2", **pick)["n"]), *scores, rows.value("seconds", 2, **pick)]


def contest(published: Published) -> Rows:
    levels = published.config("engine").engine.test.noise
    columns = [cells(published, test_set="contest", subset="all", noise=noise) for noise in levels]
    own = {"arm": "engine", "protocol": FULL}
    yield ["", *(f"{noise:.0%} noise" for noise in levels)]
    yield ["askfit's R²", *(column.interval("r2", **own) for column in columns)]
    for versus, label in {
        "pysr": "PySR's",
        "pysr_accurate": "that of PySR's lowest error",
        "operon": "Operon's",
        "operon_accurate": "that of Operon's lowest error",
        "no_network": "that with no network",
    }.items():
        yield [f"Minus {label}", *(c.interval("r2", versus=versus, **own) for c in columns)]
    for label, pick in {
        "askfit": own,
        "no network": own | {"arm": "no_network"},
        "Operon": {"arm": "operon"},
        "PySR": {"arm": "pysr"},
    }.items():
        yield [f"Seconds, {label}", *(column.value("seconds", 1, **pick) for column in columns)]


def outside(published: Published) -> Rows:
    def tally(test_set: str, metric: str, name_misses: bool = False, **pick: object) -> str:
        rows = cells(published, test_set=test_set, **pick)
        missed = ", ".join(where(rows.rows, metric=metric, value=0)["subset"])
        return rows.count(metric, subset="all") + f"; not {missed}" * (name_misses and bool(missed))

    yield ["Test", "Passed"]
    yield ["Benchmark formulas, exact", tally("formulas", "exact", True)]
    for label, metric, protocol in [
        ("the certified RSS, from the near start", "rss_matches", "near_start"),
        ("the certified standard errors", "stderr_matches", "near_start"),
        ("the certified RSS, with no start", "rss_matches", "no_start"),
    ]:
        yield [f"NIST, given the model: {label}", tally("nist", metric, True, protocol=protocol)]
    for label, pick in {
        "the chosen formula": {"protocol": "chosen", "name_misses": True},
        "some row of the printed table": {"protocol": "listed"},
        "a polynomial": {"arm": "polynomial"},
    }.items():
        yield [f"NIST, with no model: {label}", tally("nist", "close_and_small", **pick)]


def measured(published: Published) -> Rows:
    rows = cells(published, test_set="measured").rows
    yield ["Table", "R² on its points", "The formula is"]
    for name, own in rows.groupby("subset"):
        values = own.set_index("metric")["value"]
        shapes = {"a line": values["is_line"], "saturating": values["saturates"]}
        shapes[f"the power {values.get('power', 0):.3g}"] = "power" in values
        shape = next((label for label, found in shapes.items() if found), "another curve")
        yield [f"`{name}`", f"{values['r2']:.3f}", shape]


def designs(published: Published) -> Rows:
    rows = cells(published, test_set="discover", subset="all")
    yield ["Design", "R² beyond the range", "Minus Uniform's", "Minus Chebyshev's", "R² within it"]
    labels = {"uniform": "Uniform", "chebyshev": "Chebyshev"}
    for place, (arm, label) in enumerate(
        (labels | {"query": "`quosr`", "committee": "`committee`"}).items()
    ):
        gaps = [
            rows.interval("r2", arm=arm, versus=versus) if place > earlier else ""
            for earlier, versus in enumerate(labels)
        ]
        yield [label, rows.value("r2", arm=arm), *gaps, rows.value("r2_inside", arm=arm)]
