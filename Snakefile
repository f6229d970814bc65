from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/overview.rst"


include: "rules/common.smk"
# The stages of the two papers, in order.
include: "rules/expressions.smk"
include: "rules/quosr.smk"
include: "rules/srne.smk"
include: "rules/baselines.smk"
include: "rules/figures.smk"
# What goes beyond the papers. The default target runs none of it.
include: "rules/extras/quosr.smk"
include: "rules/extras/srne.smk"
include: "rules/extras/benchmark.smk"
include: "rules/extras/predictions.smk"
include: "rules/extras/comparison.smk"
include: "rules/extras/publishing.smk"
include: "rules/extras/rehearsal.smk"
include: "rules/hooks.smk"


rule quosr:
    """Make the tables and figures of the QUOSR paper."""
    input:
        rules.summarise_quosr.output,
        figure_files("quosr"),
        COMPARISON_OF_A_NAMED_RUN,


rule srne:
    """Make the tables and figures of the SRNE paper."""
    input:
        rules.summarise_srne.output,
        rules.tabulate_overlap.output,
        figure_files("srne"),
        COMPARISON_OF_A_NAMED_RUN,


rule figures:
    """Make the tables and figures of both papers."""
    default_target: True
    input:
        rules.quosr.input,
        rules.srne.input,


rule quosr_extras:
    """Run QUOSR's controls, and test its designs under noise and on sharp features."""
    input:
        rules.summarise_quosr_extras.output,
        rules.tabulate_extra_variance.output,
        figure_files("quosr", extra=True),


rule srne_extras:
    """Run SRNE's controls and variants, and the repaired method."""
    input:
        rules.summarise_srne_extras.output,
        figure_files("srne", extra=True),


rule engine:
    """Train the search behind `askfit fit`, and test it beside PySR and Operon."""
    input:
        rules.summarise_engine.output,
        figure_files("engine"),


rule extras:
    """Run everything that goes beyond the two papers."""
    input:
        rules.quosr_extras.input,
        rules.srne_extras.input,
        rules.engine.input,
