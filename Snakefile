from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/overview.rst"


# Merges config.yaml, the preset, --configfile and --config, in that order, and checks the result.
include: "rules/config.smk"
include: "rules/common.smk"
include: "rules/expressions.smk"
include: "rules/quosr_arms.smk"
include: "rules/quosr_data.smk"
include: "rules/quosr_regressors.smk"
include: "rules/quosr_extras.smk"
include: "rules/quosr_tables.smk"
include: "rules/quosr_figures.smk"
include: "rules/srne_arms.smk"
include: "rules/srne.smk"
include: "rules/pysr.smk"
include: "rules/rivals.smk"
include: "rules/srne_extras.smk"
include: "rules/srne_tables.smk"
include: "rules/srne_figures.smk"
include: "rules/engine_training.smk"
include: "rules/engine_peers.smk"
include: "rules/engine_tests.smk"


rule quosr:
    input:
        rules.summarise_quosr.output,
        rules.plot_quosr_figure2.output,
        rules.plot_quosr_figure3.output,
        rules.plot_quosr_figure4.output,
        rules.plot_quosr_figure5.output,
        rules.plot_quosr_figure6.output,
        rules.plot_quosr_figure7.output,
        rules.plot_quosr_table1.output,
        rules.plot_quosr_table2.output,
        rules.plot_quosr_controls.output,
        rules.plot_quosr_differences.output,
        rules.plot_quosr_queries.output,
        once_wanted("quosr", NOISE_SUMMARY, rules.plot_quosr_noise.output),


rule srne:
    input:
        rules.summarise_srne.output,
        rules.tabulate_overlap.output,
        rules.plot_srne_figure2.output,
        rules.plot_srne_figure3.output,
        rules.plot_srne_figure4.output,
        rules.plot_srne_figure5.output,
        rules.plot_srne_figure6.output,
        rules.plot_srne_figure7.output,
        rules.plot_srne_table1.output,
        rules.plot_srne_table2.output,
        rules.plot_srne_controls.output,
        rules.plot_srne_leak.output,
        once_wanted("srne", REPAIR_SUMMARY, rules.plot_srne_repair.output),
        once_wanted("srne", REPAIR_SUMMARY, rules.plot_srne_repair_table.output),


rule figures:
    default_target: True
    input:
        rules.quosr.input,
        rules.srne.input,


rule quosr_extras:
    input:
        rules.summarise_quosr.output,
        rules.plot_quosr_noise.output,


rule srne_extras:
    input:
        rules.summarise_srne.output,
        rules.plot_srne_repair.output,
        rules.plot_srne_repair_table.output,


rule engine:
    input:
        rules.summarise_engine.output,
        rules.plot_engine_time.output,
        rules.plot_engine_designs.output,


rule extras:
    input:
        rules.quosr_extras.input,
        rules.srne_extras.input,
        rules.engine.input,
