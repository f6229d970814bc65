rule summarise_srne:
    input:
        cases=[
            *srne_cases("pretrained", srne.seeds),
            *(srne_cases(arm, srne.trials) for arm in ["srne", "ce_only", "more_sgd"]),
            *srne_cases("leaky", srne.leaky_seeds),
            *expand(rules.evaluate_rival.output, arm=RIVALS),
            *PYSR_CASES,
            *own_cases(SRNE_SET_NAMES),
        ],
        populations=expand(rules.evaluate_trial.output.population, arm="srne", seed=TRIALS),
        pretrained=srne_curves("pretrained", srne.seeds),
        srne=srne_curves("srne", srne.trials),
        ce_only=srne_curves("ce_only", srne.trials),
        extras=once_wanted("srne", REPAIR_SUMMARY, [REPAIR_SUMMARY]),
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
        recipe=recipe("srne/summarise_srne", x_limit=srne.corpus.x_limit),
    script:
        "../workflow/scripts/srne/summarise_srne.py"


# It trains a network for a tenth of pretraining, which is too much for a login node.
rule tabulate_stages:
    input:
        train=expressions("srne", "train"),
        validation=expressions("srne", "validation"),
        held_out=expressions("srne", "held_out"),
        benchmark=expressions("srne", "benchmark"),
        kept=expand(rules.evolve_srne.output.kept, seed=0),
        evolved=expand(rules.evolve_srne.output.model, seed=0),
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
