from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
# The stages of the two papers, in order.
include: "rules/expressions.smk"
include: "rules/quosr.smk"
include: "rules/srne.smk"
include: "rules/baselines.smk"
include: "rules/figures.smk"
# What goes beyond the papers. The default target runs none of it, unless the config asks.
include: "rules/extras/quosr.smk"
include: "rules/extras/srne.smk"
include: "rules/extras/online.smk"
include: "rules/extras/benchmark.smk"
include: "rules/extras/srbench.smk"
include: "rules/extras/methods.smk"
include: "rules/extras/comparison.smk"
include: "rules/extras/publishing.smk"
include: "rules/extras/rehearsal.smk"
include: "rules/hooks.smk"


report: report_page()


rule quosr:
    """Make the tables and figures of the QUOSR paper."""
    input:
        study_files("quosr"),
        COMPARISON_OF_A_NAMED_RUN,


rule srne:
    """Make the tables and figures of the SRNE paper."""
    input:
        study_files("srne"),
        SCORES_ON_OWN_EQUATIONS,
        COMPARISON_OF_A_NAMED_RUN,


rule figures:
    """Make the tables and figures of both papers, and judge their claims."""
    default_target: True
    input:
        rules.quosr.input,
        rules.srne.input,
        rules.claims.output,
        COMPARISON_OF_METHODS,


rule quosr_extras:
    """Run QUOSR's controls, and test its designs under noise and on sharp features."""
    input:
        study_files("quosr_extras"),


rule srne_extras:
    """Run SRNE's controls and variants, and the repaired method."""
    input:
        study_files("srne_extras"),


rule srne_full_size:
    """Pretrain and evolve one SRNE network of the paper's size, whatever the preset."""
    input:
        study_files("srne_full_size"),


rule online:
    """Compare ways to choose points, on laws of two to four variables."""
    input:
        study_files("online"),


rule engine:
    """Train the search behind `askfit fit`, and test it beside PySR and Operon."""
    input:
        study_files("engine"),


rule srbench:
    """Test that search by SRBench's rules, beside PySR and Operon."""
    input:
        study_files("srbench"),


rule extras:
    """Run both papers' extras, and the fitting tool's benchmark."""
    input:
        rules.quosr_extras.input,
        rules.srne_extras.input,
        rules.engine.input,
