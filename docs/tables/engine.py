from askfit.pipeline.publishing import Published
from askfit.studies.common.claims import where
from tables.cells import Cells, Rows

FULL = "effort_1"
PEERS = {"operon": "Operon", "pysr": "PySR"}


def cells(published: Published, **values: object) -> Cells:
    return Cells(published.tables("engine")["engine_summary"], **values)


def public_rows(published: Published) -> Rows:
    rows = cells(published, test_set="rows")
    yield ["Rows", "Cases", "Solved", "Mean R²", "Seconds"]
    for label, pick in {
        "All": {"arm": "engine", "subset": "all"},
        "Form in the library": {"arm": "engine", "subset": "seen"},
        "Form not in it": {"arm": "engine", "subset": "unseen"},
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
        gaps = (
            c.interval("r2", versus=versus, **own) if c.has(arm=versus) else "" for c in columns
        )
        yield [f"Minus {label}", *gaps]
    for label, pick in {
        "askfit": own,
        "no network": own | {"arm": "no_network"},
        "Operon": {"arm": "operon"},
        "PySR": {"arm": "pysr"},
    }.items():
        yield [
            f"Seconds, {label}",
            *(c.value("seconds", 1, **pick) if c.has(**pick) else "" for c in columns),
        ]


def outside(published: Published) -> Rows:
    def tally(test_set: str, metric: str, name_misses: bool = False, **pick: object) -> str:
        rows = cells(published, test_set=test_set, **pick)
        missed = ", ".join(where(rows.rows, metric=metric, value=0)["subset"])
        return rows.count(metric, subset="all") + f"; not {missed}" * (name_misses and bool(missed))

    yield ["Test", "Passed"]
    yield ["Benchmark formulas, exact", tally("formulas", "exact", True, arm="engine")]
    for peer, name in PEERS.items():
        yield [f"The same for {name}, by any of its front", tally("formulas", "exact", arm=peer)]
    for label, metric, protocol in [
        ("the certified RSS, from the near start", "rss_matches", "near_start"),
        ("the certified standard errors", "stderr_matches", "near_start"),
        ("the certified RSS, with no start", "rss_matches", "no_start"),
    ]:
        yield [f"NIST, given the model: {label}", tally("nist", metric, True, protocol=protocol)]
    for label, pick in {
        "the chosen formula": {"protocol": "chosen", "name_misses": True},
        "some row of the printed table": {"protocol": "listed"},
        **{f"some formula of {name}'s front": {"arm": peer} for peer, name in PEERS.items()},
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


def several(published: Published) -> Rows:
    settings = published.config("engine").engine.several
    usual = {"arm": "engine", "points": settings.rows, "protocol": FULL}
    suites = {"feynman": "Feynman", "fastsrb": "FastSRB", "generated": "Generated"}
    columns = [cells(published, test_set="several", subset=suite) for suite in suites]
    clean, noisy = usual | {"noise": 0}, usual | {"noise": settings.noise}
    yield ["Laws recovered", *suites.values(), "Seconds"]
    for label, metric, pick in [
        ("Clean", "recovered", clean),
        ("Clean, and compact too", "compact", clean),
        (f"{settings.noise:.0%} noise", "recovered", noisy),
        (
            f"The same with {settings.few_rows} rows",
            "recovered",
            noisy | {"points": settings.few_rows},
        ),
        ("Clean, with idle columns", "recovered", clean | {"arm": "engine_spare"}),
        ("Noisy, with idle columns", "recovered", noisy | {"arm": "engine_spare"}),
        ("Operon, clean", "recovered", {"arm": "operon", "noise": 0}),
        ("Operon, noisy", "recovered", {"arm": "operon", "noise": settings.noise}),
    ]:
        seconds = cells(published, test_set="several", subset="all").value("seconds", 1, **pick)
        yield [label, *(column.count(metric, **pick) for column in columns), seconds]


def several_peers(published: Published) -> Rows:
    settings = published.config("engine").engine.several
    columns = [
        cells(published, test_set="several", noise=noise, points=settings.rows)
        for noise in (0, settings.noise)
    ]
    yield ["Share recovered", "Clean", f"{settings.noise:.0%} noise"]
    for label, peer, subset in [
        ("askfit minus Operon, on Feynman", "operon", "feynman"),
        ("askfit minus Operon, on FastSRB", "operon", "fastsrb"),
        ("askfit minus PySR, on a third of both", "pysr", "pysr"),
    ]:
        pick = {"arm": "engine", "protocol": FULL, "versus": peer, "subset": subset}
        yield [label, *(column.interval("recovered", **pick) for column in columns)]
    yield ["PySR", *(column.count("recovered", arm="pysr") for column in columns)]
    yield ["Seconds, PySR", *(column.value("seconds", 1, arm="pysr") for column in columns)]


def tables(published: Published) -> Rows:
    rows = cells(published, test_set="tables")
    yield ["Table", "Measure", "Value"]
    matches = rows.row("rss_matches", subset="nelson")["value"]
    yield ["Nelson", "Given the model, the certified RSS to 6 digits", "yes" if matches else "no"]
    ratio = rows.value("error_ratio", 2, subset="nelson")
    yield ["", "With none, the cross-validated error over that model's", ratio]
    for name in ("ideal_gas", "newton", "rydberg"):
        miss = rows.value("exponent_miss", subset=name)
        yield [f"`{name}`", "The largest miss of an exponent, at any row", miss]


def boxes(published: Published) -> Rows:
    yield [
        "Laws",
        "R² of a Latin hypercube",
        "The committee's minus that",
        "The same, within the box",
    ]
    for subset in ("2 variables", "3 variables", "all"):
        rows = cells(published, test_set="boxes", subset=subset)
        gains = (
            rows.interval(m, arm="committee", versus="latin_hypercube") for m in ("r2", "r2_inside")
        )
        yield [subset.capitalize(), rows.value("r2", arm="latin_hypercube"), *gains]


def intervals(published: Published) -> Rows:
    yield ["Errors", "Covered", "With 8 points", "With 50", "If linearised, with 8"]
    for arm in ("equal", "given", "relative", "poisson"):
        rows = cells(published, test_set="intervals", arm=arm)
        shares = [rows.interval("covered", points=points) for points in (None, 8, 50)]
        yield [f"`{arm}`", *shares, rows.value("covered_if_linear", points=8)]


def bands(published: Published) -> Rows:
    rows = cells(published, test_set="bands")
    yield [
        "Band",
        "Covered within the range",
        "Up to 40% beyond it",
        "Width over the true formula's",
    ]
    for arm, label in {
        "averaged": "askfit's, over the plausible formulas",
        "best_alone": "The best formula's alone",
        "true_formula": "The true formula's",
    }.items():
        shares = (rows.interval(m, arm=arm) for m in ("covered", "covered_beyond", "width_ratio"))
        yield [label, *shares]


def real_noise(published: Published) -> Rows:
    rows = cells(published, test_set="real_noise")
    yield ["Tables", "Measure", f"Share of {rows.row('true_form', arm='equal')['n']}"]
    for label, arm, metric, words in [
        ("Equal noise", "equal", "true_form", "The true form"),
        ("One row ten times too large", "typo", "true_form", "The true form"),
        ("10% wild rows, with `--robust`", "wild", "true_form", "The true form"),
        ("Equal noise", "equal", "wrongly_set_aside", "A row wrongly set aside"),
        ("A real narrow peak", "peak", "wrongly_set_aside", "A row wrongly set aside"),
        ("Equal noise", "equal", "right_errors", "The right kind of errors"),
        ("Relative noise", "relative", "right_errors", "The right kind of errors"),
        ("Counts", "poisson", "right_errors", "The right kind of errors"),
        ("Pure noise", "no_law", "formula_claimed", "A formula claimed"),
        ("Plain repeats", "repeats", "misfit_noted", "A misfit noted"),
    ]:
        yield [label, words, rows.rate(metric, arm=arm)]
