"""Read datasets of functions, and write them with the points that a researcher's design chooses."""

from job import Job

from askfit.pipeline.method_runs import OwnDesign
from askfit.pipeline.methods import load
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import write_dataset
from askfit.studies.quosr.corpus import measure
from askfit.studies.quosr.settings import QuosrCorpus

with Job(snakemake) as job:
    corpus, reference = QuosrCorpus(**job.recipe["corpus"]), job.recipe["design"]["reference"]
    function = load(reference)
    for split in dict(snakemake.output.items()):
        design = OwnDesign(function, reference, job.recipe["design"]["step"])
        chunks = measure(job.inputs(split), design, corpus, derive_seed(job.seed, split))
        write_dataset(job.output(split), design.without_failed_cases(chunks), job.recipe)
