"""These are the tables of docs/studies/findings.md. Each yields a header, and then its rows."""

from askfit.pipeline.publishing import Published
from askfit.pipeline.verdicts import format_measurement
from askfit.studies.common.claims import VERDICTS, where
from tables.cells import Rows


def counts(published: Published) -> Rows:
    yield ["Paper", "Claims", *(verdict.capitalize() for verdict in VERDICTS)]
    for paper, rows in published.claims().groupby("paper"):
        numbers = [len(rows), *(len(where(rows, verdict=verdict)) for verdict in VERDICTS)]
        yield [str(paper), *map(str, numbers)]


def quosr_claims(published: Published) -> Rows:
    return _claims_of(published, "QUOSR")


def srne_claims(published: Published) -> Rows:
    return _claims_of(published, "SRNE")


def _claims_of(published: Published, paper: str) -> Rows:
    yield ["Claim", "Deciding measure", "Claimed", "Measured", "Verdict"]
    for row in where(published.claims(), paper=paper).to_dict("records"):
        measured = format_measurement(row["measured"], row["low"], row["high"])
        claim = f"{row['source']}: {row['claim']}"
        yield [claim, row["measure"], row["claimed"], measured, f"**{row['verdict']}**"]


def runs(published: Published) -> Rows:
    yield ["Study", "Preset", "Commit", "Minutes of jobs"]
    for study in published.studies:
        record, preset = published.record(study), published.config(study).preset
        minutes = f"{record['job_minutes']:.0f}"
        yield [f"`{study}`", f"`{preset}`", record["commit"][:7], minutes]
