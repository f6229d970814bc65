# Evolution from one founder a trial, with Pareto selection in every generation, and its controls.


use rule evolve_srne as evolve_pareto with:
    input:
        pool=founder_of,
        cases=expressions("srne", "evolution"),
        validation=expressions("srne", "validation"),
    output:
        **trial_files("srne_pareto"),
    log:
        LOGS + "/evolve_pareto/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evolve_pareto/seed{seed}.tsv"
    resources:
        **compute(resume="srne/srne_pareto-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=trial_recipe(
            "pareto {seed}", [0, srne.evolve.control_generations], always_pareto=True
        ),
        generations=pareto_generations,


use rule evolve_srne as evolve_pareto_control with:
    input:
        pool=founder_of,
        cases=expressions("srne", "evolution"),
        validation=expressions("srne", "validation"),
    output:
        **trial_files("ce_pareto_control"),
    log:
        LOGS + "/evolve_pareto_control/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evolve_pareto_control/seed{seed}.tsv"
    resources:
        **compute(resume="srne/ce_pareto_control-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=40,
    params:
        recipe=trial_recipe("pareto {seed}", numeric=False),
        generations=CONTROL_GENERATIONS,


# Like the other two, it keeps the network with the lowest CE on evolution's own equations.
use rule train_more_sgd as train_pareto_control with:
    input:
        pool=founder_of,
        train=expressions("srne", "train"),
        cases=expressions("srne", "evolution"),
        chooser=expressions("srne", "evolution"),
    output:
        model=MODELS + "/srne/sgd_pareto_control/seed{seed}.safetensors",
        curve=TABLES + "/curves/srne/sgd_pareto_control/seed{seed}.csv",
    log:
        LOGS + "/train_pareto_control/seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_pareto_control/seed{seed}.tsv"
    resources:
        **compute(resume="srne/sgd_pareto_control-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,


# The rest is under the target `srne_extras`.
rule evolve_variant:
    input:
        founder=founder_of,
        train=expressions("srne", "train"),
        cases=expressions("srne", "evolution"),
        validation=expressions("srne", "validation"),
        withheld=expressions("srne", "novel"),
    output:
        **trial_files("{arm}"),
    log:
        LOGS + "/evolve_variant/{arm}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evolve_variant/{arm}-seed{seed}.tsv"
    wildcard_constraints:
        arm="srne_pareto_[a-z0-9_]+",
    threads: settings.compute.threads
    resources:
        **compute(resume="srne/{arm}-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=120,
    params:
        recipe=recipe(
            "srne/evolve_variant",
            seed="pareto {seed}",
            method=lambda wildcards: srne.variant(wildcards.arm),
            generations=CONTROL_GENERATIONS,
            corpus=srne.corpus,
            training=srne.pretrain,
        ),
    script:
        "../workflow/scripts/srne/evolve_variant.py"


rule summarise_variants:
    input:
        **{arm: srne_curves(arm, srne.pareto.variant_trials) for arm in srne.pareto.variants},
        cases=[srne_cases(arm, srne.pareto.variant_trials) for arm in srne.pareto.variants],
    output:
        summary=VARIANTS_SUMMARY,
        history=TABLES + "/srne_variants_history.csv",
    log:
        LOGS + "/summarise_variants.log",
    localrule: True
    params:
        recipe=recipe("srne/summarise_variants"),
    script:
        "../workflow/scripts/srne/summarise_variants.py"
