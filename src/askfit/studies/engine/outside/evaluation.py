"""One table for each kind of outside test."""

import json
from pathlib import Path

import pandas as pd

from askfit.engine.search.proposals.proposer import Proposer
from askfit.errors import AskfitError
from askfit.studies.engine.outside.formulas import known_formulas
from askfit.studies.engine.outside.measured import measured_shapes
from askfit.studies.engine.outside.nist import nist_problems
from askfit.studies.engine.several.tables import known_tables


def evaluate_outside(kind: str, path: Path, proposer: Proposer, seed: int) -> pd.DataFrame:
    """One row a problem and arm. `subset` names the problem."""
    tests = {"formulas": known_formulas, "nist": nist_problems, "measured": measured_shapes}
    tests |= {"several": known_tables}
    try:
        table = pd.DataFrame(tests[kind](path, proposer, seed))
    except (OSError, KeyError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise AskfitError(
            f"engine.test.{kind}: {path} is not as docs/engine.md says: {error!r}"
        ) from None
    if kind == "several":  # its laws have tests of their own, so it need hold no table
        return table.assign(test_set="tables")
    if table.empty:
        raise AskfitError(f"engine.test.{kind}: {path} holds no problems.")
    return table.assign(test_set=kind)
