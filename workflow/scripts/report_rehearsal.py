from pathlib import Path

from job import Job

from askfit.data.parquet import read_table
from askfit.rehearsal.projection import write_report
from askfit.settings.config import Config

with Job(snakemake) as job:
    config, folder = Config(**job.recipe["config"]), Path(snakemake.params.folder)
    print("\n" + write_report(read_table(*job.inputs()), config, folder) + "\n", flush=True)
    for path in job.inputs():  # so that the next rehearsal, perhaps on other nodes, measures afresh
        path.unlink()
