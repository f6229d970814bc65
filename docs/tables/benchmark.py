"""The tables of docs/fitting/benchmark.md. Each function yields a header, and then the rows."""

from askfit.pipeline.publishing import Published
from askfit.studies.common.claims import where
from tables.cells import Cells, Rows

FULL = "effort_1"
BASELINES = {"operon": "Operon", "pysr": "PySR"}


def cells(published: Published, **values: object) -> Cells:
    return Cells(published.table("engine_summary"), **values)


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


def baselines(published: Published) -> Rows:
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


def public_problems(published: Published) -> Rows:
    def tally(test_set: str, metric: str, name_misses: bool = False, **pick: object) -> str:
        rows = cells(published, test_set=test_set, **pick)
        missed = ", ".join(where(rows.rows, metric=metric, value=0)["subset"])
        return rows.count(metric, subset="all") + f"; not {missed}" * (name_misses and bool(missed))

    yield ["Test", "Passed"]
    yield ["Benchmark formulas, exact", tally("formulas", "exact", True, arm="engine")]
    for baseline, name in BASELINES.items():
        yield [
            f"The same for {name}, by any of its front",
            tally("formulas", "exact", arm=baseline),
        ]
    for label, metric, protocol in [
        ("the certified RSS, from the near start", "rss_matches", "near_start"),
        ("the certified standard errors", "stderr_matches", "near_start"),
        ("the certified RSS, with no start", "rss_matches", "no_start"),
    ]:
        yield [f"NIST, given the model: {label}", tally("nist", metric, True, protocol=protocol)]
    for label, pick in {
        "the chosen formula": {"protocol": "chosen", "name_misses": True},
        "some row of the printed table": {"protocol": "listed"},
        **{
            f"some formula of {name}'s front": {"arm": baseline}
            for baseline, name in BASELINES.items()
        },
        "a polynomial": {"arm": "polynomial"},
    }.items():
        yield [f"NIST, with no model: {label}", tally("nist", "close_and_small", **pick)]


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


def multivariate(published: Published) -> Rows:
    settings = published.config("engine").engine.several
    usual = {"arm": "engine", "points": settings.rows, "protocol": FULL}
    suites = {"feynman": "Feynman", "fastsrb": "FastSRB", "generated": "Generated"}
    columns = [cells(published, test_set="several", subset=suite) for suite in suites]
    clean, noisy = usual | {"noise": 0}, usual | {"noise": settings.noise}
    yield ["Laws recovered", *suites.values(), "Seconds"]
    for label, metric, pick in [
        ("Clean", "recovered", clean),
        (f"{settings.noise:.0%} noise", "recovered", noisy),
        (
            f"The same with {settings.few_rows} rows",
            "recovered",
            noisy | {"points": settings.few_rows},
        ),
        ("Clean, with irrelevant columns", "recovered", clean | {"arm": "engine_spare"}),
        ("Noisy, with irrelevant columns", "recovered", noisy | {"arm": "engine_spare"}),
        ("Operon, clean", "recovered", {"arm": "operon", "noise": 0}),
        ("Operon, noisy", "recovered", {"arm": "operon", "noise": settings.noise}),
    ]:
        seconds = cells(published, test_set="several", subset="all").value("seconds", 1, **pick)
        yield [label, *(column.count(metric, **pick) for column in columns), seconds]


def intervals(published: Published) -> Rows:
    rows = cells(published, test_set="defaults")
    yield [
        "Noise",
        "95% intervals that cover",
        "The same for plain least squares",
        'Identical groups that "differ"',
        "Median width over the plain one",
    ]
    for arm, label in {
        "equal": "Equal",
        "relative": "Relative",
        "poisson": "Poisson",
        "combined": "Combined",
        "ar08_100": "AR(1) of 0.8, 100 rows",
        "ar08_20": "AR(1) of 0.8, 20 rows",
        "half_sigmas": "Sigmas half their true size, 8 rows",
    }.items():
        yield [
            label,
            rows.interval("covered", arm=arm),
            rows.value("covered_if_plain", arm=arm),
            rows.rate("groups_differ", arm=arm),
            rows.value("width_ratio", 2, arm=arm),
        ]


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
        fractions = (
            rows.interval(m, arm=arm) for m in ("covered", "covered_beyond", "width_ratio")
        )
        yield [label, *fractions]


def outliers(published: Published) -> Rows:
    rows = cells(published, test_set="real_noise")
    yield ["Tables", "Measure", f"Fraction of {rows.row('true_form', arm='equal')['n']}"]
    for label, arm, metric, words in [
        ("Equal noise", "equal", "true_form", "The true form"),
        ("One row ten times too large", "typo", "true_form", "The true form"),
        ("10% outliers, with `--robust`", "wild", "true_form", "The true form"),
        ("Equal noise", "equal", "wrongly_set_aside", "A row wrongly excluded"),
        ("A real narrow peak", "peak", "wrongly_set_aside", "A row wrongly excluded"),
        ("Equal noise", "equal", "right_errors", "The right error model"),
        ("Relative noise", "relative", "right_errors", "The right error model"),
        ("Counts", "poisson", "right_errors", "The right error model"),
        ("Pure noise", "no_law", "formula_claimed", "A formula claimed"),
        ("Replicates", "repeats", "misfit_noted", "A lack of fit wrongly reported"),
    ]:
        yield [label, words, rows.rate(metric, arm=arm)]
