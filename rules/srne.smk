rule pretrain_srne:
    input:
        train=expressions("srne", "train"),
        validation=expressions("srne", "validation"),
    output:
        model=MODELS + "/srne/pretrained/seed{seed}.safetensors",
        curve=TABLES + "/curves/srne/pretrained/seed{seed}.csv",
    log:
        LOGS + "/pretrain_srne/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/pretrain_srne/seed{seed}.tsv"
    priority: 1  # the longest chain of jobs starts here
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/pretrained-seed{seed}"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            "srne/pretrain_srne",
            seed="pretrain srne {seed}",
            model=srne.model,
            training=srne.pretrain,
        ),
    script:
        "../workflow/scripts/srne/pretrain_srne.py"


# From here on `seed` numbers the trial. A trial and its controls draw the same founders.
rule evolve_srne:
    input:
        pool=expand(rules.pretrain_srne.output.model, seed=range(srne.seeds)),
        cases=expressions("srne", "evolution"),
        validation=expressions("srne", "validation"),
    output:
        **trial_files("srne"),
    log:
        LOGS + "/evolve_srne/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evolve_srne/seed{seed}.tsv"
    priority: 1
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/srne-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        # The recipe keys the resume state. Leaving the generations out lets a trial be continued.
        recipe=trial_recipe("evolve {seed}", [0, srne.evolve.control_generations]),
        generations=srne.evolve.generations,
    script:
        "../workflow/scripts/srne/evolve_srne.py"


use rule evolve_srne as evolve_ce_only with:
    output:
        **trial_files("ce_only"),
    log:
        LOGS + "/evolve_ce_only/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evolve_ce_only/seed{seed}.tsv"
    resources:
        **compute(resume="srne/ce_only-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=40,
    params:
        recipe=trial_recipe("evolve {seed}", numeric=False),
        generations=CONTROL_GENERATIONS,


rule train_more_sgd:
    input:
        pool=rules.evolve_srne.input.pool,
        train=expressions("srne", "train"),
        cases=expressions("srne", "evolution"),
        chooser=expressions("srne", "validation"),
    output:
        model=MODELS + "/srne/more_sgd/seed{seed}.safetensors",
        curve=TABLES + "/curves/srne/more_sgd/seed{seed}.csv",
    log:
        LOGS + "/train_more_sgd/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_more_sgd/seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/more_sgd-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=recipe(
            "srne/train_more_sgd",
            seed="evolve {seed}",
            parents=srne.evolve.parents,
            generations=CONTROL_GENERATIONS,
            training=srne.pretrain,
        ),
    script:
        "../workflow/scripts/srne/train_more_sgd.py"


# INVALID on purpose. It leaves scores, and no checkpoint that could be mistaken for a model.
rule run_leaky:
    input:
        **SRNE_TEST_FILES,
        train=expressions("srne", "train"),
        validation=expressions("srne", "validation"),
    output:
        cases=SRNE_CASES + "/leaky/seed{seed}.parquet",
        curve=TABLES + "/curves/srne/leaky/INVALID-seed{seed}.csv",
    log:
        LOGS + "/run_leaky/seed{seed}.log",
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/leaky-seed{seed}"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            "srne/run_leaky",
            seed="pretrain srne {seed}",
            model=srne.model,
            training=srne.pretrain,
            **SRNE_SCORING,
        ),
    script:
        "../workflow/scripts/srne/run_leaky.py"


rule evaluate_srne:
    input:
        **SRNE_TEST_FILES,
        model=MODELS + "/srne/{arm}/seed{seed}.safetensors",
    output:
        SRNE_CASES + "/{arm}/seed{seed}.parquet",
    log:
        LOGS + "/evaluate_srne/{arm}-seed{seed}.log",
    wildcard_constraints:
        arm="pretrained|more_sgd|sgd_pareto_control",
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=4000,
        runtime=30,
    params:
        recipe=recipe(
            "srne/evaluate_srne",
            generation=lambda wildcards: (
                None if wildcards.arm == "pretrained" else CONTROL_GENERATIONS
            ),
            **SRNE_SCORING,
        ),
    script:
        "../workflow/scripts/srne/evaluate_srne.py"


rule evaluate_trial:
    input:
        **SRNE_TEST_FILES,
        kept=trial_files("{arm}")["kept"],
        roster=trial_files("{arm}")["roster"],
    output:
        cases=SRNE_CASES + "/{arm}/seed{seed}.parquet",
        population=SRNE_CASES + "/{arm}/seed{seed}-population.parquet",
    log:
        LOGS + "/evaluate_trial/{arm}-seed{seed}.log",
    wildcard_constraints:
        arm="srne|ce_only|srne_pareto[a-z0-9_]*|ce_pareto_control",
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe("srne/evaluate_trial", **SRNE_SCORING),
    script:
        "../workflow/scripts/srne/evaluate_trial.py"
