rule summarise_srne:
    input:
        **{arm: srne_curves(arm, TRIALS_OF[arm]) for arm in EVOLVED},
        cases=[
            *srne_cases("pretrained", srne.seeds),
            *(srne_cases(arm, trials) for arm, trials in TRIALS_OF.items()),
            *srne_cases("leaky", srne.leaky_seeds),
            *expand(rules.evaluate_rival.output, arm=RIVALS),
            *PYSR_CASES,
            *own_cases(SRNE_SET_NAMES),
        ],
        populations=[
            expand(rules.evaluate_trial.output.population, arm=arm, seed=range(TRIALS_OF[arm]))
            for arm in ["srne", PARETO.arm]
        ],
        pretrained=srne_curves("pretrained", srne.seeds),
        extras=once_wanted("srne", REPAIR_SUMMARY, [REPAIR_SUMMARY], "srne_repair_table"),
        variants=once_wanted(
            "srne",
            VARIANTS_SUMMARY,
            [VARIANTS_SUMMARY] * bool(srne.pareto.variants),
            "srne_variants",
        ),
    output:
        cases=TABLES + "/srne_cases.parquet",
        summary=captioned(TABLES + "/srne_summary.csv", "SRNE"),
        tests=captioned(TABLES + "/srne_tests.csv", "SRNE"),
        history=TABLES + "/srne_history.csv",
        fronts=TABLES + "/srne_fronts.csv",
        failures=TABLES + "/srne_failures.csv",
        times=TABLES + "/srne_times.csv",
    log:
        LOGS + "/summarise_srne.log",
    localrule: True
    params:
        recipe=recipe("srne/summarise_srne", x_limit=srne.corpus.x_limit, evolved=EVOLVED),
    script:
        "../workflow/scripts/srne/summarise_srne.py"


# The same tables for `srne_pareto` with its controls and variants alone, for `publish_srne_pareto`.
use rule summarise_srne as summarise_pareto with:
    input:
        **{arm: srne_curves(arm, TRIALS_OF[arm]) for arm in EVOLVED if arm in PARETO},
        cases=[srne_cases(arm, trials) for arm, trials in TRIALS_OF.items() if arm in PARETO],
        populations=expand(
            rules.evaluate_trial.output.population, arm=PARETO.arm, seed=range(srne.pareto_trials)
        ),
        pretrained=srne_curves("pretrained", min(srne.pareto_trials, srne.seeds)),
        extras=[],
        variants=[VARIANTS_SUMMARY] * bool(srne.pareto.variants),
    output:
        **{
            name: f"{TABLES}/srne_pareto/srne_{name}.csv"
            for name in ["summary", "tests", "history", "fronts", "failures", "times"]
        },
        cases=TABLES + "/srne_pareto/srne_cases.parquet",
    log:
        LOGS + "/summarise_pareto.log",
    params:
        recipe=recipe(
            "srne/summarise_srne",
            x_limit=srne.corpus.x_limit,
            evolved=[arm for arm in EVOLVED if arm in PARETO],
        ),


# It trains a network for a tenth of pretraining, which is too much for a login node.
rule tabulate_stages:
    input:
        train=expressions("srne", "train"),
        validation=expressions("srne", "validation"),
        held_out=expressions("srne", "held_out"),
        benchmark=expressions("srne", "benchmark"),
        kept=expand(rules.evolve_pareto.output.kept, seed=0),
        evolved=expand(rules.evolve_pareto.output.model, seed=0),
    output:
        TABLES + "/srne_stages.csv",
    log:
        LOGS + "/tabulate_stages.log",
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/stages", device="cpu"),
        mem_mb=8000,
        runtime=60,
    params:
        recipe=recipe(
            "srne/tabulate_stages",
            seed="pretrain srne 0",
            model=srne.model,
            training=srne.pretrain,
            x_limit=srne.corpus.x_limit,
        ),
    script:
        "../workflow/scripts/srne/tabulate_stages.py"
