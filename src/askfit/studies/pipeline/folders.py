"""Where results go: a folder for each preset, and one beside it for each named run."""

from pathlib import Path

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
