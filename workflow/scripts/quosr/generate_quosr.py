"""Write one training shard or held-out split of random functions, from the settings alone."""

from job import Job

from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.quosr.corpus import held_out_rows, training_rows
from askfit.studies.quosr.settings import QuosrCorpus

with Job(snakemake) as job:
    corpus, split = QuosrCorpus(**job.recipe["corpus"]), job.wildcards.split
    if split == "train":
        chunks = training_rows(corpus, job.seed, int(job.wildcards.shard))
    else:
        chunks = [held_out_rows(corpus, job.seed, split, job.recipe["size"])]
    write_dataset(job.output(), chunks, job.recipe)
