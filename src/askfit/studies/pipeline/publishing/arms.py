"""Joining the rows of some arms to a study that was published from another run."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from askfit.errors import AskfitError
from askfit.studies.pipeline.config import Config
from askfit.studies.srne.arms import LITERAL

# Arms stand in one table only if their runs had one task, one network and one kind of evolution.
SHARED_SECTIONS = ["corpus", "test", "model", "pretrain", "evolve"]
MAY_DIFFER = {"control_generations"}  # each row names its generation


def check_comparable(published: Config, own: Config) -> None:
    """Refuse arms whose scores would not mean what the published ones do."""
    ours = _shared_settings(own)
    for key, theirs in _shared_settings(published).items():
        if ours[key] != theirs:
            raise AskfitError(
                f"{key} is {theirs} in the published study, so these arms cannot join its tables. "
                "Use publish_srne. Nothing was written."
            )


def _shared_settings(config: Config) -> dict[str, object]:
    return {"seed": config.seed} | {
        f"srne.{section}.{key}": value
        for section in SHARED_SECTIONS
        for key, value in getattr(config.srne, section).model_dump(exclude=MAY_DIFFER).items()
    }


def concatenated(tables: Sequence[Path]) -> str:
    """Return the rows of these CSV tables as one table, with all their digits."""
    rows = [pd.read_csv(path, dtype=str, na_filter=False) for path in tables]
    return pd.concat(rows).to_csv(index=False)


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
