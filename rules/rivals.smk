# SRNE's Table 1. Its SymbolicGPT and NeSymReS are the QUOSR study's, before any fine-tuning.


rule pretrain_symformer:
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
            "srne/pretrain_symformer",
            seed="symformer",
            model=symformer.model,
            training=symformer.training(quosr.pretrain),
        ),
    script:
        "../workflow/scripts/srne/pretrain_symformer.py"


rule evaluate_rival:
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
            "srne/evaluate_rival",
            seed=lambda wildcards: SRNE_ARMS[wildcards.arm].seed_label,
            search=rival_search,
            x_limit=srne.corpus.x_limit,
        ),
    script:
        "../workflow/scripts/srne/evaluate_rival.py"


rule tabulate_overlap:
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
        recipe=recipe("srne/tabulate_overlap", x_limit=srne.corpus.x_limit),
    script:
        "../workflow/scripts/srne/tabulate_overlap.py"
