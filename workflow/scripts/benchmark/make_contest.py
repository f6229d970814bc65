from job import Job

from askfit.studies.benchmark.univariate import contest, noise_sd
from askfit.studies.common.data.corpus import read_dataset, write_dataset
from askfit.studies.common.data.exchange import export_points

with Job(snakemake) as job:
    noise, x_limit = float(job.wildcards.noise), job.recipe["x_limit"]
    cases = contest(read_dataset(job.input()), job.recipe["every"], noise, x_limit, job.seed)
    write_dataset(job.output("cases"), [cases], job.recipe)
    sizes = noise_sd(cases, noise, x_limit)
    export_points(job.output("points"), cases, range(len(cases)), job.seed, sizes)
