from network_job import NetworkJob

from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.settings import Network, Training
from askfit.studies.common.data.corpus import read_dataset, write_table
from askfit.studies.srne.evaluation import early_stages, tabulate_stages

with NetworkJob(snakemake) as job:
    data = read_dataset(*job.inputs("train")), read_dataset(job.input("validation"))
    settings = Network(**job.recipe["model"]), Training(**job.recipe["training"])
    networks = early_stages(*data, *settings, job.run) | {
        "Pretrained": EquationNet.load(job.input("kept"), job.device).subset(0),
        "Evolved": EquationNet.load(job.input("evolved"), job.device),
    }
    test_sets = {name: read_dataset(job.input(name)) for name in ("held_out", "benchmark")}
    write_table(
        job.output(), tabulate_stages(networks, test_sets, job.recipe["x_limit"]), job.recipe
    )
    job.resume.path.unlink(missing_ok=True)
