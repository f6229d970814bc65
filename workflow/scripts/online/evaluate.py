"""Score an arm's points. A control first passes each law's points on to another law."""

from online_job import OnlineJob

from askfit.studies.common.data.corpus import read_table, write_table

with OnlineJob(snakemake) as job:
    chosen = read_table(*job.inputs("points"))
    if job.wildcards.arm.endswith("_misled"):
        chosen = job.experiments.shuffled(chosen)
    chosen = chosen[chosen["case"].isin(job.cases) & chosen["points"].isin(job.recipe["budgets"])]
    scores = job.experiments.score(chosen, job.recipe["effort"], job.recipe["tolerance"])
    write_table(job.output(), scores.assign(**job.labels).drop(columns="shard"), job.recipe)
