# A researcher's own methods, given as formulas under `predictions`, or as code under `methods`.
# The rules of quosr.smk run a design of theirs, as they run any other. The last rules test SRNE
# on a researcher's own equations.

from askfit.pipeline.config import QUOSR_TEST_SETS as QUOSR_SET_NAMES
from askfit.studies.quosr.paper import departures_of, describe_query


wildcard_constraints:
    named_set="|".join([*QUOSR_SET_NAMES, *SRNE_TEST_SETS]),


def measured_cases(wildcards):
    """Return a test set with its points. QUOSR's have those of `uniform` at seed 0."""
    if wildcards.named_set in QUOSR_SET_NAMES:
        return f"{DATA}/quosr/uniform/seed0/{wildcards.named_set}.parquet"
    return expressions("srne", wildcards.named_set)


def srne_x_limit(wildcards):
    """Return the largest |x| of SRNE's corpus for one of its test sets, and None for QUOSR's."""
    return None if wildcards.named_set in QUOSR_SET_NAMES else srne.corpus.x_limit


rule export_test_points:
    """Write one test set's points as a CSV file."""
    input:
        measured_cases,
    output:
        f"{RESULTS}/test_points/{{named_set}}.csv",
    log:
        LOGS + "/export_test_points/{named_set}.log",
    localrule: True
    params:
        recipe=recipe(),
    script:
        "../../workflow/scripts/pipeline/export_test_points.py"


rule test_points:
    """Write the points of every test set, for a method of your own."""
    input:
        expand(rules.export_test_points.output, named_set=[*QUOSR_TEST_SETS, *SRNE_TEST_SETS]),


rule score_predictions:
    """Score a file of formulas that `predictions` names."""
    input:
        formulas=lambda wildcards: NAMED_FILES.predictions[wildcards.arm][wildcards.named_set],
        cases=measured_cases,
    output:
        TABLES + "/cases/own/{arm}-{named_set}.parquet",
    log:
        LOGS + "/score_predictions/{arm}-{named_set}.log",
    localrule: True
    params:
        recipe=recipe(srne_x_limit=srne_x_limit),
    script:
        "../../workflow/scripts/pipeline/score_predictions.py"


OWN_REGRESSORS = settings.methods.regressors
COMPARED_DESIGNS = [*QUOSR_ARMS.designs, *OWN_DESIGNS]


def cases_for_own_regressor(wildcards):
    """Return a test set with its points. SRNE's sets have only the uniform points of one seed."""
    if wildcards.named_set in QUOSR_SET_NAMES:
        return f"{DATA}/quosr/{wildcards.design}/seed{wildcards.seed}/{wildcards.named_set}.parquet"
    return expressions("srne", wildcards.named_set)


rule evaluate_own_regressor:
    """Score a regressor that `methods` names, on one test set under one design."""
    input:
        code=lambda wildcards: NAMED_FILES.methods[wildcards.regressor],
        cases=cases_for_own_regressor,
    output:
        TABLES + "/cases/methods/{regressor}/{design}-seed{seed}-{named_set}.parquet",
    log:
        LOGS + "/evaluate_own_regressor/{regressor}-{design}-seed{seed}-{named_set}.log",
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            seed="own regressor {seed} {named_set}",
            reference=lambda wildcards: OWN_REGRESSORS[wildcards.regressor],
            srne_x_limit=srne_x_limit,
        ),
    script:
        "../../workflow/scripts/pipeline/evaluate_own_regressor.py"


def own_regressor_scores(designs, seeds, test_sets):
    """Return the scores of every regressor that `methods` names."""
    return expand(
        rules.evaluate_own_regressor.output,
        regressor=OWN_REGRESSORS,
        design=designs,
        seed=seeds,
        named_set=test_sets,
    )


