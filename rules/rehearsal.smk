# A few steps of every kind of GPU job, and from them the cost of the whole run.

from askfit.pipeline.folders import rehearsal_folder
from askfit.pipeline.rehearsal import GPU_RULES

REHEARSAL = rehearsal_folder(RESULTS)


rule rehearse_rule:
    output:
        f"{REHEARSAL}/{{rehearsed}}.csv",
    log:
        f"{REHEARSAL}/logs/{{rehearsed}}.log",
    wildcard_constraints:
        rehearsed="|".join(GPU_RULES),
    threads: settings.compute.threads
    resources:
        **compute(),
        gpu=GPUS,
        mem_mb=16000,
        runtime=10 if GPUS else 60,
    params:
        recipe=recipe(config=settings),
    script:
        "../workflow/scripts/pipeline/rehearse_rule.py"


rule rehearse:
    input:
        expand(rules.rehearse_rule.output, rehearsed=GPU_RULES),
    log:
        f"{REHEARSAL}/logs/rehearse.log",
    localrule: True
    params:
        recipe=recipe(config=settings),
        folder=str(REHEARSAL),
    script:
        "../workflow/scripts/pipeline/report_rehearsal.py"
