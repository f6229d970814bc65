import pandas as pd

from askfit.pipeline.publishing import Published
from tables.cells import Rows

# Each paper's main claims in plain words, by their text in claims.csv.
MAIN_CLAIMS = {
    "Introduction: relative gain in mean R² over Uniform, with the guard": (
        "Querying raises R² over uniform sampling by this fraction"
    ),
    "Introduction: relative gain in mean R² over Uniform, without the guard": (
        "It does so without our repulsion penalty"
    ),
    "Table 1: share solved of Query, with the guard": (
        "It solves this fraction of the test functions"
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


def main_claims(published: Published) -> Rows:
    claims = _claims(published).set_index("claim")
    yield ["Paper", "Claim", "Claimed", "Measured", "Verdict"]
    for text, words in MAIN_CLAIMS.items():
        row = claims.loc[text]
        measured = "{measured:.3f} [{low:.3f}, {high:.3f}]".format_map(row)
        yield [row["paper"], words, row["claimed"], measured, f"**{row['verdict']}**"]


def _claims(published: Published) -> pd.DataFrame:
    return pd.read_csv(published.folder / "claims.csv", dtype={"claimed": str})
