"""Report what the rehearsal measured and what the real run will cost, and delete its networks."""

from pathlib import Path

from job import Job

from askfit.pipeline.rehearsal import PlannedJob, delete_gpu_outputs, write_report

with Job(snakemake):
    plan = [PlannedJob(**fields) for fields in snakemake.params.plan]
    print(f"\n{write_report(plan, Path(snakemake.params.folder))}\n", flush=True)
    delete_gpu_outputs(plan)
