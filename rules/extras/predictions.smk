# A researcher's own method: the points to give it, and its formulas score_files as an arm.

from askfit.pipeline.config import QUOSR_TEST_SETS as QUOSR_SET_NAMES


wildcard_constraints:
    named_set="|".join([*QUOSR_SET_NAMES, *SRNE_TEST_SETS]),


def measured_cases(wildcards):
    """Return a test set with its points. QUOSR's have those of `uniform` at seed 0."""
    if wildcards.named_set in QUOSR_SET_NAMES:
        return f"{DATA}/quosr/uniform/seed0/{wildcards.named_set}.parquet"
    return expressions("srne", wildcards.named_set)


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
        recipe=recipe(
            srne_x_limit=lambda wildcards: (
                None if wildcards.named_set in QUOSR_SET_NAMES else srne.corpus.x_limit
            ),
        ),
    script:
        "../../workflow/scripts/pipeline/score_predictions.py"
