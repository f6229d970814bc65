# The target `srbench`: test the search behind `askfit fit` by SRBench's rules.

srbench = settings.srbench

SRBENCH_CASES = TABLES + "/cases/srbench"


def law_tables_recipe(**more):
    """Return the recipe that draws the same tables of laws for every method."""
    sizes = srbench.model_dump(include={"rows", "suites", "composite"})
    return recipe(seed="srbench", **sizes, **more)


rule evaluate_srbench_laws:
    """Score the search on the laws, at one level of noise."""
    input:
        suites=public_file("several"),
    output:
        SRBENCH_CASES + "/engine-{noise}.parquet",
    log:
        LOGS + "/evaluate_srbench_laws/{noise}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=law_tables_recipe(effort=srbench.effort),
    script:
        "../../workflow/scripts/benchmark/evaluate_srbench_laws.py"


rule evaluate_srbench_tabular:
    """Score the search, a random forest and ridge regression on tables with no law."""
    input:
        NAMED_FILES.tabular or [],
    output:
        SRBENCH_CASES + "/tabular.parquet",
    log:
        LOGS + "/evaluate_srbench_tabular.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(seed="srbench splits", splits=srbench.splits, effort=srbench.effort),
    script:
        "../../workflow/scripts/benchmark/evaluate_srbench_tabular.py"


rule export_srbench_problems:
    """Write the tables of laws for a baseline."""
    input:
        suites=public_file("several"),
        found=[],
    output:
        DATA + "/srbench/points-{peer}.json",
    log:
        LOGS + "/export_srbench_problems/{peer}.log",
    localrule: True
    params:
        recipe=law_tables_recipe(
            noise=srbench.noise,
            every=lambda wildcards: srbench.pysr_every if wildcards.peer == "pysr" else 1,
        ),
    script:
        "../../workflow/scripts/benchmark/srbench_problems.py"


# Run PySR on those tables.
use rule run_away_pysr as run_srbench_pysr with:
    input:
        launcher=ancient(PYSR_LAUNCHER),
        cases=DATA + "/srbench/points-pysr.json",
    output:
        DATA + "/srbench/pysr.json",
    log:
        LOGS + "/run_srbench_pysr.log",
    benchmark:
        BENCHMARKS + "/run_srbench_pysr.tsv"
    resources:
        resume_file=resume_file("pysr/srbench.json"),
        mem_mb=4000,
        runtime=120,
    params:
        recipe=pysr_recipe("textbook", srbench.pysr),


# Run Operon on those tables.
use rule run_operon as run_srbench_operon with:
    input:
        DATA + "/srbench/points-operon.json",
    output:
        DATA + "/srbench/operon.json",
    log:
        LOGS + "/run_srbench_operon.log",
    benchmark:
        BENCHMARKS + "/run_srbench_operon.tsv"
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        recipe=recipe(budget=srbench.operon),


rule evaluate_srbench_baseline:
    """Score a baseline's formulas for those tables."""
    input:
        suites=public_file("several"),
        found=DATA + "/srbench/{peer}.json",
    output:
        SRBENCH_CASES + "/{peer}.parquet",
    log:
        LOGS + "/evaluate_srbench_baseline/{peer}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=law_tables_recipe(noise=srbench.noise),
    script:
        "../../workflow/scripts/benchmark/srbench_problems.py"


rule summarise_srbench:
    """Summarise these tests."""
    input:
        expand(rules.evaluate_srbench_laws.output, noise=srbench.noise),
        expand(rules.evaluate_srbench_baseline.output, peer=BASELINES),
        rules.evaluate_srbench_tabular.output if NAMED_FILES.tabular else [],
    output:
        captioned(TABLES + "/srbench_summary.csv", "By SRBench's rules"),
    log:
        LOGS + "/summarise_srbench.log",
    localrule: True
    params:
        recipe=recipe(),
    script:
        "../../workflow/scripts/benchmark/summarise_srbench.py"
