# The target `rehearse`: run each kind of GPU job briefly, and project the cost of the whole run.
#
# When it is asked for, common.smk moves all results to results/rehearsal/, and the real rules then
# run there with the real config. askfit.pipeline.rehearsal explains the rest.

from concurrent.futures import ThreadPoolExecutor
from functools import cache

from snakemake.dag import DAG

from hooks.introspection import spec_of

if REHEARSING:
    # A trial that mixes all the pretrained networks would wait for each of them. One costs the same
    # to evolve. The summaries have listed their inputs by now, so every seed is still counted.
    SRNE_ARMS = srne_arms.ArmTable(srne.model_copy(update={"seeds": 1}))


async def resolve_real_jobs():
    """Return the DAG of the targets `figures` and `extras`, and the jobs of `figures` alone."""
    dag = DAG(workflow, workflow.rules)

    async def add(files):
        for file in files:
            await dag.update(await dag.file2jobs(file), file=file)

    await add(set(rules.figures.input) - set(COMPARISON_OF_A_NAMED_RUN))
    default_jobs = set(dag.jobs)
    await add(set(rules.extras.input))
    return dag, default_jobs


@cache
def real_plan():
    """Return every job of the real run, as a `PlannedJob`."""
    from askfit.pipeline.rehearsal import PlannedJob, kind_of  # It loads pandas.

    if not REHEARSING:
        stop("The rehearsal runs only when the command line names the target rehearse.")
    with ThreadPoolExecutor(1) as thread:  # Snakemake's own event loop is busy calling this.
        dag, default_jobs = thread.submit(workflow.async_run, resolve_real_jobs()).result()
    plan = []
    for job in dag.jobs:
        planned = PlannedJob(job.name, list(map(str, job.output)), job not in default_jobs)
        if "gpu" in job.rule.resources:
            spec, sources = spec_of(job), [source.name for source in dag.dependencies[job]]
            planned = planned._replace(
                wildcards=" ".join(job.wildcards),
                log=str(spec.log),
                kind=kind_of(spec, sources, job.wildcards.get("test_set")),
                prerequisites=len(set(dag.bfs(dag.dependencies, job))),
            )
        plan.append(planned)
    order = [rule.name for rule in workflow.rules]
    return sorted(plan, key=lambda job: (order.index(job.rule), job.outputs))


def rehearsed_outputs(wildcards):
    """Return the outputs of the jobs that stand for all the GPU jobs."""
    from askfit.pipeline.rehearsal import representatives

    return [file for job in representatives(real_plan()) for file in job.outputs]


rule rehearse:
    """Measure a few steps of each kind of GPU job, and project the whole run's time and disk."""
    input:
        rehearsed_outputs,
    log:
        LOGS + "/rehearse.log",
    localrule: True
    params:
        recipe=recipe(),
        plan=lambda wildcards: [job._asdict() for job in real_plan()],
        folder=str(RESULTS),
    script:
        "../../workflow/scripts/pipeline/report_rehearsal.py"
