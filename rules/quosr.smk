rule train_quosr:
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/query/seed{seed}.safetensors",
        curve=TABLES + "/curves/query/seed{seed}.csv",
    log:
        LOGS + "/train_quosr/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_quosr/seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="query/seed{seed}"),
        gpu=1,
        mem_mb=per_attempt(8000),
        runtime=per_attempt(120),
    params:
        recipe=recipe("train_quosr", seed="query {seed}", corpus=quosr.corpus, query=quosr.query),
    script:
        "../workflow/scripts/train_quosr.py"


rule build_dataset:
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
        network=query_network,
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
        mem_mb=per_attempt(4000),
        runtime=per_attempt(60),
    params:
        recipe=recipe(design_script, seed="points {seed}", corpus=quosr.corpus, step=query_step),
        script=design_script,
    script:
        "../workflow/scripts/{params.script}.py"


rule build_test_set:
    input:
        test=lambda wildcards: expressions("quosr", wildcards.test_set),
        network=query_network,
    output:
        test=DATA + "/quosr/{design}/seed{seed}/{test_set}.parquet",
    log:
        LOGS + "/build_test_set/{design}-seed{seed}-{test_set}.log",
    localrule: True
    resources:
        **compute(device="cpu"),
    params:
        recipe=recipe(
            design_script, seed="points {seed} {test_set}", corpus=quosr.corpus, step=query_step
        ),
        script=design_script,
    script:
        "../workflow/scripts/{params.script}.py"


rule pretrain_symbolicgpt:
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/symbolicgpt/origin.safetensors",
        curve=TABLES + "/curves/symbolicgpt/origin.csv",
    log:
        LOGS + "/pretrain_symbolicgpt.log",
    benchmark:
        BENCHMARKS + "/pretrain_symbolicgpt.tsv"
    priority: 1  # the longest chain of jobs starts here
    threads: settings.compute.threads
    resources:
        **compute(resume="symbolicgpt/origin"),
        gpu=1,
        mem_mb=per_attempt(12000),
        runtime=per_attempt(240),
    params:
        recipe=recipe(
            "pretrain_symbolicgpt", seed="symbolicgpt", model=quosr.model, training=quosr.pretrain
        ),
    script:
        "../workflow/scripts/pretrain_symbolicgpt.py"


rule finetune_symbolicgpt:
    input:
        model=rules.pretrain_symbolicgpt.output.model,
        train=rules.build_dataset.output.train,
        validation=rules.build_dataset.output.validation,
    output:
        model=MODELS + "/symbolicgpt/{design}/seed{seed}.safetensors",
        curve=TABLES + "/curves/symbolicgpt/{design}/seed{seed}.csv",
    log:
        LOGS + "/finetune_symbolicgpt/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/finetune_symbolicgpt/{design}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="symbolicgpt/{design}-seed{seed}"),
        gpu=1,
        mem_mb=per_attempt(12000),
        runtime=per_attempt(120),
    params:
        recipe=recipe("finetune_symbolicgpt", seed="finetune {seed}", training=quosr.finetune),
    script:
        "../workflow/scripts/finetune_symbolicgpt.py"


rule evaluate_symbolicgpt:
    input:
        model=symbolicgpt_of,
        cases=lambda w: f"{DATA}/quosr/{design_of(w.arm)}/seed{w.seed}/{w.test_set}.parquet",
    output:
        TABLES + "/cases/quosr/{arm}/seed{seed}-{test_set}.parquet",
    log:
        LOGS + "/evaluate_symbolicgpt/{arm}-seed{seed}-{test_set}.log",
    benchmark:
        BENCHMARKS + "/evaluate_symbolicgpt/{arm}-seed{seed}-{test_set}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(),
        gpu=1,
        mem_mb=per_attempt(8000),
        runtime=per_attempt(60),
    params:
        recipe=recipe(
            "evaluate_symbolicgpt",
            seed="evaluate {seed} {test_set}",
            protocols=quosr.test.model_dump(include=set(Protocols.model_fields)),
        ),
    script:
        "../workflow/scripts/evaluate_symbolicgpt.py"


rule summarise_quosr:
    input:
        cases=expand(
            rules.evaluate_symbolicgpt.output,
            arm=QUOSR_ARMS,
            seed=range(quosr.seeds),
            test_set=QUOSR_TEST_SETS,
        ),
        train=expressions("quosr", "train"),
    output:
        cases=TABLES + "/quosr_cases.parquet",
        summary=captioned(TABLES + "/quosr_summary.csv", "QUOSR"),
    log:
        LOGS + "/summarise_quosr.log",
    localrule: True
    params:
        recipe=recipe("summarise_quosr"),
    script:
        "../workflow/scripts/summarise_quosr.py"


rule tabulate_queries:
    input:
        **{design: f"{DATA}/quosr/{design}/seed0/generated.parquet" for design in quosr.designs},
    output:
        TABLES + "/quosr_queries.csv",
    log:
        LOGS + "/tabulate_queries.log",
    localrule: True
    params:
        recipe=recipe("tabulate_queries", x_limit=quosr.corpus.x_limit),
    script:
        "../workflow/scripts/tabulate_queries.py"
