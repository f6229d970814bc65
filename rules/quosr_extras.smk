rule train_policy:
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
        counts=SKELETON_COUNTS,
    output:
        model=MODELS + "/policy/seed{seed}.safetensors",
        curve=TABLES + "/curves/policy/seed{seed}.csv",
    log:
        LOGS + "/train_policy/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_policy/seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="policy/seed{seed}", device="cpu"),
        mem_mb=4000,
        runtime=120,
    params:
        recipe=recipe(
            "quosr/train_policy",
            seed="policy {seed}",
            corpus=quosr.corpus,
            improved=quosr.improved,
            condition=FOCUS,
            skeletons=quosr.budgets.skeletons,
        ),
    script:
        "../workflow/scripts/quosr/train_policy.py"


rule rank_fixed_designs:
    input:
        validation=expressions("quosr", "validation"),
        counts=SKELETON_COUNTS,
    output:
        TABLES + "/quosr_fixed_designs.csv",
    log:
        LOGS + "/rank_fixed_designs.log",
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            "quosr/rank_fixed_designs",
            seed="fixed designs",
            x_limit=quosr.corpus.x_limit,
            skeletons=quosr.budgets.skeletons,
            conditions=ROOM,
            cases=quosr.budgets.validation,
        ),
    script:
        "../workflow/scripts/quosr/rank_fixed_designs.py"


rule evaluate_under_noise:
    input:
        asker=asker_of,
        cases=expressions("quosr", "generated"),
        counts=SKELETON_COUNTS,
    output:
        QUOSR_CASES + "/library/{arm}/seed{seed}-{test_set}.parquet",
    log:
        LOGS + "/evaluate_under_noise/{arm}-seed{seed}-{test_set}.log",
    benchmark:
        BENCHMARKS + "/evaluate_under_noise/{arm}-seed{seed}-{test_set}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            "quosr/evaluate_under_noise",
            seed="noise {seed} {test_set}",
            arm=arm_settings,
            design=design_code,
            x_limit=quosr.corpus.x_limit,
            skeletons=quosr.budgets.skeletons,
            conditions=noise_conditions,
            prior=bayes_prior,
            cases=lambda wildcards: quosr.budgets.cases if wildcards.test_set == "sweep" else None,
        ),
    script:
        "../workflow/scripts/quosr/evaluate_under_noise.py"


rule summarise_noise:
    input:
        cases=[
            *expand(
                rules.evaluate_under_noise.output,
                arm=QUOSR_ARMS.under_noise,
                seed=QUOSR_SEEDS,
                test_set="generated",
            ),
            *expand(
                rules.evaluate_under_noise.output,
                arm=QUOSR_ARMS.in_sweep,
                seed=0,
                test_set="sweep",
            ),
        ],
        counts=SKELETON_COUNTS,
    output:
        cases=TABLES + "/quosr_noise_cases.parquet",
        summary=TABLES + "/quosr_noise_summary.csv",
    log:
        LOGS + "/summarise_noise.log",
    localrule: True
    params:
        recipe=recipe("quosr/summarise_quosr"),
    script:
        "../workflow/scripts/quosr/summarise_quosr.py"
