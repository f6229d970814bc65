"""Copy the workflow to a folder of the user's own.

Run from where it is installed, every reinstall would look like an edit and rerun every job.
"""

import shutil
from pathlib import Path

from askfit.errors import AskfitError

PARTS = ("Snakefile", "config.yaml", "envs", "rules", "slurm", "workflow")


def write_workflow(folder: Path) -> None:
    """Writes nothing if anything is in the way."""
    package = Path(__file__).resolve().parents[2]
    # A wheel carries the workflow inside the package. An editable install has the checkout.
    source = package / "template" if (package / "template").is_dir() else package.parents[1]
    try:
        if taken := [
            part for part in PARTS if (folder / part).is_symlink() or (folder / part).exists()
        ]:
            raise AskfitError(f"{folder} already has {', '.join(taken)}. Nothing was written.")
        folder.mkdir(parents=True, exist_ok=True)
        for part in PARTS:
            if (source / part).is_dir():
                caches = shutil.ignore_patterns("__pycache__")
                shutil.copytree(source / part, folder / part, ignore=caches)
            else:
                shutil.copyfile(source / part, folder / part)
    except OSError as error:
        raise AskfitError(f"Cannot write the workflow to {folder}: {error}") from None
