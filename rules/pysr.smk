import shlex


# Local, because compute nodes often have no internet. `make setup` runs it ahead of time.
rule install_pysr:
    output:
        PYSR_LAUNCHER,
    localrule: True
    shell:
        # The command is complete here, since a module's rules cannot see this file's names later.
        shlex.join([sys.executable, "-m", "askfit.pipeline.pysr_env", str(PYSR_SPEC)])
        + " {output:q}"


rule export_pysr_cases:
    input:
        expressions("srne", "benchmark"),
    output:
        expand(DATA + "/pysr/cases-{shard}.json", shard=range(pysr.shards)),
    log:
        LOGS + "/export_pysr_cases.log",
    localrule: True
    params:
        recipe=recipe("srne/export_pysr_cases", seed="pysr", shards=pysr.shards),
    script:
        "../workflow/scripts/srne/export_pysr_cases.py"


def pysr_recipe(operators, budget):
    return recipe(
        "common/launch_pysr",
        search_code=lambda wildcards: code_digest(SCRIPTS / "common/run_pysr.py"),
        environment=spec_digest(PYSR_SPEC),
        operators=operators,
        budget=budget.model_dump(exclude={"enabled", "shards"}),
    )


# The search is a child process: as a `script:`, it would get this environment's packages.
rule run_pysr:
    input:
        launcher=ancient(PYSR_LAUNCHER),
        cases=DATA + "/pysr/cases-{shard}.json",
    output:
        DATA + "/pysr/formulas-{shard}.json",
    log:
        LOGS + "/run_pysr/{shard}.log",
    benchmark:
        BENCHMARKS + "/run_pysr/{shard}.tsv"
    priority: 1  # started last, it would leave the other cores idle
    resources:
        resume_file=resume_file("pysr/srne-{shard}.json"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=pysr_recipe("srne", pysr),
    script:
        "../workflow/scripts/common/launch_pysr.py"


rule evaluate_pysr:
    input:
        cases=expressions("srne", "benchmark"),
        formulas=expand(rules.run_pysr.output, shard=range(pysr.shards)),
    output:
        SRNE_CASES + "/pysr.parquet",
    log:
        LOGS + "/evaluate_pysr.log",
    localrule: True
    params:
        recipe=recipe("srne/evaluate_pysr", x_limit=srne.corpus.x_limit),
    script:
        "../workflow/scripts/srne/evaluate_pysr.py"
