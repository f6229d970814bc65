# Installs the changes to Snakemake's behaviour that are in workflow/hooks, and says what must be
# done before the first job starts and after each job.

import yaml

from hooks.install import install
from hooks.introspection import has_prefix

from askfit.files import write_file
from askfit.pipeline.folders import DOWNLOADS
from askfit.studies.common.data.test_files import download_test_file

if has_prefix(workflow, RESULTS):
    stop("As a module, askfit takes no prefix. To keep its results apart, give its config a `run`.")


def before_any_job(plan):
    """Stop a run that could not finish, and download what the compute nodes may be unable to."""
    try:
        if not plan.runs_jobs:  # A dry run on a laptop may well be the plan for a cluster.
            return
        if (
            plan.wants_local_gpu
            and settings.preset == "paper"
            and settings.compute.device == "auto"
        ):
            require_gpu()
        # Without this file the run would fail later. Its rule then finds it already downloaded.
        if f"{LOGS}/download_test_file.log" in plan.logs:
            download_test_file(TEST_FILE_URL, TEST_FILE_SHA256, DOWNLOADS)
    except AskfitError as error:
        stop(str(error))


def require_gpu():
    """Stop unless this machine has a GPU that torch can use."""
    from askfit.nets.device import why_no_gpu

    if cause := why_no_gpu():
        stop(
            f"The paper preset needs a GPU or a cluster (--profile slurm), and {cause}\n"
            "Use --config preset=demo (minutes) or --config preset=laptop (hours). "
            "To go on anyway, set compute.device to cpu."
        )


def when_up_to_date(outputs):
    """Save the config beside each summary that is up to date with it, for comparing runs."""
    for target in ["quosr", "srne", "quosr_extras", "srne_extras"]:
        if f"{TABLES}/{target}_summary.csv" in outputs:
            text = yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False)
            write_file(RESULTS / f"{target}_config.yaml", text)


overview = install(
    workflow, RESULTS, before_any_job, when_up_to_date, first_figure=f"{FIGURES}/quosr_queries.png"
)


onsuccess:
    overview.end()


onerror:
    overview.list_failures()
