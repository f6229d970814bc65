"""Read no files, and write one shard of a dataset of random or benchmark equations."""

from job import Job

from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.srne.corpus import generate
from askfit.studies.srne.settings import SrneCorpus

with Job(snakemake) as job:
    settings, split = SrneCorpus(**job.recipe["corpus"]), job.wildcards.split
    size, shard = job.recipe["size"], int(job.wildcards.shard)
    rows = generate(settings, job.seed, split, size, shard, evolution=job.recipe["evolution"])
    write_dataset(job.output(), [rows], job.recipe)
