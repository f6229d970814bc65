# Changes to how Snakemake itself behaves. docs/architecture.md says what each is for.

import sys

import yaml

sys.path.insert(0, str(ROOT / "workflow"))

from hooks.install import install

from askfit.files import write_file


def before_any_job(dag):
    if any(job.name == "publish_srne_pareto" for job in dag.needrun_jobs()):
        from askfit.studies.pipeline.publishing.folder import Published

        try:
            Published(Path(PUBLISHED)).check_joinable("srne_pareto", settings)
        except AskfitError as error:
            stop(str(error))
    if workflow.dryrun:  # it may well be a plan for a cluster
        return
    on_this_machine = workflow.local_exec and settings.compute.device == "auto"
    training = any(job.resources.get("gpu") for job in dag.needrun_jobs())
    if settings.preset == "paper" and on_this_machine and training:
        from askfit.nets.gpu_check import why_no_gpu

        if cause := why_no_gpu():
            stop(
                f"The paper preset needs a GPU or a cluster (--profile slurm), and {cause}\n"
                "Use --config preset=demo (minutes) or --config preset=laptop (hours). "
                "To go on anyway, set compute.device to cpu."
            )


def once_up_to_date(job):
    """A study's summary is labelled with its config, for comparing runs."""
    if job.name in ("summarise_quosr", "summarise_srne"):
        path = RESULTS / f"{job.name.removeprefix('summarise_')}_config.yaml"
        write_file(path, yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False))


overview = install(
    workflow, RESULTS, before_any_job, once_up_to_date, first_figure=f"{FIGURES}/quosr_queries.png"
)


onsuccess:
    overview.end()


onerror:
    overview.list_failures()
