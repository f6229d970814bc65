def cases_of(designs, ablations):
    """Return the scores of these main arms by every network, and of these ablations."""
    return [
        *scored(rules.evaluate_symbolicgpt, designs),
        *scored(rules.evaluate_symbolicgpt, ablations, range(quosr.ablation_seeds), ABLATION_SETS),
        *scored(rules.evaluate_nesymres, designs),
        *expand(
            rules.evaluate_fewer_points.output,
            arm=[arm for arm in designs if arm != "origin"],
            seed=QUOSR_SEEDS,
        ),
    ]


rule summarise_quosr:
    input:
        cases=[
            *cases_of(["origin", *QUOSR_ARMS.designs], QUOSR_ARMS.ablations),
            *own_cases(QUOSR_TEST_SETS),
        ],
        counts=SKELETON_COUNTS,
    output:
        cases=TABLES + "/quosr_cases.parquet",
        summary=captioned(TABLES + "/quosr_summary.csv", "QUOSR"),
    log:
        LOGS + "/summarise_quosr.log",
    localrule: True
    params:
        recipe=recipe("quosr/summarise_quosr"),
    script:
        "../workflow/scripts/quosr/summarise_quosr.py"


# It reads the paper's arms too, in order to pair the extras with them.
use rule summarise_quosr as summarise_quosr_extras with:
    input:
        cases=[
            *rules.summarise_quosr.input.cases,
            *cases_of(QUOSR_ARMS.extra_designs, QUOSR_ARMS.unguarded_ablations),
            *scored(rules.evaluate_symbolicgpt, ["uniform_shuffled"]),
            *scored(rules.evaluate_controls, QUOSR_ARMS.all_designs),
        ],
        counts=SKELETON_COUNTS,
        summaries=[rules.summarise_noise.output.summary, rules.summarise_features.output.summary],
    output:
        cases=TABLES + "/quosr_extras_cases.parquet",
        summary=captioned(TABLES + "/quosr_extras_summary.csv", "QUOSR"),
    log:
        LOGS + "/summarise_quosr_extras.log",
    params:
        recipe=recipe(
            "quosr/summarise_quosr", papers_arms=[*QUOSR_ARMS.of_the_paper, *sorted(PREDICTIONS)]
        ),


rule tabulate_queries:
    input:
        **{design: f"{DATA}/quosr/{design}/seed0/generated.parquet" for design in quosr.designs},
    output:
        TABLES + "/quosr_queries.csv",
    log:
        LOGS + "/tabulate_queries.log",
    localrule: True
    params:
        recipe=recipe("quosr/tabulate_queries", x_limit=quosr.corpus.x_limit),
    script:
        "../workflow/scripts/quosr/tabulate_queries.py"


rule tabulate_cases:
    input:
        uniform=DATA + "/quosr/uniform/seed0/generated.parquet",
        query=DATA + "/quosr/query/seed0/generated.parquet",
        scores=expand(
            rules.evaluate_symbolicgpt.output,
            arm=["uniform", "query"],
            seed=0,
            test_set="generated",
        ),
    output:
        TABLES + "/quosr_examples.csv",
    log:
        LOGS + "/tabulate_cases.log",
    localrule: True
    params:
        recipe=recipe("quosr/tabulate_cases", score_limit=quosr.corpus.score_limit),
    script:
        "../workflow/scripts/quosr/tabulate_cases.py"


rule tabulate_latent:
    input:
        **query_networks(QUOSR_ARMS.designs),
        by_form=expand(rules.train_quosr.output.model, design="query_expr", seed=0),
        cases=expressions("quosr", "generated"),
    output:
        embeddings=TABLES + "/quosr_embeddings.csv",
        variance=TABLES + "/quosr_variance.csv",
    log:
        LOGS + "/tabulate_latent.log",
    localrule: True
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
    params:
        recipe=recipe(
            "quosr/tabulate_latent",
            seed="latent",
            design=design_code,
            arms=QUOSR_ARMS.asking(QUOSR_ARMS.designs),
        ),
    script:
        "../workflow/scripts/quosr/tabulate_latent.py"


rule tabulate_extra_variance:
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
            "quosr/tabulate_variance",
            seed="latent",
            design=design_code,
            arms=QUOSR_ARMS.asking(QUOSR_ARMS.extra_designs),
        ),
    script:
        "../workflow/scripts/quosr/tabulate_variance.py"
