"""Read the first trial's networks and the datasets, and write the table behind Figure 7."""

from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Network, Training
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.evaluation import early_stages, tabulate_stages

with NetworkJob(snakemake) as job:
    training, validation = read_dataset(*job.inputs("train")), read_dataset(job.input("validation"))
    shape, settings = Network(**job.recipe["model"]), Training(**job.recipe["training"])
    networks = early_stages(training, validation, shape, settings, job.run) | {
        # The first network that a trial keeps is its best individual at generation 0.
        "Pretrained": EquationNet.load(job.input("kept"), job.device).subset(0),
        "Evolved": EquationNet.load(job.input("evolved"), job.device),
    }
    test_sets = {name: read_dataset(job.input(name)) for name in ("benchmark", "held_out")}
    table = tabulate_stages(networks, test_sets, job.recipe["x_limit"])
    write_table(job.output(), table, job.recipe)
    job.resume.path.unlink(missing_ok=True)
