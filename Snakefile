from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/overview.rst"


# Merges config.yaml, the preset, --configfile and --config, in that order, and checks the result.
include: "rules/config.smk"
include: "rules/common.smk"
include: "rules/expressions.smk"
include: "rules/quosr.smk"
include: "rules/srne.smk"
include: "rules/baselines.smk"
include: "rules/figures.smk"


rule quosr:
    input:
        rules.summarise_quosr.output,
        rules.plot_quosr_figure2.output,
        rules.plot_quosr_queries.output,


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
