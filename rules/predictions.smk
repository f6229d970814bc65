# A researcher's own method: the points to give it, and its formulas scored as an arm.

from askfit.pipeline.config import QUOSR_TEST_SETS as QUOSR_SET_NAMES

SRNE_SET_NAMES = ["evolution", "held_out", "novel", "benchmark"]


wildcard_constraints:
    own_set="|".join([*QUOSR_SET_NAMES, *SRNE_SET_NAMES]),


def measured_cases(wildcards):
    """QUOSR's test sets come with the points of `uniform` at seed 0."""
    if wildcards.own_set in QUOSR_SET_NAMES:
        return f"{DATA}/quosr/uniform/seed0/{wildcards.own_set}.parquet"
    return expressions("srne", wildcards.own_set)


def own_cases(test_sets):
    return [
        f"{TABLES}/cases/own/{arm}-{name}.parquet"
        for arm, files in sorted(PREDICTIONS.items())
        for name in test_sets
        if name in files
    ]


rule export_test_points:
    input:
        measured_cases,
    output:
        f"{RESULTS}/test_points/{{own_set}}.csv",
    log:
        LOGS + "/export_test_points/{own_set}.log",
    localrule: True
    params:
        recipe=recipe("pipeline/export_test_points"),
    script:
        "../workflow/scripts/pipeline/export_test_points.py"


rule test_points:
    input:
        expand(rules.export_test_points.output, own_set=[*QUOSR_TEST_SETS, *SRNE_SET_NAMES]),


rule score_predictions:
    input:
        formulas=lambda wildcards: PREDICTIONS[wildcards.arm][wildcards.own_set],
        cases=measured_cases,
    output:
        TABLES + "/cases/own/{arm}-{own_set}.parquet",
    log:
        LOGS + "/score_predictions/{arm}-{own_set}.log",
    localrule: True
    params:
        recipe=recipe(
            "pipeline/score_predictions",
            srne_x_limit=lambda wildcards: (
                None if wildcards.own_set in QUOSR_SET_NAMES else srne.corpus.x_limit
            ),
        ),
    script:
        "../workflow/scripts/pipeline/score_predictions.py"
