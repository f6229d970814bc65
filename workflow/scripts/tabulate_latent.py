from network_job import NetworkJob

from askfit.data.parquet import read_dataset, write_table
from askfit.quosr.latent import tabulate_embeddings, tabulate_variance
from askfit.quosr.query_net import QueryNet

with NetworkJob(snakemake) as job:
    by_data = [QueryNet.load(path, job.device) for path in job.inputs("by_data")]
    by_form = QueryNet.load(job.input("by_form"), job.device)
    cases = read_dataset(job.input("cases"))
    embeddings = tabulate_embeddings(by_data[0], by_form, cases, job.seed)
    write_table(job.output("embeddings"), embeddings, job.recipe)
    write_table(job.output("variance"), tabulate_variance(by_data, cases, job.seed), job.recipe)
