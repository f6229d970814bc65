rule generate_engine:
    output:
        rows=DATA + "/engine/train.parquet",
        counts=DATA + "/engine/forms.parquet",
    log:
        LOGS + "/generate_engine.log",
    benchmark:
        BENCHMARKS + "/generate_engine.tsv"
    resources:
        mem_mb=per_attempt(4000),
        runtime=per_attempt(60),
    params:
        recipe=recipe(
            "generate_engine",
            seed="engine corpus",
            corpus=settings.engine.corpus,
            paper=quosr.corpus,
        ),
    script:
        "../workflow/scripts/generate_engine.py"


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
    threads: settings.compute.threads
    resources:
        **compute(resume="engine/proposer"),
        gpu=1,
        mem_mb=per_attempt(12000),
        runtime=per_attempt(240),
    params:
        recipe=recipe("train_proposer", seed="proposer", proposer=settings.engine.proposer),
    script:
        "../workflow/scripts/train_proposer.py"
