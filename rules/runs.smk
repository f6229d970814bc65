# This run beside the preset's own and the other named ones.

from askfit.pipeline.folders import other_runs


def compared_studies():
    """Those that were asked for or are here already. Comparing must not start another study."""
    asked = set(workflow.dag_settings.targets or ["figures"])
    return [
        study
        for study in ["quosr", "srne"]
        if asked & {study, "figures"} or Path(f"{TABLES}/{study}_summary.csv").exists()
    ] or ["quosr", "srne"]


def runs_with(study):
    """Other runs are read as they are. This config says nothing of how to make them."""
    tables = [f"tables/{study}_summary.csv", f"tables/{study}_cases.parquet"]
    others = [run for run in other_runs(RESULTS) if all((run / t).exists() for t in tables)]
    return {str(run): [str(run / table) for table in tables] for run in sorted([RESULTS, *others])}


rule compare_runs:
    input:
        lambda wildcards: [
            file
            for study in compared_studies()
            for files in runs_with(study).values()
            for file in files
        ],
    output:
        TABLES + "/runs.csv",
    log:
        LOGS + "/compare_runs.log",
    localrule: True
    params:
        recipe=recipe(
            "compare_runs",
            folders=lambda wildcards: {study: [*runs_with(study)] for study in compared_studies()},
        ),
    script:
        "../workflow/scripts/compare_runs.py"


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
        recipe=recipe("plot_runs", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_runs.py"


rule compare:
    input:
        rules.compare_runs.output,
        rules.plot_runs.output,


COMPARISON_OF_A_NAMED_RUN = rules.compare.input if settings.run else []
