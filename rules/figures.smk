rule plot_quosr_figure2:
    input:
        summary=rules.summarise_quosr.output.summary,
    output:
        **figure("quosr_figure2", "QUOSR"),
    log:
        LOGS + "/plot_quosr_figure2.log",
    localrule: True
    params:
        recipe=recipe("plot_quosr_figure2", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_quosr_figure2.py"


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


rule plot_srne_figure3:
    input:
        history=rules.summarise_srne.output.history,
    output:
        **figure("srne_figure3", "SRNE"),
    log:
        LOGS + "/plot_srne_figure3.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_figure3", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_figure3.py"


rule plot_srne_figure4:
    input:
        history=rules.summarise_srne.output.history,
    output:
        **figure("srne_figure4", "SRNE"),
    log:
        LOGS + "/plot_srne_figure4.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_figure4", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_figure4.py"


rule plot_srne_table2:
    input:
        summary=rules.summarise_srne.output.summary,
        times=rules.summarise_srne.output.times,
    output:
        **figure("srne_table2", "SRNE"),
    log:
        LOGS + "/plot_srne_table2.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_table2", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_table2.py"
