from job import Job

from askfit.data.experiment import fixed_design
from askfit.data.parquet import write_dataset
from askfit.quosr.datasets import measure
from askfit.seeds import derive_seed
from askfit.settings.quosr import QuosrCorpus

with Job(snakemake) as job:
    corpus = QuosrCorpus(**job.recipe["corpus"])
    design = fixed_design(job.wildcards.design)
    for split in dict(snakemake.output.items()):
        chunks = measure(job.inputs(split), design, corpus, derive_seed(job.seed, split))
        write_dataset(job.output(split), chunks, job.recipe)
