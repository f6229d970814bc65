from network_job import NetworkJob

from askfit.data.parquet import read_dataset
from askfit.settings.srne import Breeding
from askfit.srne.evolution import draw_founders, evolve

with NetworkJob(snakemake) as job:
    job.recipe["generations"] = snakemake.params.generations
    settings = Breeding(**job.recipe["breeding"])
    champion, history = evolve(
        draw_founders(job.inputs("pool"), settings.parents, job.seed, job.device),
        read_dataset(job.input("cases")),
        read_dataset(job.input("validation")),
        settings,
        job.recipe["generations"],
        job.seed,
        job.resume,
    )
    job.finish(champion, history, keep_resume=True)
