"""Make the named run of each swept value, and write the table and the figure of their scores."""

import sys
from pathlib import Path

from askfit.api.style import save
from askfit.errors import AskfitError
from askfit.pipeline.config import Config
from askfit.pipeline.sweep import plan_sweep, run_sweep
from askfit.pipeline.sweep_scores import plot_sweep, tabulate_sweep
from askfit.studies.common.data.corpus import write_table

config = Config.model_validate_json(snakemake.params.settings)
results, runs = Path(snakemake.params.results), plan_sweep(config)
try:
    run_sweep(runs, snakemake.params.arguments, snakemake.rule, Path(snakemake.params.origin))
    table = tabulate_sweep(runs)
    write_table(results / "tables/sweep.csv", table, {})
    paths = [results / f"figures/sweep.{suffix}" for suffix in ("png", "pdf")]
    save(plot_sweep(table, config.preset), paths, config.figures.dpi)
except AskfitError as error:
    sys.exit(str(error))
print(f"Wrote {paths[0]} and {results}/tables/sweep.csv")
