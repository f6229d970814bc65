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
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/pretrained-seed{seed}"),
        gpu=1,
        mem_mb=per_attempt(8000),
        runtime=per_attempt(30),
    params:
        recipe=recipe(
            "pretrain_srne", seed="pretrain srne {seed}", model=srne.model, training=srne.pretrain
        ),
    script:
        "../workflow/scripts/pretrain_srne.py"


# Here `seed` numbers the trial.
rule evolve_srne:
    input:
        pool=expand(rules.pretrain_srne.output.model, seed=range(srne.seeds)),
        cases=expressions("srne", "evolution"),
        validation=expressions("srne", "validation"),
    output:
        model=MODELS + "/srne/srne/seed{seed}.safetensors",
        curve=TABLES + "/curves/srne/srne/seed{seed}.csv",
    log:
        LOGS + "/evolve_srne/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evolve_srne/seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/srne-seed{seed}"),
        gpu=1,
        mem_mb=per_attempt(12000),
        runtime=per_attempt(240),
    params:
        # The recipe keys the resume state. Leaving the generations out lets a trial be continued.
        recipe=recipe(
            "evolve_srne",
            seed="evolve {seed}",
            breeding=srne.evolve.model_dump(include=set(Breeding.model_fields)),
        ),
        generations=srne.evolve.generations,
    script:
        "../workflow/scripts/evolve_srne.py"


rule evaluate_srne:
    input:
        **{name: expressions("srne", name) for name in SRNE_TEST_SETS},
        model=MODELS + "/srne/{arm}/seed{seed}.safetensors",
    output:
        TABLES + "/cases/srne/{arm}/seed{seed}.parquet",
    log:
        LOGS + "/evaluate_srne/{arm}-seed{seed}.log",
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=per_attempt(4000),
        runtime=per_attempt(30),
    params:
        recipe=recipe("evaluate_srne", x_limit=srne.corpus.x_limit, test_sets=SRNE_TEST_SETS),
    script:
        "../workflow/scripts/evaluate_srne.py"


rule summarise_srne:
    input:
        cases=[
            *expand(rules.evaluate_srne.output, arm="pretrained", seed=range(srne.seeds)),
            *expand(rules.evaluate_srne.output, arm="srne", seed=range(srne.trials)),
            *[TABLES + "/cases/srne/pysr.parquet"] * pysr.enabled,
        ],
        pretraining=expand(rules.pretrain_srne.output.curve, seed=range(srne.seeds)),
        evolution=expand(rules.evolve_srne.output.curve, seed=range(srne.trials)),
    output:
        cases=TABLES + "/srne_cases.parquet",
        summary=captioned(TABLES + "/srne_summary.csv", "SRNE"),
        history=TABLES + "/srne_history.csv",
        times=TABLES + "/srne_times.csv",
    log:
        LOGS + "/summarise_srne.log",
    localrule: True
    params:
        recipe=recipe("summarise_srne"),
    script:
        "../workflow/scripts/summarise_srne.py"
