# The target `quosr_extras`: controls, designs with few and noisy points, and sharp features.

# A condition is a number of points and a level of noise.
FOCUS_CONDITION = (quosr.budgets.focus_points, quosr.budgets.focus_noise)
ADAPTATION_CONDITIONS = sorted(
    {
        FOCUS_CONDITION,
        *((points, quosr.budgets.focus_noise) for points in quosr.budgets.room_points),
    }
)

features = quosr.features
FEATURES = DATA + "/features"
FEATURE_TEST = {"x_limit": quosr.corpus.x_limit, "points": features.points, "noise": features.noise}
FEATURE_SIZES = {
    "train": features.train,
    "validation": features.validation,
    "known": features.curves,
    "test": features.cases,
}


def arm_settings(wildcards):
    """Return what a job that scores any kind of design must know about its arm."""
    arm = quosr_arm(wildcards)
    return {"design": arm.design, "chooser": arm.chooser, "misled": arm.control == "misled"}


def noise_conditions(wildcards):
    """Return the conditions under which an arm is scored on a test set."""
    budgets = quosr.budgets
    if wildcards.test_set == "sweep":
        return sorted({(points, noise) for points in budgets.points for noise in budgets.noise})
    return (
        ADAPTATION_CONDITIONS if wildcards.arm in QUOSR_ARMS.at_every_budget else [FOCUS_CONDITION]
    )


def bayes_prior(wildcards):
    """Return the Bayesian design's prior. It is None for other arms, which a change then spares."""
    prior = {
        "score_limit": quosr.corpus.score_limit,
        "noise": quosr.budgets.focus_noise,
        "curves": quosr.budgets.curves,
    }
    return prior if quosr_arm(wildcards).chooser == "bayes" else None


def feature_design_files(wildcards):
    """Return the file from which an arm's design is made for the test set `features`."""
    arm = quosr_arm(wildcards)
    return {
        "query": f"{MODELS}/features/{arm.design}/seed{wildcards.seed}.safetensors",
        "adaptive": design_files(wildcards),
        "best_fixed": rules.rank_fixed_on_features.output,
    }.get(arm.chooser, [])


rule evaluate_controls:
    """Score the two regressors without a network: the commonest skeletons, and the true one."""
    input:
        cases=test_points_of,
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
        recipe=recipe(seed="evaluate {seed} {test_set}", controls=quosr.controls),
    script:
        "../../workflow/scripts/quosr/evaluate_controls.py"


rule train_policy:
    """Train the policy of `query_improved` on the score that it is tested by."""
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
            seed="policy {seed}",
            corpus=quosr.corpus,
            improved=quosr.improved,
            condition=FOCUS_CONDITION,
            skeletons=quosr.budgets.skeletons,
        ),
    script:
        "../../workflow/scripts/quosr/train_policy.py"


rule rank_fixed_designs:
    """Rank the fixed designs on validation cases, to choose `best_fixed`."""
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
            seed="fixed designs",
            x_limit=quosr.corpus.x_limit,
            skeletons=quosr.budgets.skeletons,
            conditions=ADAPTATION_CONDITIONS,
            cases=quosr.budgets.validation,
        ),
    script:
        "../../workflow/scripts/quosr/rank_fixed_designs.py"


rule evaluate_under_noise:
    """Score one design with few, noisy points."""
    input:
        design_source=design_files,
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
        "../../workflow/scripts/quosr/evaluate_under_noise.py"


rule summarise_noise:
    """Summarise the scores under noise."""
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
        recipe=recipe(),
    script:
        "../../workflow/scripts/quosr/summarise_quosr.py"


rule generate_features:
    """Draw curves that have one sharp feature at an unknown place."""
    output:
        FEATURES + "/{split}.parquet",
    log:
        LOGS + "/generate_features/{split}.log",
    localrule: True
    params:
        recipe=recipe(
            seed="features {split}",
            size=lambda wildcards: FEATURE_SIZES[wildcards.split],
            points=features.points,
            x_limit=quosr.corpus.x_limit,
        ),
    script:
        "../../workflow/scripts/quosr/generate_features.py"


rule train_feature_asker:
    """Train the paper's query network on those curves."""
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
    threads: settings.compute.threads
    resources:
        **compute(resume="features/{design}-seed{seed}"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            seed="query {seed}",
            corpus=quosr.corpus,
            query=lambda wildcards: quosr.query_of(wildcards.design),
        ),
    script:
        "../../workflow/scripts/quosr/train_quosr.py"


rule train_adaptive:
    """Train a query policy to imitate the Bayesian design on those curves."""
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
            seed="adaptive {seed}",
            test=FEATURE_TEST,
            adaptive=features.adaptive,
        ),
    script:
        "../../workflow/scripts/quosr/train_adaptive.py"


rule rank_fixed_on_features:
    """Rank the fixed designs on those curves' validation cases."""
    input:
        validation=FEATURES + "/validation.parquet",
        known=FEATURES + "/known.parquet",
    output:
        TABLES + "/quosr_fixed_on_features.csv",
    log:
        LOGS + "/rank_fixed_on_features.log",
    localrule: True
    params:
        recipe=recipe(seed="fixed designs", test=FEATURE_TEST),
    script:
        "../../workflow/scripts/quosr/rank_fixed_on_features.py"


rule evaluate_on_features:
    """Score one design on those curves."""
    input:
        design_source=feature_design_files,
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
            seed="noise {seed} features",
            arm=arm_settings,
            design=design_digest("uniform"),
            test=FEATURE_TEST,
        ),
    script:
        "../../workflow/scripts/quosr/evaluate_on_features.py"


rule summarise_features:
    """Summarise the scores on those curves, and where each design measured."""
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
        recipe=recipe(x_limit=quosr.corpus.x_limit),
    script:
        "../../workflow/scripts/quosr/summarise_features.py"


rule summarise_quosr_extras:
    """Summarise the extras. It reads the paper's arms too, in order to pair the extras with them."""
    input:
        cases=[
            *rules.summarise_quosr.input.cases,
            *score_files(
                rules.evaluate_symbolicgpt, [*QUOSR_ARMS.extra_designs, "uniform_shuffled"]
            ),
            *expand(
                rules.evaluate_fewer_points.output, arm=QUOSR_ARMS.extra_designs, seed=QUOSR_SEEDS
            ),
            *score_files(rules.evaluate_controls, ["uniform", "query"]),
        ],
        counts=SKELETON_COUNTS,
    output:
        cases=TABLES + "/quosr_extras_cases.parquet",
        summary=captioned(TABLES + "/quosr_extras_summary.csv", "QUOSR"),
    log:
        LOGS + "/summarise_quosr_extras.log",
    localrule: True
    params:
        recipe=recipe(papers_arms=[*QUOSR_ARMS.of_the_paper, *sorted(settings.predictions)]),
    script:
        "../../workflow/scripts/quosr/summarise_quosr.py"


rule tabulate_extra_variance:
    """Tabulate the latent variance of the extras' query networks."""
    input:
        **query_networks(QUOSR_ARMS.extra_designs),
        cases=expressions("quosr", "generated"),
    output:
        TABLES + "/quosr_extras_variance.csv",
    log:
        LOGS + "/tabulate_extra_variance.log",
    localrule: True
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
    params:
        recipe=recipe(
            seed="latent",
            design=design_code,
            arms=QUOSR_ARMS.with_query_network(QUOSR_ARMS.extra_designs),
        ),
    script:
        "../../workflow/scripts/quosr/tabulate_variance.py"
