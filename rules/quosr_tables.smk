rule summarise_quosr:
    input:
        cases=[
            *scored(rules.evaluate_symbolicgpt, ["origin", *quosr.designs, "uniform_shuffled"]),
            *ablations_scored(quosr.ablations),
            *scored(rules.evaluate_nesymres, ["origin", *quosr.designs]),
            *scored(rules.evaluate_controls, quosr.designs),
            *expand(rules.evaluate_fewer_points.output, arm=quosr.designs, seed=QUOSR_SEEDS),
            *own_cases(QUOSR_TEST_SETS),
        ],
        unguarded=once_wanted("quosr", NOISE_SUMMARY, ablations_scored(UNGUARDED_ABLATIONS)),
        counts=SKELETON_COUNTS,
        extras=once_wanted("quosr", NOISE_SUMMARY, [NOISE_SUMMARY, FEATURES_SUMMARY]),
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
        **{
            arm: expand(rules.train_quosr.output.model, design=arm, seed=QUOSR_SEEDS)
            for arm in LATENT_ARMS
        },
        by_form=expand(rules.train_quosr.output.model, design="query_expr", seed=0),
        cases=expressions("quosr", "generated"),
    output:
        embeddings=TABLES + "/quosr_embeddings.csv",
        variance=TABLES + "/quosr_variance.csv",
    log:
        LOGS + "/tabulate_latent.log",
    localrule: True
    resources:
        **compute(device="cpu"),
    params:
        recipe=recipe("quosr/tabulate_latent", seed="latent", design=design_code, arms=LATENT_ARMS),
    script:
        "../workflow/scripts/quosr/tabulate_latent.py"
