rule plot_quosr_figure2:
    input:
        summary=rules.summarise_quosr.output.summary,
    output:
        **figure("quosr_figure2", "QUOSR"),
    log:
        LOGS + "/plot_quosr_figure2.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_figure2", dpi=settings.figures.dpi, designs=quosr.designs),
    script:
        "../workflow/scripts/plot_quosr_figure2.py"


rule plot_quosr_figure3:
    input:
        summary=rules.summarise_quosr.output.summary,
    output:
        **figure("quosr_figure3", "QUOSR"),
    log:
        LOGS + "/plot_quosr_figure3.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_figure3", dpi=settings.figures.dpi, designs=quosr.designs),
    script:
        "../workflow/scripts/plot_quosr_figure3.py"


rule plot_quosr_figure4:
    input:
        embeddings=rules.tabulate_latent.output.embeddings,
    output:
        **figure("quosr_figure4", "QUOSR"),
    log:
        LOGS + "/plot_quosr_figure4.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_figure4", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_quosr_figure4.py"


rule plot_quosr_figure5:
    input:
        examples=rules.tabulate_cases.output,
    output:
        **figure("quosr_figure5", "QUOSR"),
    log:
        LOGS + "/plot_quosr_figure5.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_figure5", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_quosr_figure5.py"


rule plot_quosr_figure6:
    input:
        summary=rules.summarise_quosr.output.summary,
    output:
        **figure("quosr_figure6", "QUOSR"),
    log:
        LOGS + "/plot_quosr_figure6.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_figure6", dpi=settings.figures.dpi, designs=quosr.designs),
    script:
        "../workflow/scripts/plot_quosr_figure6.py"


rule plot_quosr_figure7:
    input:
        variance=rules.tabulate_latent.output.variance,
    output:
        **figure("quosr_figure7", "QUOSR"),
    log:
        LOGS + "/plot_quosr_figure7.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_figure7", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_quosr_figure7.py"


rule plot_quosr_table1:
    input:
        summary=rules.summarise_quosr.output.summary,
    output:
        **figure("quosr_table1", "QUOSR"),
    log:
        LOGS + "/plot_quosr_table1.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_table1", dpi=settings.figures.dpi, variants=ablation_rows()),
    script:
        "../workflow/scripts/plot_quosr_table1.py"


rule plot_quosr_table2:
    input:
        summary=rules.summarise_quosr.output.summary,
    output:
        **figure("quosr_table2", "QUOSR"),
    log:
        LOGS + "/plot_quosr_table2.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_table2", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_quosr_table2.py"


rule plot_quosr_controls:
    input:
        summary=rules.summarise_quosr.output.summary,
    output:
        **figure("quosr_controls", "QUOSR"),
    log:
        LOGS + "/plot_quosr_controls.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_controls", dpi=settings.figures.dpi, designs=quosr.designs),
    script:
        "../workflow/scripts/plot_quosr_controls.py"


rule plot_quosr_differences:
    input:
        summary=rules.summarise_quosr.output.summary,
    output:
        **figure("quosr_differences", "QUOSR"),
    log:
        LOGS + "/plot_quosr_differences.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_differences", dpi=settings.figures.dpi, designs=quosr.designs),
    script:
        "../workflow/scripts/plot_quosr_differences.py"


rule plot_quosr_queries:
    input:
        queries=rules.tabulate_queries.output,
    output:
        **figure("quosr_queries", "QUOSR"),
    log:
        LOGS + "/plot_quosr_queries.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_queries", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_quosr_queries.py"


rule plot_quosr_noise:
    input:
        summary=NOISE_SUMMARY,
    output:
        **figure("quosr_noise", "QUOSR"),
    log:
        LOGS + "/plot_quosr_noise.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_noise", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_quosr_noise.py"
