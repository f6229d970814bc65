"""Joining the rows of some arms to a study that was published from another run."""

from pathlib import Path

import pandas as pd

from askfit.errors import AskfitError
from askfit.studies.srne.arms import LITERAL
from askfit.studies.srne.settings import Srne

# Arms stand in one table only if their runs had one task, one network and one kind of evolution.
SHARED_SECTIONS = ["corpus", "test", "model", "pretrain", "evolve"]
MAY_DIFFER = {"control_generations"}  # each row names its generation


def check_comparable(published: Srne, own: Srne) -> None:
    """Refuse arms whose scores would not mean what the published ones do."""
    for section in SHARED_SECTIONS:
        theirs, ours = (
            getattr(s, section).model_dump(exclude=MAY_DIFFER) for s in (published, own)
        )
        if differing := [key for key in ours if ours[key] != theirs[key]]:
            raise AskfitError(
                f"srne.{section}.{differing[0]} is {theirs[differing[0]]} in the published study, "
                "so these arms cannot join its tables. Use publish_srne. Nothing was written."
            )


def joined(published: Path, own: Path) -> str:
    """A CSV table, with `own`'s arms in place of the published rows that name them.

    The other rows keep their digits. A table with no arms is replaced whole.
    """
    old, new = (pd.read_csv(path, dtype=str, na_filter=False) for path in (published, own))
    if "arm" not in new:
        return new.to_csv(index=False)
    if "arm" not in old:  # the first release's tests
        old["arm"] = LITERAL.arm
    # A difference from an arm is stale once that arm has run again.
    stale = old.filter(["arm", "versus"]).isin(set(new["arm"])).any(axis=1)
    return pd.concat([old[~stale], new]).to_csv(index=False)
