# One rule, plot_<name>, for each entry of askfit.pipeline.catalogue.

from askfit.pipeline.catalogue import STUDIES, figures_of


def figure_files(study, extra=False):
    names = [name for name, drawing in figures_of(study).items() if drawing.extra == extra]
    return expand(FIGURES + "/{name}.{format}", name=names, format=["pdf", "png"])


def figure_code(module):
    return lambda wildcards: code_digest(PACKAGE / "studies" / (module.replace(".", "/") + ".py"))


for study, category in STUDIES.items():
    for name, drawing in figures_of(study).items():

        rule:
            name:
                f"plot_{name}"
            input:
                expand(TABLES + "/{table}.csv", table=drawing.files),
            output:
                pdf=f"{FIGURES}/{name}.pdf",
                png=captioned(f"{FIGURES}/{name}.png", category),
            log:
                f"{LOGS}/plot_{name}.log",
            priority: 2  # a figure is drawn as soon as its tables are there
            localrule: True
            params:
                recipe=recipe(
                    "common/plot",
                    figure=name,
                    drawing_code=figure_code(drawing.module),
                    options=drawing.options(settings),
                    dpi=settings.figures.dpi,
                ),
            script:
                "../workflow/scripts/common/plot.py"
