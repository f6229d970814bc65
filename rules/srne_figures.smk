rule plot_srne_figure2:
    input:
        history=rules.summarise_srne.output.history,
    output:
        **figure("srne_figure2", "SRNE"),
    log:
        LOGS + "/plot_srne_figure2.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_figure2", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_figure2.py"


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


rule plot_srne_figure5:
    input:
        fronts=rules.summarise_srne.output.fronts,
        summary=rules.summarise_srne.output.summary,
    output:
        **figure("srne_figure5", "SRNE"),
    log:
        LOGS + "/plot_srne_figure5.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_figure5", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_figure5.py"


rule plot_srne_figure6:
    input:
        failures=rules.summarise_srne.output.failures,
    output:
        **figure("srne_figure6", "SRNE"),
    log:
        LOGS + "/plot_srne_figure6.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_figure6", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_figure6.py"


rule plot_srne_figure7:
    input:
        stages=rules.tabulate_stages.output,
    output:
        **figure("srne_figure7", "SRNE"),
    log:
        LOGS + "/plot_srne_figure7.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_figure7", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_figure7.py"


rule plot_srne_table1:
    input:
        summary=rules.summarise_srne.output.summary,
        tests=rules.summarise_srne.output.tests,
    output:
        **figure("srne_table1", "SRNE"),
    log:
        LOGS + "/plot_srne_table1.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_table1", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_table1.py"


rule plot_srne_table2:
    input:
        summary=rules.summarise_srne.output.summary,
        times=rules.summarise_srne.output.times,
        tests=rules.summarise_srne.output.tests,
    output:
        **figure("srne_table2", "SRNE"),
    log:
        LOGS + "/plot_srne_table2.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_table2", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_table2.py"


rule plot_srne_controls:
    input:
        summary=rules.summarise_srne.output.summary,
        history=rules.summarise_srne.output.history,
    output:
        **figure("srne_controls", "SRNE"),
    log:
        LOGS + "/plot_srne_controls.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_controls", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_controls.py"


rule plot_srne_leak:
    input:
        summary=rules.summarise_srne.output.summary,
    output:
        **figure("srne_leak", "SRNE"),
    log:
        LOGS + "/plot_srne_leak.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_leak", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_leak.py"


rule plot_srne_repair:
    input:
        summary=REPAIR_SUMMARY,
        times=rules.summarise_repair.output.times,
    output:
        **figure("srne_repair", "SRNE"),
    log:
        LOGS + "/plot_srne_repair.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_repair", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_repair.py"


rule plot_srne_repair_table:
    input:
        summary=rules.summarise_srne.output.summary,
        times=rules.summarise_repair.output.times,
    output:
        **figure("srne_repair_table", "SRNE"),
    log:
        LOGS + "/plot_srne_repair_table.log",
    localrule: True
    params:
        recipe=recipe("plot_srne_repair_table", dpi=settings.figures.dpi),
    script:
        "../workflow/scripts/plot_srne_repair_table.py"
