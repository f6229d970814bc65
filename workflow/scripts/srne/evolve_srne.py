from network_job import NetworkJob

from askfit.nets.settings import Training
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.corpus import fresh_supply
from askfit.studies.srne.evolution.trial import draw_founders, evolve
from askfit.studies.srne.pretraining import pretrain
from askfit.studies.srne.settings import Breeding, Selection, SrneCorpus

FRESH_BATCHES = 200  # The supply of fresh equations is this many times a generation's.

with NetworkJob(snakemake) as job:
    recipe = job.recipe | {"generations": snakemake.params.generations}
    settings, selection = Breeding(**recipe["breeding"]), Selection(**recipe["selection"])
    cases, validation = read_dataset(job.input("cases")), read_dataset(job.input("validation"))
    founders = draw_founders(job.inputs("pool"), settings.parents, job.seed, job.device)
    if recipe["short_pretraining"]:
        data = read_dataset(*job.inputs("train")), validation
        training = Training(**recipe["short_pretraining"])
        founder, _ = pretrain(*data, founders[0].shape, training, Run(job.seed, job.device))
        founders = [founder] * settings.parents
    supply = None
    if selection.fresh_equations:
        corpus, withheld = SrneCorpus(**recipe["corpus"]), read_dataset(job.input("withheld"))
        supply = fresh_supply(corpus, job.seed, FRESH_BATCHES * len(cases), withheld)
    trial = evolve(
        founders,
        cases,
        validation,
        settings,
        recipe["generations"],
        job.seed,
        resume=job.resume,
        milestones=recipe["milestones"],
        selection=selection,
        supply=supply,
    )
    job.recipe = recipe
    trial.kept.save(job.output("kept"), recipe)
    write_table(job.output("roster"), trial.roster, recipe)
    job.finish(trial.champion, trial.history, keep_resume=bool(snakemake.resources.keep_state))
