# SRNE's baselines: PySR for its Table 2, and three other networks for its Table 1.
# SymbolicGPT and NeSymReS are those of the QUOSR study, before any fine-tuning.

import shlex

from askfit.pipeline.pysr_env import spec_digest

pysr, symformer = settings.baselines.pysr, settings.baselines.symformer
PYSR_SPEC = ROOT / "envs/pysr.yaml"
PYSR_LAUNCHER = f".envs/pysr-{spec_digest(PYSR_SPEC)}/launch"


def pysr_recipe(operators, budget):
    """Return the recipe of a PySR search with a named set of operators."""
    return recipe(
        search_code=lambda wildcards: code_digest(ROOT / "workflow/scripts/common/run_pysr.py"),
        environment=spec_digest(PYSR_SPEC),
        operators=operators,
        budget=budget.model_dump(exclude={"enabled", "shards"}),
    )


def baseline_search(wildcards):
    """Return the two budgets of a network's own search, which the protocol `fitted` uses."""
    return {
        "symbolicgpt": (quosr.test.candidates, quosr.test.starts),
        "nesymres": (quosr.nesymres.beams, quosr.nesymres.starts),
        "symformer": (symformer.samples, symformer.top_k),
    }[wildcards.arm]


rule install_pysr:
    """Install PySR's environment. Compute nodes often have no internet."""
    output:
        PYSR_LAUNCHER,
    localrule: True
    shell:
        # The command is complete here, since a module's rules cannot see this file's names later.
        shlex.join([sys.executable, "-m", "askfit.pipeline.pysr_env", str(PYSR_SPEC)])
        + " {output:q}"


rule export_pysr_cases:
    """Write the benchmark equations' points for PySR."""
    input:
        expressions("srne", "benchmark"),
    output:
        expand(DATA + "/pysr/cases-{shard}.json", shard=range(pysr.shards)),
    log:
        LOGS + "/export_pysr_cases.log",
    localrule: True
    params:
        recipe=recipe(seed="pysr", shards=pysr.shards),
    script:
        "../workflow/scripts/srne/export_pysr_cases.py"


rule run_pysr:
    """Run PySR, as a child process in its own environment."""
    input:
        launcher=ancient(PYSR_LAUNCHER),
        cases=DATA + "/pysr/cases-{shard}.json",
    output:
        DATA + "/pysr/formulas-{shard}.json",
    log:
        LOGS + "/run_pysr/{shard}.log",
    benchmark:
        BENCHMARKS + "/run_pysr/{shard}.tsv"
    priority: 1  # If it started last, it would leave the other cores idle.
    resources:
        resume_file=resume_file("pysr/srne-{shard}.json"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=pysr_recipe("srne", pysr),
    script:
        "../workflow/scripts/common/launch_pysr.py"


rule evaluate_pysr:
    """Score PySR's formulas."""
    input:
        cases=expressions("srne", "benchmark"),
        formulas=expand(rules.run_pysr.output, shard=range(pysr.shards)),
    output:
        SRNE_CASES + "/pysr.parquet",
    log:
        LOGS + "/evaluate_pysr.log",
    localrule: True
    params:
        recipe=recipe(x_limit=srne.corpus.x_limit),
    script:
        "../workflow/scripts/srne/evaluate_pysr.py"


rule pretrain_symformer:
    """Pretrain Symformer on SymbolicGPT's corpus."""
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/symformer/origin.safetensors",
        curve=TABLES + "/curves/symformer/origin.csv",
    log:
        LOGS + "/pretrain_symformer.log",
    benchmark:
        BENCHMARKS + "/pretrain_symformer.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="symformer/origin"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=recipe(
            seed="symformer",
            model=symformer.model,
            training=symformer.training(quosr.pretrain),
        ),
    script:
        "../workflow/scripts/srne/pretrain_symformer.py"


rule evaluate_rival:
    """Score SymbolicGPT, NeSymReS or Symformer on the benchmark equations."""
    input:
        model=MODELS + "/{arm}/origin.safetensors",
        cases=expressions("srne", "benchmark"),
    output:
        SRNE_CASES + "/rivals/{arm}.parquet",
    log:
        LOGS + "/evaluate_rival/{arm}.log",
    wildcard_constraints:
        arm=arms_made_by("baseline"),
    threads: settings.compute.threads
    resources:
        **compute(),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            seed=lambda wildcards: SRNE_ARMS[wildcards.arm].seed_label,
            search=baseline_search,
            x_limit=srne.corpus.x_limit,
        ),
    script:
        "../workflow/scripts/srne/evaluate_rival.py"


rule tabulate_overlap:
    """Count the benchmark equations in each corpus that a network learns from."""
    input:
        srne_train=expressions("srne", "train"),
        srne_validation=expressions("srne", "validation"),
        srne_evolution=expressions("srne", "evolution"),
        rivals_train=expressions("quosr", "train"),
        rivals_validation=expressions("quosr", "validation"),
    output:
        captioned(TABLES + "/srne_overlap.csv", "SRNE"),
    log:
        LOGS + "/tabulate_overlap.log",
    localrule: True
    params:
        recipe=recipe(x_limit=srne.corpus.x_limit),
    script:
        "../workflow/scripts/srne/tabulate_overlap.py"
