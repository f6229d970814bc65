from network_job import NetworkJob

from askfit.studies.common.data.parquet import read_dataset, write_table
from askfit.studies.srne.evolution.founders import draw_founders
from askfit.studies.srne.evolution.trial import evolve
from askfit.studies.srne.settings import Breeding, Selection

with NetworkJob(snakemake) as job:
    generations = job.recipe["generations"] = snakemake.params.generations
    settings, selection = Breeding(**job.recipe["breeding"]), Selection(**job.recipe["selection"])
    founders = draw_founders(job.inputs("pool"), settings.parents, job.seed, job.device)
    data = read_dataset(job.input("cases")), read_dataset(job.input("validation"))
    trial = evolve(
        founders,
        *data,
        settings,
        generations,
        job.seed,
        job.resume,
        job.recipe["milestones"],
        selection,
    )
    trial.kept.save(job.output("kept"), job.recipe)
    write_table(job.output("roster"), trial.roster, job.recipe)
    job.finish(trial.champion, trial.history, keep_resume=selection.numeric)
