from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Training
from askfit.studies.common.data.parquet import read_dataset, write_table
from askfit.studies.srne.corpus import fresh_supply
from askfit.studies.srne.evolution.trial import evolve
from askfit.studies.srne.pretraining import pretrain
from askfit.studies.srne.settings import SrneCorpus, Variant

FRESH_BATCHES = 200  # the supply of fresh equations, in generations' worth

with NetworkJob(snakemake) as job:
    method, recipe = Variant(**job.recipe["method"]), job.recipe
    names = "train", "cases", "validation", "withheld"
    training, cases, validation, withheld = (read_dataset(*job.inputs(name)) for name in names)
    founder, supply = EquationNet.load(job.input("founder"), job.device), None
    if method.founder_epochs:
        brief = Training(**recipe["training"] | {"epochs": method.founder_epochs})
        founder, _ = pretrain(
            training, validation, founder.shape, brief, job.run._replace(resume=None)
        )
    if method.fresh_equations:
        corpus = SrneCorpus(**recipe["corpus"])
        supply = fresh_supply(corpus, job.seed, FRESH_BATCHES * len(cases), withheld)
    founders, length = [founder] * method.parents, recipe["generations"]
    trial = evolve(
        founders,
        cases,
        validation,
        method,
        length,
        job.seed,
        job.resume,
        [0],
        method.selection,
        supply,
    )
    trial.kept.save(job.output("kept"), recipe)
    write_table(job.output("roster"), trial.roster, recipe)
    job.finish(trial.champion, trial.history)
