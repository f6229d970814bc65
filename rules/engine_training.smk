rule generate_engine:
    output:
        rows=DATA + "/engine/train.parquet",
        counts=DATA + "/engine/forms.parquet",
    log:
        LOGS + "/generate_engine.log",
    benchmark:
        BENCHMARKS + "/generate_engine.tsv"
    priority: 1  # the longest chain of jobs starts here
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            "benchmark/generate_engine",
            seed="engine corpus",
            corpus=settings.engine.corpus,
            paper=quosr.corpus,
        ),
    script:
        "../workflow/scripts/benchmark/generate_engine.py"


rule train_proposer:
    input:
        **rules.generate_engine.output,
    output:
        model=MODELS + "/engine/proposer.safetensors",
        curve=TABLES + "/curves/engine/proposer.csv",
    log:
        LOGS + "/train_proposer.log",
    benchmark:
        BENCHMARKS + "/train_proposer.tsv"
    priority: 1
    threads: settings.compute.threads
    resources:
        **compute(resume="engine/proposer"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=120,
    params:
        recipe=recipe(
            "benchmark/train_proposer", seed="proposer", proposer=settings.engine.proposer
        ),
    script:
        "../workflow/scripts/benchmark/train_proposer.py"


# The paper's query network, small enough to ship, for the arm `query` of `discover`.
use rule train_quosr as train_engine_policy with:
    output:
        model=MODELS + "/engine/policy.safetensors",
        curve=TABLES + "/curves/engine/policy.csv",
    log:
        LOGS + "/train_engine_policy.log",
    benchmark:
        BENCHMARKS + "/train_engine_policy.tsv"
    resources:
        **compute(resume="engine/policy"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            "quosr/train_quosr",
            seed="engine policy",
            corpus=quosr.corpus,
            query=settings.engine_policy,
        ),


TRAINED = {
    "proposer": rules.train_proposer.output.model,
    "policy": rules.train_engine_policy.output.model,
}


# It declares no output, so nothing can need it: it runs only when asked for by name.
rule export_weights:
    input:
        **TRAINED,
        adaptive=expand(rules.train_adaptive.output.model, arm="query_adaptive", seed=0),
    log:
        LOGS + "/export_weights.log",
    localrule: True
    params:
        recipe=recipe("benchmark/export_weights"),
    script:
        "../workflow/scripts/benchmark/export_weights.py"
