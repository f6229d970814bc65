from network_job import NetworkJob

from askfit.nets.settings import Training
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.srne.evolution.gradient_control import train_gradient_control
from askfit.studies.srne.evolution.trial import draw_founders

with NetworkJob(snakemake) as job:
    founders = draw_founders(job.inputs("pool"), job.recipe["parents"], job.seed, job.device)
    data = (read_dataset(*job.inputs(name)) for name in ("train", "cases", "chooser"))
    budget = Training(**job.recipe["training"]), job.recipe["generations"]
    job.finish(*train_gradient_control(founders, *data, *budget, job.seed, job.resume))
