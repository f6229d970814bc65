"""The layout of a workflow's folder: where results go, and what `askfit init` copies into it.

Each preset writes to `results/<preset>`, and each named run to `results/<preset>@<run>`. All paths
are relative to the workflow's folder, in which Snakemake runs.

The preset `published` is the exception. It writes to `results/reproduced`, so that a rerun lies
beside the published results and does not overwrite them.
"""

import shutil
from pathlib import Path

from askfit.errors import AskfitError

RESULTS = Path("results")
DOWNLOADS = RESULTS / "downloads"  # All presets and runs share what has been downloaded.
PUBLISHED = RESULTS / "published"
PUBLISHED_PRESET = "published"
RUN_SEPARATOR = "@"
# These files and folders make up the workflow.
PARTS = ("Snakefile", "config.yaml", "envs", "rules", "slurm", "workflow")


def results_folder(preset: str, run: str | None = None) -> Path:
    """Return the folder for the results of a preset, or of one of its named runs."""
    name = "reproduced" if preset == PUBLISHED_PRESET else preset
    return RESULTS / (f"{name}{RUN_SEPARATOR}{run}" if run else name)


def rehearsal_folder(results: Path) -> Path:
    """Return the folder for the rehearsal of the run whose results go to `results`."""
    return results.parent / "rehearsal" / results.name


def other_runs(results: Path) -> list[Path]:
    """Return the folders of the same preset's other runs, with the unnamed run first."""
    preset = results.name.partition(RUN_SEPARATOR)[0]
    folders = sorted(results.parent.glob("*"))
    return [f for f in folders if f.name.partition(RUN_SEPARATOR)[0] == preset and f != results]


def write_workflow(folder: Path) -> None:
    """Copy the workflow to `folder`. If any part is already there, raise and write nothing.

    Users run a copy, so that reinstalling the package leaves their config and their rules alone.
    """
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the workflow inside the package. An editable install has the checkout.
    source = package / "template" if (package / "template").is_dir() else package.parents[1]
    try:
        paths = [folder / part for part in PARTS]
        if existing := [path.name for path in paths if path.is_symlink() or path.exists()]:
            raise AskfitError(f"{folder} already has {', '.join(existing)}. Nothing was written.")
        folder.mkdir(parents=True, exist_ok=True)
        for part in PARTS:
            if (source / part).is_dir():
                caches = shutil.ignore_patterns("__pycache__")
                shutil.copytree(source / part, folder / part, ignore=caches)
            else:
                shutil.copyfile(source / part, folder / part)
    except OSError as error:
        raise AskfitError(f"Cannot write the workflow to {folder}: {error}") from None
