"""Where results go: a folder for each preset, and one beside it for each named run.

Copy the workflow to a folder of the user's own.

Run from where it is installed, every reinstall would look like an edit and rerun every job.
"""

import shutil
from pathlib import Path

from askfit.errors import AskfitError

RESULTS = Path("results")
DOWNLOADS = RESULTS / "downloads"  # All presets and runs share what has been downloaded.
RUN_MARK = "@"


def results_folder(preset: str, run: str | None = None) -> Path:
    """Relative to the workflow's folder."""
    return RESULTS / (f"{preset}{RUN_MARK}{run}" if run else preset)


def rehearsal_folder(results: Path) -> Path:
    """Where the rehearsal of the run in `results` writes."""
    return results.parent / "rehearsal" / results.name


def other_runs(results: Path) -> list[Path]:
    """The folders that share this one's preset, with the preset's own first."""
    preset = results.name.partition(RUN_MARK)[0]
    folders = sorted(results.parent.glob("*"))
    return [f for f in folders if f.name.partition(RUN_MARK)[0] == preset and f != results]


PARTS = ("Snakefile", "config.yaml", "envs", "rules", "slurm", "workflow")


def write_workflow(folder: Path) -> None:
    """Writes nothing if anything is in the way."""
    package = Path(__file__).resolve().parents[1]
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
