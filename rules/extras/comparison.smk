# The targets that put runs and jobs side by side: `compare`, `sweep` and `curves`.

import os

from askfit.pipeline.folders import other_runs
from hooks.introspection import requested_targets


def is_asked_for(study):
    """Return whether the command line's targets make this study."""
    return bool({study, "figures"} & set(requested_targets(workflow) or ["figures"]))


def tables_of(study, run):
    """Return the summary and the table of cases of one study in one results folder."""
    return [run / f"tables/{study}_summary.csv", run / f"tables/{study}_cases.parquet"]


def compared_runs(wildcards):
    """Return the runs to compare, for each study that this run has or is asked to make."""
    runs = {
        study: [
            str(run)
            for run in sorted([RESULTS, *other_runs(RESULTS)])
            if all(map(Path.exists, tables_of(study, run)))
            or (run == RESULTS and is_asked_for(study))
        ]
        for study in ["quosr", "srne"]
    }
    runs = {study: folders for study, folders in runs.items() if str(RESULTS) in folders}
    return runs or stop(f"{RESULTS} has no summary to compare yet. Run `quosr` or `srne` first.")


def compared_tables(wildcards):
    """Return the tables to compare.

    Most get absolute paths. No rule makes those, so comparing never reruns a study with other
    settings.
    """
    return [
        str(table if is_asked_for(study) and Path(run) == RESULTS else table.absolute())
        for study, runs in compared_runs(wildcards).items()
        for run in runs
        for table in tables_of(study, Path(run))
    ]


rule compare_runs:
    """Tabulate each run's scores, and its paired differences from the first run."""
    input:
        compared_tables,
    output:
        TABLES + "/runs.csv",
    log:
        LOGS + "/compare_runs.log",
    localrule: True
    params:
        recipe=recipe(folders=compared_runs),
    script:
        "../../workflow/scripts/pipeline/compare_runs.py"


rule plot_runs:
    """Draw the runs side by side."""
    input:
        rules.compare_runs.output,
    output:
        pdf=FIGURES + "/runs.pdf",
        png=captioned(FIGURES + "/runs.png", "Runs"),
    log:
        LOGS + "/plot_runs.log",
    localrule: True
    params:
        recipe=recipe(dpi=settings.figures.dpi),
    script:
        "../../workflow/scripts/pipeline/plot_runs.py"


rule compare:
    """Compare this run with the other runs of its preset."""
    input:
        rules.compare_runs.output,
        rules.plot_runs.output,


COMPARISON_OF_A_NAMED_RUN = rules.compare.input if settings.run else []


def sweep_arguments(wildcards):
    """Return the command line, which each run of a sweep repeats for another target."""
    if not settings.sweep:
        stop("The config has no sweep. Add one, as in sweep: {srne.trials: [5, 10]}.")
    if len(requested_targets(workflow)) > 1:
        stop("A sweep starts runs of its own, so ask for sweep by itself.")
    return sys.argv[1:]


# The next two rules declare no files. They therefore always run, and lock nothing, which lets them
# run beside another Snakemake.
rule sweep:
    """Make a named run for each value under `sweep`, and draw their scores."""
    localrule: True
    params:
        arguments=sweep_arguments,
        origin=lambda wildcards: os.environ.get("PWD", ".") if workflow.overwrite_workdir else ".",
        settings=lambda wildcards: settings.model_dump_json(),
        results=str(RESULTS),
    script:
        "../../workflow/scripts/pipeline/sweep.py"


rule curves:
    """Draw the curves of training and evolution, including those of jobs that are running."""
    localrule: True
    params:
        results=str(RESULTS),
        dpi=settings.figures.dpi,
    script:
        "../../workflow/scripts/pipeline/plot_curves.py"
