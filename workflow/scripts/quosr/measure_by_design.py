"""Read datasets of functions, and write them with the points that a fixed design measures."""

from job import Job

from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.common.data.designs import fixed_design
from askfit.studies.quosr.corpus import measure
from askfit.studies.quosr.settings import QuosrCorpus

with Job(snakemake) as job:
    corpus = QuosrCorpus(**job.recipe["corpus"])
    design = fixed_design(job.wildcards.design)
    for split in dict(snakemake.output.items()):
        chunks = measure(job.inputs(split), design, corpus, derive_seed(job.seed, split))
        write_dataset(job.output(split), chunks, job.recipe)
