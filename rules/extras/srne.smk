# The target `srne_extras`: the controls and variants of evolution, and the repaired method.
# The target `srne_full_size`, at the end of this file, is one trial at the paper's size.


def checkpoint_data_of(wildcards):
    """Return the set on which a gradient control chooses its last network.

    The control of `srne_pareto` uses the equations that evolution selects on.
    """
    return expressions("srne", "validation" if SRNE_ARMS[wildcards.arm].mixed_pool else "evolution")


rule train_more_sgd:
    """Spend a trial's compute on gradient descent from the same initial network."""
    input:
        pool=initial_networks,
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
            seed=seed_label(),
            parents=srne.evolve.parents,
            generations=SRNE_ARMS.control_generations,
            training=srne.pretrain,
        ),
    script:
        "../../workflow/scripts/srne/train_more_sgd.py"


rule train_repaired:
    """Train the repaired method, or one of its ablations."""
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
            seed=seed_label(),
            corpus=srne.corpus,
            method=lambda wildcards: srne.repaired.method_of(wildcards.arm),
        ),
    script:
        "../../workflow/scripts/srne/train_repaired.py"


rule evaluate_repaired:
    """Score the repaired method. It runs on one CPU thread, so its time compares with PySR's."""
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
            seed="sample {seed}",
            encoder=lambda wildcards: srne.repaired.method_of(wildcards.arm).encoder,
            sampling=srne.repaired.sampling,
            **SRNE_SCORING,
        ),
    script:
        "../../workflow/scripts/srne/evaluate_repaired.py"


rule summarise_repair:
    """Summarise the repaired method and its ablations."""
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
        recipe=recipe(),
    script:
        "../../workflow/scripts/srne/summarise_repair.py"


rule summarise_variants:
    """Summarise the variants of `srne_pareto`."""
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
        recipe=recipe(),
    script:
        "../../workflow/scripts/srne/summarise_variants.py"


rule summarise_srne_extras:
    """Summarise the extras. It reads the paper's arms too, in order to pair the extras with them."""
    input:
        **trial_results(TRIAL_ARMS),
        **srne_curves(["pretrained"]),
        cases=[*CASES_WITHOUT_TRIALS, *srne_cases(TRIAL_ARMS)],
    output:
        cases=TABLES + "/srne_extras_cases.parquet",
        summary=captioned(TABLES + "/srne_extras_summary.csv", "SRNE"),
        tests=TABLES + "/srne_extras_tests.csv",
        history=TABLES + "/srne_extras_history.csv",
        fronts=TABLES + "/srne_extras_fronts.csv",
        times=TABLES + "/srne_extras_times.csv",
    log:
        LOGS + "/summarise_srne_extras.log",
    localrule: True
    params:
        recipe=summary_recipe(TRIAL_ARMS, srne_arms.EXTRAS),
    script:
        "../../workflow/scripts/srne/summarise_srne.py"


rule pretrain_full_size:
    """Pretrain one network of the paper's size."""
    input:
        train=expressions("srne", "train"),
        validation=expressions("srne", "validation"),
    output:
        model=MODELS + "/srne/pretrained_full_size.safetensors",
        curve=TABLES + "/srne_full_size_pretraining.csv",
    log:
        LOGS + "/pretrain_full_size.log",
    benchmark:
        BENCHMARKS + "/pretrain_full_size.tsv"
    priority: 1  # The longest chain of jobs starts here.
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/pretrained_full_size"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            seed=SRNE_ARMS["pretrained"].seed_label + " 0",
            model=srne.full_size_model,
            training=srne.full_size_pretraining,
        ),
    script:
        "../../workflow/scripts/srne/pretrain_srne.py"


rule evolve_full_size:
    """Evolve that network, as the first trial of `srne_pareto` does."""
    input:
        pool=rules.pretrain_full_size.output.model,
        cases=expressions("srne", "evolution"),
        validation=expressions("srne", "validation"),
    output:
        model=MODELS + "/srne/{arm}/seed{seed}.safetensors",
        kept=MODELS + "/srne/{arm}/seed{seed}-kept.safetensors",
        roster=MODELS + "/srne/{arm}/seed{seed}-roster.parquet",
        curve=TABLES + "/curves/srne/{arm}/seed{seed}.csv",
    log:
        LOGS + "/evolve_full_size/{arm}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evolve_full_size/{arm}-seed{seed}.tsv"
    wildcard_constraints:
        arm=FULL_SIZE,
    priority: 1
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/{arm}-seed{seed}"),
        keep_state=0,
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=recipe(
            seed=seed_label(PARETO.arm),
            breeding=srne.breeding,
            selection=SRNE_ARMS[PARETO.arm].selection,
            milestones=[0],
            short_pretraining=None,
        ),
        generations=srne.full_size.generations,
    script:
        "../../workflow/scripts/srne/evolve_srne.py"


rule summarise_full_size:
    """Summarise that trial, paired with the network that it started from."""
    input:
        cases=f"{SRNE_CASES}/{FULL_SIZE}/seed0.parquet",
        srne_full_size=f"{TABLES}/curves/srne/{FULL_SIZE}/seed0.csv",
    output:
        summary=TABLES + "/srne_full_size_summary.csv",
        history=TABLES + "/srne_full_size_history.csv",
    log:
        LOGS + "/summarise_full_size.log",
    localrule: True
    params:
        recipe=recipe(),
    script:
        "../../workflow/scripts/srne/summarise_variants.py"
