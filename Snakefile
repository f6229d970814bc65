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
include: "rules/srne.smk"
include: "rules/baselines.smk"
include: "rules/figures.smk"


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
        noise_figure_if_wanted,


rule srne:
    input:
        rules.summarise_srne.output,
        rules.plot_srne_figure3.output,
        rules.plot_srne_figure4.output,
        rules.plot_srne_table2.output,


rule figures:
    default_target: True
    input:
        rules.quosr.input,
        rules.srne.input,


rule extras:
    input:
        rules.summarise_quosr.output,
        rules.plot_quosr_noise.output,
