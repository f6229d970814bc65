from network_job import NetworkJob

from askfit.nets.settings import Training
from askfit.studies.common.data.parquet import read_dataset
from askfit.studies.srne.evolution.founders import draw_founders
from askfit.studies.srne.evolution.more_sgd import descend_instead

with NetworkJob(snakemake) as job:
    founders = draw_founders(job.inputs("pool"), job.recipe["parents"], job.seed, job.device)
    data = (read_dataset(*job.inputs(name)) for name in ("train", "cases", "chooser"))
    budget = Training(**job.recipe["training"]), job.recipe["generations"]
    job.finish(*descend_instead(founders, *data, *budget, job.seed, job.resume))