rule compare_methods:
    """Summarise the methods that `methods` names, each paired with the other arms."""
    input:
        quosr=score_files(rules.evaluate_symbolicgpt, COMPARED_DESIGNS),
        own_on_quosr=own_regressor_scores(COMPARED_DESIGNS, QUOSR_SEEDS, QUOSR_TEST_SETS),
        srne=rules.summarise_srne.output.cases if OWN_REGRESSORS else [],
        own_on_srne=own_regressor_scores("uniform", 0, SRNE_TEST_SETS),
    output:
        TABLES + "/methods_summary.csv",
    log:
        LOGS + "/compare_methods.log",
    localrule: True
    params:
        recipe=recipe(designs=sorted(OWN_DESIGNS)),
    script:
        "../../workflow/scripts/pipeline/compare_methods.py"


rule plot_methods:
    """Draw the methods that `methods` names beside the other arms."""
    input:
        rules.compare_methods.output,
    output:
        pdf=FIGURES + "/methods.pdf",
        png=captioned(FIGURES + "/methods.png", "Your methods"),
    log:
        LOGS + "/plot_methods.log",
    localrule: True
    params:
        recipe=recipe(
            own=sorted(NAMED_FILES.methods),
            note=f"Preset {settings.preset}. {describe_query(departures_of(quosr.query))}",
            dpi=settings.figures.dpi,
        ),
    script:
        "../../workflow/scripts/pipeline/plot_methods.py"


COMPARISON_OF_METHODS = rules.plot_methods.output if NAMED_FILES.methods else []


rule methods:
    """Run the designs and regressors that `methods` names, and compare them with the other arms."""
    input:
        lambda wildcards: COMPARISON_OF_METHODS
        or stop("The config names no method. Add one under methods.designs or methods.regressors."),


rule import_equations:
    """Sample cases from the equations of `srne.test.file`."""
    input:
        lambda wildcards: NAMED_FILES.equations or stop("The config has no srne.test.file."),
    output:
        DATA + "/srne/equations.parquet",
    log:
        LOGS + "/import_equations.log",
    localrule: True
    params:
        recipe=recipe(seed="equations", corpus=srne.corpus, samples=srne.test.benchmark),
    script:
        "../../workflow/scripts/srne/import_equations.py"


rule export_equations:
    """Write those cases' points for PySR."""
    input:
        rules.import_equations.output,
    output:
        expand(DATA + "/pysr/equations-{shard}.json", shard=range(pysr.shards)),
    log:
        LOGS + "/export_equations.log",
    localrule: True
    params:
        recipe=recipe(seed="pysr", shards=pysr.shards),
    script:
        "../../workflow/scripts/srne/export_pysr_cases.py"


rule run_pysr_on_equations:
    """Run PySR on those cases, with the operators and the budget that it has on the benchmark."""
    input:
        launcher=ancient(PYSR_LAUNCHER),
        cases=DATA + "/pysr/equations-{shard}.json",
    output:
        DATA + "/pysr/equation_formulas-{shard}.json",
    log:
        LOGS + "/run_pysr_on_equations/{shard}.log",
    resources:
        resume_file=resume_file("pysr/equations-{shard}.json"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=pysr_recipe("srne", pysr),
    script:
        "../../workflow/scripts/common/launch_pysr.py"


rule summarise_equations:
    """Score the pretrained networks, the longest trials and PySR on those cases."""
    input:
        cases=rules.import_equations.output,
        pretrained=expand(rules.pretrain_srne.output.model, seed=range(srne.seeds)),
        srne_pareto=expand(
            rules.evolve_srne.output.model,
            arm=PARETO.arm,
            seed=range(min(srne.trials, srne.pareto_trials)),
        ),
        formulas=expand(
            rules.run_pysr_on_equations.output, shard=range(pysr.shards if pysr.enabled else 0)
        ),
        learned=[
            file
            for split in ["train", "validation", "evolution"]
            for file in expressions("srne", split)
        ],
    output:
        cases=TABLES + "/srne_equations_cases.parquet",
        summary=TABLES + "/srne_equations_summary.csv",
    log:
        LOGS + "/summarise_equations.log",
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=8000,
        runtime=60,
    params:
        recipe=recipe(x_limit=srne.corpus.x_limit, arms=["pretrained", PARETO.arm]),
    script:
        "../../workflow/scripts/srne/summarise_equations.py"


SCORES_ON_OWN_EQUATIONS = rules.summarise_equations.output if NAMED_FILES.equations else []
