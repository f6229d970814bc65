# This run beside the preset's own and the other named ones.

from askfit.pipeline.folders import other_runs


def is_asked_for(study):
    return bool({study, "figures"} & set(workflow.dag_settings.targets or ["figures"]))


def tables_of(study, run):
    return [run / f"tables/{study}_summary.csv", run / f"tables/{study}_cases.parquet"]


def compared_runs(wildcards):
    """For each study that this run has or is asked to make, the runs that have it."""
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
    """No rule makes an absolute path, so comparing never makes a study again with other settings."""
    return [
        str(table if is_asked_for(study) and Path(run) == RESULTS else table.absolute())
        for study, runs in compared_runs(wildcards).items()
        for run in runs
        for table in tables_of(study, Path(run))
    ]


rule compare_runs:
    input:
        compared_tables,
    output:
        TABLES + "/runs.csv",
    log:
        LOGS + "/compare_runs.log",
    localrule: True
    params:
        recipe=recipe("pipeline/compare_runs", folders=compared_runs),
    script:
        "../workflow/scripts/pipeline/compare_runs.py"


rule plot_runs:
    input:
        rules.compare_runs.output,
    output:
        pdf=FIGURES + "/runs.pdf",
        png=captioned(FIGURES + "/runs.png", "Runs"),
    log:
        LOGS + "/plot_runs.log",
    localrule: True
    params:
        recipe=recipe("pipeline/plot_runs", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/pipeline/plot_runs.py"


rule compare:
    input:
        rules.compare_runs.output,
        rules.plot_runs.output,


COMPARISON_OF_A_NAMED_RUN = rules.compare.input if settings.run else []
