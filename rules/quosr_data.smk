rule train_quosr:
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/query/{design}/seed{seed}.safetensors",
        curve=TABLES + "/curves/query/{design}/seed{seed}.csv",
    log:
        LOGS + "/train_quosr/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_quosr/{design}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="query/{design}-seed{seed}"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            "quosr/train_quosr",
            seed="query {seed}",
            corpus=quosr.corpus,
            query=lambda wildcards: quosr.query_of(wildcards.design),
        ),
    script:
        "../workflow/scripts/quosr/train_quosr.py"


rule build_dataset:
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
        network=asker_of,
    output:
        train=DATA + "/quosr/{design}/seed{seed}/train.parquet",
        validation=DATA + "/quosr/{design}/seed{seed}/validation.parquet",
    log:
        LOGS + "/build_dataset/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/build_dataset/{design}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=4000,
        runtime=30,
    params:
        recipe=recipe(design_script, seed="points {seed}", design=design_code, corpus=quosr.corpus),
        script=design_script,
    script:
        "../workflow/scripts/{params.script}.py"


rule build_test_set:
    input:
        test=lambda wildcards: expressions("quosr", wildcards.test_set),
        network=asker_of,
    output:
        test=DATA + "/quosr/{design}/seed{seed}/{test_set}.parquet",
    log:
        LOGS + "/build_test_set/{design}-seed{seed}-{test_set}.log",
    localrule: True
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
    params:
        recipe=recipe(
            design_script, seed="points {seed} {test_set}", design=design_code, corpus=quosr.corpus
        ),
        script=design_script,
    script:
        "../workflow/scripts/{params.script}.py"


rule count_skeletons:
    input:
        expressions("quosr", "train"),
    output:
        SKELETON_COUNTS,
    log:
        LOGS + "/count_skeletons.log",
    localrule: True
    params:
        recipe=recipe("quosr/count_skeletons"),
    script:
        "../workflow/scripts/quosr/count_skeletons.py"
