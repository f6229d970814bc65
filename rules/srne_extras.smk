rule train_repaired:
    input:
        withheld=expressions("srne", "novel"),
    output:
        model=MODELS + "/srne/{arm}/seed{seed}.safetensors",
        curve=TABLES + "/curves/srne/{arm}/seed{seed}.csv",
    log:
        LOGS + "/train_repaired/{arm}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_repaired/{arm}-seed{seed}.tsv"
    wildcard_constraints:
        arm=arms_made_by("repair"),
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/{arm}-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=120,
    params:
        recipe=recipe(
            "srne/train_repaired",
            seed=seed_label(),
            corpus=srne.corpus,
            method=lambda wildcards: srne.repaired.method_of(wildcards.arm),
        ),
    script:
        "../workflow/scripts/srne/train_repaired.py"


# On one CPU thread, like PySR, so that their times can be compared.
rule evaluate_repaired:
    input:
        **SRNE_TEST_FILES,
        model=rules.train_repaired.output.model,
    output:
        SRNE_CASES + "/{arm}/seed{seed}.parquet",
    log:
        LOGS + "/evaluate_repaired/{arm}-seed{seed}.log",
    wildcard_constraints:
        arm=arms_made_by("repair"),
    resources:
        **compute(device="cpu") | {"torch_threads": lambda wildcards, threads: threads},
        mem_mb=4000,
        runtime=120,
    params:
        recipe=recipe(
            "srne/evaluate_repaired",
            seed="sample {seed}",
            encoder=lambda wildcards: srne.repaired.method_of(wildcards.arm).encoder,
            sampling=srne.repaired.sampling,
            **SRNE_SCORING,
        ),
    script:
        "../workflow/scripts/srne/evaluate_repaired.py"


rule summarise_repair:
    input:
        **srne_curves(SRNE_ARMS.repaired),
        cases=srne_cases(SRNE_ARMS.repaired),
        pysr=PYSR_CASES,
    output:
        cases=TABLES + "/srne_repair_cases.parquet",
        summary=TABLES + "/srne_repair_summary.csv",
        times=TABLES + "/srne_repair_times.csv",
    log:
        LOGS + "/summarise_repair.log",
    localrule: True
    params:
        recipe=recipe("srne/summarise_repair"),
    script:
        "../workflow/scripts/srne/summarise_repair.py"


rule summarise_variants:
    input:
        **srne_curves(SRNE_ARMS.variants),
        cases=srne_cases(SRNE_ARMS.variants),
    output:
        summary=TABLES + "/srne_variants_summary.csv",
        history=TABLES + "/srne_variants_history.csv",
    log:
        LOGS + "/summarise_variants.log",
    localrule: True
    params:
        recipe=recipe("srne/summarise_variants"),
    script:
        "../workflow/scripts/srne/summarise_variants.py"
