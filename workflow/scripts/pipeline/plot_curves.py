"""Draw the curves of a run's training and evolution jobs, as far as they have come."""

import sys
from pathlib import Path

from askfit.api.style import save
from askfit.errors import AskfitError
from askfit.pipeline.curve_figure import plot_curves, read_curves

results = Path(snakemake.params.results)
try:
    figure = plot_curves(read_curves(results), f"The curves of {results}")
    paths = [results / f"figures/curves.{suffix}" for suffix in ("png", "pdf")]
    save(figure, paths, snakemake.params.dpi)
except AskfitError as error:
    sys.exit(str(error))
print(f"Wrote {paths[0]}")
