# The test set `features`, where adapting must pay. All of it is under the target `quosr_extras`.

features = quosr.features
FEATURES = DATA + "/features"
FEATURE_TEST = {"x_limit": quosr.corpus.x_limit, "points": features.points, "noise": features.noise}
FEATURE_SIZES = {
    "train": features.train,
    "validation": features.validation,
    "known": features.curves,
    "test": features.cases,
}


def feature_asker_of(wildcards):
    """Return the file from which an arm's design is made, for this test set."""
    arm = quosr_arm(wildcards)
    return {
        "query": f"{MODELS}/features/{arm.design}/seed{wildcards.seed}.safetensors",
        "adaptive": asker_of(wildcards),
        "best_fixed": rules.rank_fixed_on_features.output,
    }.get(arm.chooser, [])


rule generate_features:
    output:
        FEATURES + "/{split}.parquet",
    log:
        LOGS + "/generate_features/{split}.log",
    localrule: True
    params:
        recipe=recipe(
            "quosr/generate_features",
            seed="features {split}",
            size=lambda wildcards: FEATURE_SIZES[wildcards.split],
            points=features.points,
            x_limit=quosr.corpus.x_limit,
        ),
    script:
        "../workflow/scripts/quosr/generate_features.py"


use rule train_quosr as train_feature_asker with:
    input:
        train=FEATURES + "/train.parquet",
        validation=FEATURES + "/validation.parquet",
    output:
        model=MODELS + "/features/{design}/seed{seed}.safetensors",
        curve=TABLES + "/curves/features/{design}/seed{seed}.csv",
    log:
        LOGS + "/train_feature_asker/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_feature_asker/{design}-seed{seed}.tsv"
    resources:
        **compute(resume="features/{design}-seed{seed}"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,


rule train_adaptive:
    input:
        train=FEATURES + "/train.parquet",
        validation=FEATURES + "/validation.parquet",
        known=FEATURES + "/known.parquet",
    output:
        model=MODELS + "/adaptive/{arm}/seed{seed}.safetensors",
        curve=TABLES + "/curves/adaptive/{arm}/seed{seed}.csv",
    log:
        LOGS + "/train_adaptive/{arm}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_adaptive/{arm}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="adaptive/{arm}-seed{seed}", device="cpu"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            "quosr/train_adaptive",
            seed="adaptive {seed}",
            test=FEATURE_TEST,
            adaptive=features.adaptive,
        ),
    script:
        "../workflow/scripts/quosr/train_adaptive.py"


rule rank_fixed_on_features:
    input:
        validation=FEATURES + "/validation.parquet",
        known=FEATURES + "/known.parquet",
    output:
        TABLES + "/quosr_fixed_on_features.csv",
    log:
        LOGS + "/rank_fixed_on_features.log",
    localrule: True
    params:
        recipe=recipe("quosr/rank_fixed_on_features", seed="fixed designs", test=FEATURE_TEST),
    script:
        "../workflow/scripts/quosr/rank_fixed_on_features.py"


rule evaluate_on_features:
    input:
        asker=feature_asker_of,
        cases=FEATURES + "/test.parquet",
        known=FEATURES + "/known.parquet",
    output:
        QUOSR_CASES + "/features/{arm}/seed{seed}.parquet",
    log:
        LOGS + "/evaluate_on_features/{arm}-seed{seed}.log",
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=4000,
        runtime=30,
    params:
        recipe=recipe(
            "quosr/evaluate_on_features",
            seed="noise {seed} features",
            arm=arm_settings,
            design=design_digest("uniform"),
            test=FEATURE_TEST,
        ),
    script:
        "../workflow/scripts/quosr/evaluate_on_features.py"


rule summarise_features:
    input:
        cases=expand(
            rules.evaluate_on_features.output, arm=QUOSR_ARMS.on_features, seed=QUOSR_SEEDS
        ),
        functions=FEATURES + "/test.parquet",
    output:
        summary=TABLES + "/quosr_features_summary.csv",
        closing_in=TABLES + "/quosr_closing_in.csv",
    log:
        LOGS + "/summarise_features.log",
    localrule: True
    params:
        recipe=recipe("quosr/summarise_features", x_limit=quosr.corpus.x_limit),
    script:
        "../workflow/scripts/quosr/summarise_features.py"
