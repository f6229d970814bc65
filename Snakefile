from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/overview.rst"


# Merges config.yaml, the preset, --configfile and --config, in that order, and checks the result.
include: "rules/config.smk"
include: "rules/common.smk"
include: "rules/hooks.smk"
include: "rules/expressions.smk"
include: "rules/quosr_arms.smk"
include: "rules/quosr_data.smk"
include: "rules/quosr_regressors.smk"
include: "rules/quosr_extras.smk"
include: "rules/quosr_features.smk"
include: "rules/predictions.smk"
include: "rules/quosr_tables.smk"
include: "rules/srne_arms.smk"
include: "rules/srne.smk"
include: "rules/pysr.smk"
include: "rules/rivals.smk"
include: "rules/srne_extras.smk"
include: "rules/srne_tables.smk"
include: "rules/engine_training.smk"
include: "rules/engine_peers.smk"
include: "rules/engine_tests.smk"
include: "rules/engine_several.smk"
include: "rules/engine_tables.smk"
include: "rules/figures.smk"
include: "rules/publishing.smk"
include: "rules/runs.smk"
include: "rules/rehearsal.smk"


rule quosr:
    input:
        rules.summarise_quosr.output,
        figure_files("quosr"),
        COMPARISON_OF_A_NAMED_RUN,


rule srne:
    input:
        rules.summarise_srne.output,
        rules.tabulate_overlap.output,
        figure_files("srne"),
        COMPARISON_OF_A_NAMED_RUN,


rule figures:
    default_target: True
    input:
        rules.quosr.input,
        rules.srne.input,


rule quosr_extras:
    input:
        rules.summarise_quosr_extras.output,
        rules.tabulate_extra_variance.output,
        figure_files("quosr", extra=True),


rule srne_extras:
    input:
        rules.summarise_srne_extras.output,
        figure_files("srne", extra=True),


rule engine:
    input:
        rules.summarise_engine.output,
        figure_files("engine"),


rule extras:
    input:
        rules.quosr_extras.input,
        rules.srne_extras.input,
        rules.engine.input,
