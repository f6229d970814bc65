from pathlib import Path

from job import Job

from askfit.pipeline.config import Config
from askfit.pipeline.rehearsal import write_report
from askfit.studies.common.data.corpus import read_table

with Job(snakemake) as job:
    config, folder = Config(**job.recipe["config"]), Path(snakemake.params.folder)
    print("\n" + write_report(read_table(*job.inputs()), config, folder) + "\n", flush=True)
    for path in job.inputs():  # so that the next rehearsal, perhaps on other nodes, measures afresh
        path.unlink()
