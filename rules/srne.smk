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
            seed=seed_label("pretrained"),
            model=srne.model,
            training=srne.pretrain,
        ),
    script:
        "../workflow/scripts/srne/pretrain_srne.py"


# From here on `seed` numbers the trial. A trial and its controls start from the same networks.
rule evolve_srne:
    input:
        pool=pool_of,
        cases=expressions("srne", "evolution"),
        validation=expressions("srne", "validation"),
        train=branch(short_pretraining_of, then=expressions("srne", "train")),
        withheld=branch(has_fresh_equations, then=expressions("srne", "novel")),
    output:
        model=MODELS + "/srne/{arm}/seed{seed}.safetensors",
        kept=MODELS + "/srne/{arm}/seed{seed}-kept.safetensors",
        roster=MODELS + "/srne/{arm}/seed{seed}-roster.parquet",
        curve=TABLES + "/curves/srne/{arm}/seed{seed}.csv",
    log:
        LOGS + "/evolve_srne/{arm}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evolve_srne/{arm}-seed{seed}.tsv"
    wildcard_constraints:
        arm=arms_made_by("evolution"),
    priority: 1
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/{arm}-seed{seed}"),
        keep_state=lambda wildcards: int(SRNE_ARMS.goes_beyond_controls(wildcards.arm)),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        # The recipe keys the resume state. Leaving the generations out lets a trial be continued.
        recipe=recipe(
            "srne/evolve_srne",
            seed=seed_label(),
            breeding=breeding_of,
            selection=lambda wildcards: SRNE_ARMS[wildcards.arm].selection,
            milestones=lambda wildcards: SRNE_ARMS.milestones(wildcards.arm),
            short_pretraining=short_pretraining_of,
            corpus=lambda wildcards: srne.corpus if has_fresh_equations(wildcards) else None,
        ),
        generations=lambda wildcards: SRNE_ARMS.generations(wildcards.arm, int(wildcards.seed)),
    script:
        "../workflow/scripts/srne/evolve_srne.py"


rule train_more_sgd:
    input:
        pool=pool_of,
        train=expressions("srne", "train"),
        cases=expressions("srne", "evolution"),
        chooser=checkpoint_data_of,
    output:
        model=MODELS + "/srne/{arm}/seed{seed}.safetensors",
        curve=TABLES + "/curves/srne/{arm}/seed{seed}.csv",
    log:
        LOGS + "/train_more_sgd/{arm}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_more_sgd/{arm}-seed{seed}.tsv"
    wildcard_constraints:
        arm=arms_made_by("gradient"),
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/{arm}-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=recipe(
            "srne/train_more_sgd",
            seed=seed_label(),
            parents=srne.evolve.parents,
            generations=SRNE_ARMS.control_generations,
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
            seed=seed_label("leaky"),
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
        arm=arms_made_by("pretraining", "gradient"),
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=4000,
        runtime=30,
    params:
        recipe=recipe(
            "srne/evaluate_srne",
            generation=lambda wildcards: (
                SRNE_ARMS.control_generations if SRNE_ARMS[wildcards.arm].control_for else None
            ),
            **SRNE_SCORING,
        ),
    script:
        "../workflow/scripts/srne/evaluate_srne.py"


rule evaluate_trial:
    input:
        **SRNE_TEST_FILES,
        kept=rules.evolve_srne.output.kept,
        roster=rules.evolve_srne.output.roster,
    output:
        cases=SRNE_CASES + "/{arm}/seed{seed}.parquet",
        population=SRNE_CASES + "/{arm}/seed{seed}-population.parquet",
    log:
        LOGS + "/evaluate_trial/{arm}-seed{seed}.log",
    wildcard_constraints:
        arm=arms_made_by("evolution"),
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe("srne/evaluate_trial", **SRNE_SCORING),
    script:
        "../workflow/scripts/srne/evaluate_trial.py"
