# The variants have a summary of their own, since each is paired with its own initial networks.
TRIAL_ARMS = [
    arm for arm in SRNE_ARMS.made_by("evolution", "gradient") if arm not in SRNE_ARMS.variants
]
PAPERS_TRIAL_ARMS = [arm for arm in TRIAL_ARMS if SRNE_ARMS[arm].target == srne_arms.PAPER]
PARETO_ARMS = [arm for arm in TRIAL_ARMS if arm in PARETO]
CASES_WITHOUT_TRIALS = [
    *srne_cases(SRNE_ARMS.made_by("pretraining", "leak")),
    *expand(rules.evaluate_rival.output, arm=NEURAL_BASELINES),
    *PYSR_CASES,
    *own_cases(SRNE_SET_NAMES),
]
VARIANTS_SUMMARY = [rules.summarise_variants.output.summary] if SRNE_ARMS.variants else []


def evolved_among(arms):
    return [arm for arm in arms if SRNE_ARMS[arm].method == "evolution"]


def trial_results(arms):
    """Return the curves of these arms' trials, and the last populations of all but the controls."""
    evolved = evolved_among(arms)
    main = [arm for arm in evolved if not SRNE_ARMS[arm].control_for]
    return srne_curves(evolved) | {"populations": srne_cases(main, ending="-population")}


def summary_recipe(arms, target):
    return recipe(
        "srne/summarise_srne",
        x_limit=srne.corpus.x_limit,
        evolved=evolved_among(arms),
        target=target,
    )


rule summarise_srne:
    input:
        **trial_results(PAPERS_TRIAL_ARMS),
        **srne_curves(["pretrained"]),
        cases=[*CASES_WITHOUT_TRIALS, *srne_cases(PAPERS_TRIAL_ARMS)],
        summaries=[],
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
        recipe=summary_recipe(PAPERS_TRIAL_ARMS, srne_arms.PAPER),
    script:
        "../workflow/scripts/srne/summarise_srne.py"


# It reads the paper's arms too, in order to pair the extras with them.
use rule summarise_srne as summarise_srne_extras with:
    input:
        **trial_results(TRIAL_ARMS),
        **srne_curves(["pretrained"]),
        cases=[*CASES_WITHOUT_TRIALS, *srne_cases(TRIAL_ARMS)],
        summaries=[rules.summarise_repair.output.summary, *VARIANTS_SUMMARY],
    output:
        cases=TABLES + "/srne_extras_cases.parquet",
        summary=captioned(TABLES + "/srne_extras_summary.csv", "SRNE"),
        tests=TABLES + "/srne_extras_tests.csv",
        history=TABLES + "/srne_extras_history.csv",
        fronts=TABLES + "/srne_extras_fronts.csv",
        times=TABLES + "/srne_extras_times.csv",
    log:
        LOGS + "/summarise_srne_extras.log",
    params:
        recipe=summary_recipe(TRIAL_ARMS, srne_arms.EXTRAS),


# The same tables for `srne_pareto` with its controls and variants alone, for `publish_srne_pareto`.
use rule summarise_srne as summarise_pareto with:
    input:
        **trial_results(PARETO_ARMS),
        pretrained=srne_curves(["pretrained"])["pretrained"][: srne.pareto_trials],
        cases=srne_cases(PARETO_ARMS),
        summaries=VARIANTS_SUMMARY,
    output:
        **{
            name: f"{TABLES}/srne_pareto/srne_{name}.csv"
            for name in ["summary", "tests", "history", "fronts", "failures", "times"]
        },
        cases=TABLES + "/srne_pareto/srne_cases.parquet",
    log:
        LOGS + "/summarise_pareto.log",
    params:
        recipe=summary_recipe(PARETO_ARMS, target=None),


# It trains a network for a tenth of pretraining, which is too much for a login node.
rule tabulate_stages:
    input:
        train=expressions("srne", "train"),
        validation=expressions("srne", "validation"),
        held_out=expressions("srne", "held_out"),
        benchmark=expressions("srne", "benchmark"),
        kept=expand(rules.evolve_srne.output.kept, arm=PARETO.arm, seed=0),
        evolved=expand(rules.evolve_srne.output.model, arm=PARETO.arm, seed=0),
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
            seed=SRNE_ARMS["pretrained"].seed_label + " 0",
            model=srne.model,
            training=srne.pretrain,
            x_limit=srne.corpus.x_limit,
        ),
    script:
        "../workflow/scripts/srne/tabulate_stages.py"
