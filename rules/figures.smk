# Plotting: one rule, plot_<name>, for each entry of askfit.pipeline.catalogue, and the claims.

from askfit.pipeline.catalogue import EXTRAS_OF, STUDIES, figures_of, with_extras
from askfit.pipeline.digest import PACKAGE


def figure_files(study, extra=False):
    """Return the figures of a study's own target, or with `extra` those of its extras."""
    names = [name for name, spec in figures_of(study).items() if spec.extra == extra]
    return expand(FIGURES + "/{name}.{format}", name=names, format=["pdf", "png"])


def figure_code(module):
    """Return the function that gives the digest of the module that draws a figure."""
    return lambda wildcards: code_digest(PACKAGE / "studies" / (module.replace(".", "/") + ".py"))


for study, category in STUDIES.items():
    for name, spec in figures_of(study).items():

        rule:
            name:
                f"plot_{name}"
            input:
                expand(TABLES + "/{table}.csv", table=spec.files),
            output:
                pdf=f"{FIGURES}/{name}.pdf",
                png=captioned(f"{FIGURES}/{name}.png", category),
            log:
                f"{LOGS}/plot_{name}.log",
            priority: 2  # A figure is drawn as soon as its tables are there.
            localrule: True
            params:
                recipe=recipe(
                    figure=name,
                    drawing_code=figure_code(spec.module),
                    options=spec.options(settings),
                    dpi=settings.figures.dpi,
                ),
            script:
                "../workflow/scripts/common/plot.py"


rule claims:
    """Judge each claim of both papers against what was measured."""
    input:
        expand(TABLES + "/{table}.csv", table=list(EXTRAS_OF)),
    output:
        TABLES + "/claims.csv",
    log:
        LOGS + "/claims.log",
    localrule: True
    params:
        recipe=recipe(preset=settings.preset, quosr=quosr, srne=srne),
    script:
        "../workflow/scripts/pipeline/judge_claims.py"


# Judge the claims again, after running both studies' extras.
use rule claims as claims_with_extras with:
    input:
        expand(TABLES + "/{table}.csv", table=with_extras(list(EXTRAS_OF))),
    output:
        TABLES + "/claims_with_extras.csv",
    log:
        LOGS + "/claims_with_extras.log",
