"""From Snakemake's jobs to askfit's."""

from functools import cache

from snakemake.jobs import Job

from askfit.pipeline.receipts import JobSpec


@cache
def spec_of(job: Job) -> JobSpec | None:
    """None for a job that has no recipe."""
    if job.is_group() or "recipe" not in dict(job.rule.params.items()) or not job.log:
        return None
    files = (map(str, paths) for paths in (job.input, job.output))
    return JobSpec.of(job.name, job.wildcards, dict(job.params.items()), *files, str(job.log[0]))
