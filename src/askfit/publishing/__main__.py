"""Remake a published folder's figures and claims from its tables: `python -m ... FOLDER`."""

import sys
from pathlib import Path

from askfit.errors import AskfitError
from askfit.publishing.folder import Published


def main(folder: Path) -> None:
    published = Published(folder)
    if not published.studies:
        raise AskfitError(f"{folder} holds no published study.")
    for study in published.studies:
        published.redraw(study)
        print(f"Redrew {folder}/figures/{study}_*.png", flush=True)
    published.write_claims()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except AskfitError as error:
        sys.exit(str(error))
