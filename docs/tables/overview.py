import pandas as pd

from askfit.pipeline.catalogue import PARTS, STUDIES
from askfit.pipeline.publishing import Published
from askfit.studies.common.claims import where
from tables import engine
from tables.cells import Rows

# Each paper's main claims in plain words, by their text in claims.csv.
MAIN_CLAIMS = {
    "Introduction: relative gain in mean R² over Uniform, with the guard": (
        "Asking raises R² over uniform sampling by this share (with askfit's guard)"
    ),
    "Introduction: relative gain in mean R² over Uniform, without the guard": (
        "The same without the guard"
    ),
    "Table 1: share solved of Query, with the guard": (
        "With the guard, it solves this share of the test functions"
    ),
    "Table 1: CE of SRNE": "Cross-entropy on unseen benchmarks is near 0",
    "Table 2: mean tree edit distance, SRNE minus PySR": (
        "Its benchmark formulas are closer to the truth than PySR's (tree edits, minus PySR's)"
    ),
    "Conclusion: mean tree edit distance on benchmark, SRNE minus Best founder": (
        "Evolution brings benchmark formulas closer to the truth (change in tree edits)"
    ),
    "Conclusion: mean tree edit distance on held_out, SRNE minus Best founder": (
        "Evolution does so on fresh equations (change in tree edits)"
    ),
    "Conclusion: mean R² on held_out, SRNE minus CE only": (
        "Numeric error as a second objective gives better fits to fresh equations (change in R²)"
    ),
}
VERDICTS = ["holds", "does not hold", "inconclusive"]


def main_claims(published: Published) -> Rows:
    claims = _claims(published).set_index("claim")
    yield ["Paper", "Claim", "Claimed", "Measured", "Verdict"]
    for text, words in MAIN_CLAIMS.items():
        row = claims.loc[text]
        measured = "{measured:.3f} [{low:.3f}, {high:.3f}]".format_map(row)
        yield [row["paper"], words, row["claimed"], measured, f"**{row['verdict']}**"]


def verdicts(published: Published) -> Rows:
    yield ["Paper", *map(str.capitalize, VERDICTS)]
    for paper, claims in _claims(published).groupby("paper"):
        yield [str(paper), *(str(len(where(claims, verdict=verdict))) for verdict in VERDICTS)]


def headlines(published: Published) -> Rows:
    yield ["Measure", "Value, with its 95% interval"]
    rows = engine.cells(published, subset="all", arm="engine", protocol=engine.FULL)
    solved = rows.interval("solved", test_set="rows")
    seconds = rows.value("seconds", 1, test_set="rows")
    yield ["Share of SymbolicGPT's 966 test functions solved", f"{solved}, in {seconds} s each"]
    for peer, name in {"pysr": "PySR", "operon": "Operon"}.items():
        lead = rows.interval("r2", test_set="contest", noise=0.01, versus=peer)
        yield [f"R² minus {name}'s, on a tenth of them with 1% noise", lead]
    laws = engine.cells(published, test_set="several", subset="feynman", noise=0.01, points=256)
    ours, theirs = (
        laws.count("recovered", arm="engine", protocol=engine.FULL),
        laws.count("recovered", arm="operon"),
    )
    yield [
        "Feynman's laws of several variables recovered, with 1% noise",
        f"{ours}; Operon {theirs}",
    ]
    known = engine.cells(published, test_set="formulas", subset="all")
    counts = "; ".join(
        f"{name} {known.count('exact', arm=peer)}" for peer, name in engine.PEERS.items()
    )
    yield [
        "Benchmark formulas of one variable, exact",
        f"{known.count('exact', arm='engine')}; {counts}",
    ]
    bands = engine.cells(published, test_set="bands", arm="averaged")
    yield [
        "Share of the true curve within the 95% band, with no formula given",
        bands.interval("covered"),
    ]


def runs(published: Published) -> Rows:
    yield ["Study", "Preset", "Commit", "Hardware", "Jobs", "Minutes", "Jobs at once"]
    for study in published.runs:
        record, title = published.record(study), STUDIES.get(study) or PARTS[study].title
        yield [
            f"[{title}](../results/published/runs/{study}_record.json)",
            f"[`{published.config(study).preset}`](../results/published/runs/{study}_config.yaml)",
            f"`{record['commit'][:7]}`",
            "; ".join(record["hardware"]),
            str(sum(rule["jobs"] for rule in record["rules"].values())),
            f"{record['wall_minutes']:.0f}",
            str(record["most_jobs_at_once"]),
        ]


def _claims(published: Published) -> pd.DataFrame:
    return pd.read_csv(published.folder / "claims.csv", dtype={"claimed": str})
