"""Remake a published folder's figures and claims from its tables: `python -m ... FOLDER`."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from askfit.errors import AskfitError
from askfit.studies.pipeline.publishing.folder import Published

MOST_WORKERS = min(os.cpu_count() or 1, 8)


def main(folder: Path) -> None:
    """Redraw every published study's figures and claims."""
    published = Published(folder)
    if not published.studies:
        raise AskfitError(f"{folder} holds no published study.")
    with ProcessPoolExecutor(MOST_WORKERS) as pool:
        jobs = [pool.submit(published.write_claims)]
        for name, run in published.drawings().items():
            jobs.append(pool.submit(published.redraw, run, name))
        for job in jobs:
            job.result()
    print(f"Redrew {len(jobs) - 1} figures in {folder}/figures")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except AskfitError as error:
        sys.exit(str(error))
