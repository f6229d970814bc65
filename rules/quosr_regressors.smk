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
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=recipe(
            "quosr/pretrain_symbolicgpt",
            seed="symbolicgpt",
            model=quosr.model,
            training=quosr.pretrain,
        ),
    script:
        "../workflow/scripts/quosr/pretrain_symbolicgpt.py"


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
        gpu=GPUS,
        mem_mb=12000,
        runtime=30,
    params:
        recipe=recipe("quosr/finetune_symbolicgpt", seed="finetune {seed}", training=quosr.finetune),
    script:
        "../workflow/scripts/quosr/finetune_symbolicgpt.py"


rule evaluate_symbolicgpt:
    input:
        model=network_of("symbolicgpt"),
        cases=points_of,
    output:
        QUOSR_CASES + "/symbolicgpt/{arm}/seed{seed}-{test_set}.parquet",
    log:
        LOGS + "/evaluate_symbolicgpt/{arm}-seed{seed}-{test_set}.log",
    benchmark:
        BENCHMARKS + "/evaluate_symbolicgpt/{arm}-seed{seed}-{test_set}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            "quosr/evaluate_symbolicgpt",
            seed="evaluate {seed} {test_set}",
            protocols=quosr.test.model_dump(include=set(Protocols.model_fields)),
            shuffled=lambda wildcards: quosr_arm(wildcards).control == "shuffled",
        ),
    script:
        "../workflow/scripts/quosr/evaluate_symbolicgpt.py"


rule evaluate_fewer_points:
    input:
        model=network_of("symbolicgpt"),
        asker=asker_of,
        cases=expressions("quosr", "generated"),
    output:
        QUOSR_CASES + "/fewer_points/{arm}/seed{seed}.parquet",
    log:
        LOGS + "/evaluate_fewer_points/{arm}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evaluate_fewer_points/{arm}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            "quosr/evaluate_fewer_points",
            seed="fewer points {seed}",
            design=design_code,
            x_limit=quosr.corpus.x_limit,
            test=quosr.test.model_dump(include={"fewer_points", "nucleus"}),
        ),
    script:
        "../workflow/scripts/quosr/evaluate_fewer_points.py"


rule pretrain_nesymres:
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/nesymres/origin.safetensors",
        curve=TABLES + "/curves/nesymres/origin.csv",
    log:
        LOGS + "/pretrain_nesymres.log",
    benchmark:
        BENCHMARKS + "/pretrain_nesymres.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="nesymres/origin"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=recipe(
            "quosr/pretrain_nesymres",
            seed="nesymres",
            model=quosr.nesymres.model,
            training=quosr.nesymres.training(quosr.pretrain),
        ),
    script:
        "../workflow/scripts/quosr/pretrain_nesymres.py"


rule finetune_nesymres:
    input:
        model=rules.pretrain_nesymres.output.model,
        train=rules.build_dataset.output.train,
        validation=rules.build_dataset.output.validation,
    output:
        model=MODELS + "/nesymres/{design}/seed{seed}.safetensors",
        curve=TABLES + "/curves/nesymres/{design}/seed{seed}.csv",
    log:
        LOGS + "/finetune_nesymres/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/finetune_nesymres/{design}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="nesymres/{design}-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=30,
    params:
        recipe=recipe(
            "quosr/finetune_nesymres",
            seed="finetune {seed}",
            training=quosr.nesymres.training(quosr.finetune),
        ),
    script:
        "../workflow/scripts/quosr/finetune_nesymres.py"


rule evaluate_nesymres:
    input:
        model=network_of("nesymres"),
        cases=points_of,
    output:
        QUOSR_CASES + "/nesymres/{arm}/seed{seed}-{test_set}.parquet",
    log:
        LOGS + "/evaluate_nesymres/{arm}-seed{seed}-{test_set}.log",
    benchmark:
        BENCHMARKS + "/evaluate_nesymres/{arm}-seed{seed}-{test_set}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            "quosr/evaluate_nesymres",
            seed="evaluate {seed} {test_set}",
            search=quosr.nesymres.model_dump(include={"beams", "starts"}),
        ),
    script:
        "../workflow/scripts/quosr/evaluate_nesymres.py"


rule evaluate_controls:
    input:
        cases=points_of,
        counts=SKELETON_COUNTS,
    output:
        QUOSR_CASES + "/controls/{arm}/seed{seed}-{test_set}.parquet",
    log:
        LOGS + "/evaluate_controls/{arm}-seed{seed}-{test_set}.log",
    benchmark:
        BENCHMARKS + "/evaluate_controls/{arm}-seed{seed}-{test_set}.tsv"
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        recipe=recipe(
            "quosr/evaluate_controls", seed="evaluate {seed} {test_set}", controls=quosr.controls
        ),
    script:
        "../workflow/scripts/quosr/evaluate_controls.py"
