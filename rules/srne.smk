# SRNE: pretrain the networks, evolve them, and score them without the paper's label leak.
# askfit.studies.srne.arms has the table of arms.

from askfit.studies.srne import arms as srne_arms
from askfit.studies.srne.arms import FULL_SIZE, NEURAL_BASELINES, PARETO
from askfit.studies.srne.settings import Breeding

SRNE_ARMS = srne_arms.ArmTable(srne)
SRNE_CASES = TABLES + "/cases/srne"
SRNE_TEST_SETS = ["evolution", "held_out", "novel", "benchmark"]
SRNE_TEST_FILES = {name: expressions("srne", name) for name in SRNE_TEST_SETS}
SRNE_SCORING = {"x_limit": srne.corpus.x_limit, "test_sets": SRNE_TEST_SETS}


def arms_made_by(*methods):
    """Return the constraint that lets the wildcard `arm` match only the arms of these methods."""
    return "|".join(SRNE_ARMS.made_by(*methods))


def seed_label(arm=None):
    """Return the function that names a job's random draws. By default the arm is a wildcard."""
    return lambda wildcards: f"{SRNE_ARMS[arm or wildcards.arm].seed_label} {wildcards.seed}"


def initial_networks(wildcards):
    """Return the pretrained networks from which a trial draws its first population."""
    seeds = SRNE_ARMS.pool(wildcards.arm, int(wildcards.seed))
    return expand(MODELS + "/srne/pretrained/seed{seed}.safetensors", seed=seeds)


def breeding_of(wildcards):
    """Return the settings by which an arm makes children."""
    return srne.variant(wildcards.arm).model_dump(include=set(Breeding.model_fields))


def short_pretraining_of(wildcards):
    """Return the training of a variant's own initial network, or None if it has none."""
    epochs = srne.variant(wildcards.arm).founder_epochs
    return epochs and srne.pretrain.model_copy(update={"epochs": epochs})


def has_fresh_equations(wildcards):
    """Return whether an arm scores each generation on new equations."""
    return SRNE_ARMS[wildcards.arm].selection.fresh_equations


def srne_curves(arms):
    """Return each arm's loss curves, by its name."""
    pattern = TABLES + "/curves/srne/{arm}/seed{seed}.csv"
    return {arm: expand(pattern, arm=arm, seed=range(SRNE_ARMS.runs(arm))) for arm in arms}


def srne_cases(arms, ending=""):
    """Return the scores of every seed or trial of these arms."""
    return [
        f"{SRNE_CASES}/{arm}/seed{seed}{ending}.parquet"
        for arm in arms
        for seed in range(SRNE_ARMS.runs(arm))
    ]


def evolved_among(arms):
    """Return those of the arms that are evolved."""
    return [arm for arm in arms if SRNE_ARMS[arm].method == "evolution"]


def trial_results(arms):
    """Return the curves of these arms' trials, and the last populations of all but the controls."""
    evolved = evolved_among(arms)
    main = [arm for arm in evolved if not SRNE_ARMS[arm].control_for]
    return srne_curves(evolved) | {"populations": srne_cases(main, ending="-population")}


def summary_recipe(arms, target):
    """Return the recipe of a summary that reads these arms and writes the rows of `target`."""
    return recipe(x_limit=srne.corpus.x_limit, evolved=evolved_among(arms), target=target)


# The variants have a summary of their own, since each is paired with its own initial networks.
TRIAL_ARMS = [
    arm for arm in SRNE_ARMS.made_by("evolution", "gradient") if arm not in SRNE_ARMS.variants
]
PAPERS_TRIAL_ARMS = [arm for arm in TRIAL_ARMS if SRNE_ARMS[arm].target == srne_arms.PAPER]
PYSR_CASES = [SRNE_CASES + "/pysr.parquet"] if settings.baselines.pysr.enabled else []
CASES_WITHOUT_TRIALS = [
    *srne_cases(SRNE_ARMS.made_by("pretraining", "leak")),
    *expand(SRNE_CASES + "/rivals/{arm}.parquet", arm=NEURAL_BASELINES),
    *PYSR_CASES,
    *prediction_score_files(SRNE_TEST_SETS),
]


rule pretrain_srne:
    """Pretrain one of the networks from which evolution starts."""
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
    priority: 1  # The longest chain of jobs starts here.
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/pretrained-seed{seed}"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            seed=seed_label("pretrained"),
            model=srne.model,
            training=srne.pretrain,
        ),
    script:
        "../workflow/scripts/srne/pretrain_srne.py"


rule evolve_srne:
    """Run one trial of evolution. The wildcard `seed` numbers the trial."""
    input:
        pool=initial_networks,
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


rule run_leaky:
    """Rebuild the label leak for which the paper was retracted.

    Its scores are invalid on purpose, and it leaves no checkpoint that could be taken for a model.
    """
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
            seed=seed_label("leaky"),
            model=srne.model,
            training=srne.pretrain,
            **SRNE_SCORING,
        ),
    script:
        "../workflow/scripts/srne/run_leaky.py"


rule evaluate_srne:
    """Score one network that was trained by gradient descent."""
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
            generation=lambda wildcards: (
                SRNE_ARMS.control_generations if SRNE_ARMS[wildcards.arm].control_for else None
            ),
            **SRNE_SCORING,
        ),
    script:
        "../workflow/scripts/srne/evaluate_srne.py"


rule evaluate_trial:
    """Score a trial's best individuals and its last population."""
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
        arm=arms_made_by("evolution") + "|" + FULL_SIZE,
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(**SRNE_SCORING),
    script:
        "../workflow/scripts/srne/evaluate_trial.py"


rule summarise_srne:
    """Summarise each arm's scores, the significance tests and the course of the trials."""
    input:
        **trial_results(PAPERS_TRIAL_ARMS),
        **srne_curves(["pretrained"]),
        cases=[*CASES_WITHOUT_TRIALS, *srne_cases(PAPERS_TRIAL_ARMS)],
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


rule tabulate_stages:
    """Tabulate what a network writes from untrained to evolved, for the paper's Figure 7.

    It trains for a tenth of pretraining, which is too much for a login node.
    """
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
            seed=SRNE_ARMS["pretrained"].seed_label + " 0",
            model=srne.model,
            training=srne.pretrain,
            x_limit=srne.corpus.x_limit,
        ),
    script:
        "../workflow/scripts/srne/tabulate_stages.py"
