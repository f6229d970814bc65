"""This module gathers the verdicts on both papers' claims, as a table and as a page to read.

The table is claims.csv. The page is what `snakemake --report` opens on.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from askfit.studies.common.claims import VERDICTS, Claim, claims_table
from askfit.studies.quosr.claims import quosr_claims
from askfit.studies.quosr.settings import Quosr
from askfit.studies.srne.claims import srne_claims
from askfit.studies.srne.settings import Srne

INTRODUCTION = """\
QUOSR learns where to measure. SRNE evolves data-to-equation networks, and was retracted for a label
leak, which this run leaves out. Brackets are 95% bootstrap intervals over seeds and equations.

A claim holds if its whole interval passes the paper's value within a tolerance, and does not hold
if none of it does. Otherwise it is inconclusive. Small networks cannot refute a claim about large
ones, so read each verdict at the scale that claims.csv gives for it."""


def read_by_name(paths: Iterable[Path]) -> dict[str, pd.DataFrame]:
    """Read CSV tables, and append each `<paper>_extras_<name>` to its `<paper>_<name>`."""
    groups: dict[str, list[pd.DataFrame]] = {}
    for path in paths:
        groups.setdefault(path.stem.replace("_extras_", "_"), []).append(pd.read_csv(path))
    return {name: pd.concat(tables, ignore_index=True) for name, tables in groups.items()}


def judge(
    tables: Mapping[str, pd.DataFrame], runs: Iterable[tuple[Quosr | Srne, str]]
) -> pd.DataFrame:
    """Return the table of claims. `runs` has the settings and the preset of each paper's run."""
    claims: list[Claim] = []
    for settings, preset in runs:
        if isinstance(settings, Quosr):
            claims += quosr_claims(tables, settings, preset)
        else:
            claims += srne_claims(tables, settings, preset)
    return claims_table(claims)


def format_measurement(value: float, low: float, high: float) -> str:
    """Return a value with its interval, if it has one, or a dash if nothing was measured."""
    if pd.isna(value):
        return "\N{EN DASH}"
    return f"{value:.3g}" if pd.isna(low) else f"{value:.3g} [{low:.3g}, {high:.3g}]"


def findings_page(claims: pd.DataFrame, preset: str) -> str:
    """Return reStructuredText that counts each paper's verdicts, and then lists its claims."""
    blocks = [_heading(f"Findings with the preset {preset}", "="), INTRODUCTION]
    papers = {str(paper): rows for paper, rows in claims.groupby("paper", sort=False)}
    for paper, rows in papers.items():
        counts = ", ".join(f"{(rows['verdict'] == name).sum()} {name}" for name in VERDICTS)
        blocks.append(f"- {paper} makes {len(rows)} claims. Their verdicts are: {counts}.")
    for paper, rows in papers.items():
        blocks.append(_heading(f"{paper}'s claims", "-"))
        for row in rows.to_dict("records"):
            measured = format_measurement(row["measured"], row["low"], row["high"])
            evidence = f"{row['measure']}: the paper has {row['claimed']}, and this run {measured}."
            sentences = f"{row['claim']} ({row['source']}) {evidence} {row['reason']}".strip()
            blocks.append(f"- **{row['verdict'].capitalize()}.** {_as_text(sentences)}")
    # Snakemake passes the page through Jinja, which must leave it as it is.
    return "{% raw %}\n" + "\n\n".join(blocks) + "\n{% endraw %}\n"


def _heading(title: str, underline: str) -> str:
    title = _as_text(title)
    return f"{title}\n{underline * len(title)}"


def _as_text(text: str) -> str:
    """Escape the characters that reStructuredText would take for markup."""
    return text.translate({ord(character): f"\\{character}" for character in "\\*`_|%"})
