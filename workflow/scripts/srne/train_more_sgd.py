"""Read pretrained networks and a trial's data, and write the gradient control and its curve."""

from network_job import NetworkJob

from askfit.nets.settings import Training
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.srne.evolution.trial import draw_initial_networks, train_gradient_control

with NetworkJob(snakemake) as job:
    network, curve = train_gradient_control(
        draw_initial_networks(job.inputs("pool"), job.recipe["parents"], job.seed, job.device),
        training=read_dataset(*job.inputs("train")),
        cases=read_dataset(*job.inputs("cases")),
        validation=read_dataset(*job.inputs("chooser")),
        settings=Training(**job.recipe["training"]),
        generations=job.recipe["generations"],
        seed=job.seed,
        resume=job.resume,
    )
    job.finish(network, curve)
