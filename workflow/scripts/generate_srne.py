from job import Job

from askfit.data.parquet import write_dataset
from askfit.settings.srne import SrneCorpus
from askfit.srne.corpus import generate

with Job(snakemake) as job:
    corpus, split = SrneCorpus(**job.recipe["corpus"]), job.wildcards.split
    size, shard = job.recipe["size"], int(job.wildcards.shard)
    rows = generate(corpus, job.seed, split, size, shard, job.recipe["evolution"])
    write_dataset(job.output(), [rows], job.recipe)
