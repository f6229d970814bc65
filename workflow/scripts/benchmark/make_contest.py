"""Write the noisy cases on which askfit is compared with the baselines, and their points."""

from job import Job

from askfit.studies.benchmark.univariate import noise_sd, noisy_subsample
from askfit.studies.common.data.corpus import read_dataset, write_dataset
from askfit.studies.common.data.exchange import export_points

with Job(snakemake) as job:
    noise, x_limit = float(job.wildcards.noise), job.recipe["x_limit"]
    rows = read_dataset(job.input())
    cases = noisy_subsample(rows, job.recipe["every"], noise, x_limit, job.seed)
    write_dataset(job.output("cases"), [cases], job.recipe)
    sigmas = noise_sd(cases, noise, x_limit)
    export_points(job.output("points"), cases, range(len(cases)), job.seed, sigmas)
