"""Read pretrained networks and equations, and write one trial's evolved networks and history."""

from network_job import NetworkJob

from askfit.nets.settings import Training
from askfit.nets.training import Run
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.corpus import generate_fresh_cases
from askfit.studies.srne.evolution.trial import draw_initial_networks, evolve
from askfit.studies.srne.pretraining import pretrain
from askfit.studies.srne.settings import Breeding, Selection, SrneCorpus

FRESH_BATCHES = 200  # There are this many times as many fresh cases as one generation draws.

with NetworkJob(snakemake) as job:
    # The number of generations is not in the job's recipe, which is the key of its resume file.
    # That lets a longer trial continue from a shorter one.
    recipe = job.recipe | {"generations": job.generations}
    settings, selection = Breeding(**recipe["breeding"]), Selection(**recipe["selection"])
    cases, validation = read_dataset(job.input("cases")), read_dataset(job.input("validation"))
    networks = draw_initial_networks(job.inputs("pool"), settings.parents, job.seed, job.device)
    if recipe["short_pretraining"]:
        # This variant starts from an undertrained network of the same shape instead.
        training, shape = read_dataset(*job.inputs("train")), networks[0].shape
        brief = Training(**recipe["short_pretraining"])
        network, _ = pretrain(training, validation, shape, brief, Run(job.seed, job.device))
        networks = [network] * settings.parents
    fresh_cases = None
    if selection.fresh_equations:
        corpus, withheld = SrneCorpus(**recipe["corpus"]), read_dataset(job.input("withheld"))
        fresh_cases = generate_fresh_cases(corpus, job.seed, FRESH_BATCHES * len(cases), withheld)
    trial = evolve(
        networks,
        cases,
        validation,
        settings,
        recipe["generations"],
        job.seed,
        resume=job.resume,
        milestones=recipe["milestones"],
        selection=selection,
        fresh_cases=fresh_cases,
    )
    job.recipe = recipe  # The outputs do record the number of generations.
    trial.kept.save(job.output("kept"), recipe)
    write_table(job.output("roster"), trial.roster, recipe)
    job.finish(trial.best, trial.history, keep_resume=bool(snakemake.resources.keep_state))
