# Changes to how Snakemake itself behaves. docs/architecture.md says what each is for.

import yaml

from hooks.install import install

from askfit.files import write_file
from askfit.studies.common.data.test_files import download_test_file
from askfit.pipeline.folders import DOWNLOADS

if workflow.modifier.modify_path(str(RESULTS)) != str(RESULTS):
    stop("As a module, askfit takes no prefix. To keep its results apart, give its config a `run`.")


def before_any_job(dag):
    logs = {log for job in dag.needrun_jobs() for log in job.log}
    try:
        if f"{LOGS}/publish_srne_pareto.log" in logs:
            from askfit.pipeline.publishing import Published

            Published(Path(PUBLISHED)).check_joinable("srne_pareto", settings)
        if workflow.dryrun or workflow.touch:  # A dry run may well be a plan for a cluster.
            return
        require_a_gpu_for_the_papers_sizes(dag)
        # No job can start until the file is at hand. Its rule then finds it in the cache.
        if f"{LOGS}/download_test_file.log" in logs:
            download_test_file(TEST_FILE_URL, TEST_FILE_SHA256, DOWNLOADS)
    except AskfitError as error:
        stop(str(error))


def require_a_gpu_for_the_papers_sizes(dag):
    on_this_machine = workflow.local_exec and settings.compute.device == "auto"
    training = any(job.resources.get("gpu") for job in dag.needrun_jobs())
    if settings.preset == "paper" and on_this_machine and training:
        from askfit.nets.device import why_no_gpu

        if cause := why_no_gpu():
            raise AskfitError(
                f"The paper preset needs a GPU or a cluster (--profile slurm), and {cause}\n"
                "Use --config preset=demo (minutes) or --config preset=laptop (hours). "
                "To go on anyway, set compute.device to cpu."
            )


def once_up_to_date(job):
    """Each target's summary is labelled with its config, for comparing runs."""
    for target in ["quosr", "srne", "quosr_extras", "srne_extras"]:
        if f"{TABLES}/{target}_summary.csv" in job.output:
            text = yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False)
            write_file(RESULTS / f"{target}_config.yaml", text)


overview = install(
    workflow, RESULTS, before_any_job, once_up_to_date, first_figure=f"{FIGURES}/quosr_queries.png"
)


onsuccess:
    overview.end()


onerror:
    overview.list_failures()
