# Plotting: one rule, plot_<name>, for each figure of askfit.pipeline.catalogue, and the claims.

from askfit.pipeline.catalogue import FIGURE_SPECS, STUDIES, STUDY_OF_FIGURE, figure_options
from askfit.pipeline.digest import PACKAGE


def table_files(*studies):
    """Return the CSV tables of these studies."""
    return [f"{TABLES}/{name}.csv" for study in studies for name in STUDIES[study].tables]


def study_files(study):
    """Return all that a study's target makes: its tables, and its figures in every format."""
    plots = [getattr(rules, f"plot_{name}").output for name in STUDIES[study].figures]
    return [*table_files(study), *(file for files in plots for file in files)]


def figure_code(function):
    """Return the function that gives the digest of the module that draws a figure."""
    source = PACKAGE.joinpath("studies", *function.split(".")[:-1]).with_suffix(".py")
    return lambda wildcards: code_digest(source)


for name, spec in FIGURE_SPECS.items():

    rule:
        name:
            f"plot_{name}"
        input:
            expand(TABLES + "/{table}.csv", table=spec.table_names),
        output:
            captioned(f"{FIGURES}/{name}.png", STUDIES[STUDY_OF_FIGURE[name]].title),
            [f"{FIGURES}/{name}.{suffix}" for suffix in ["pdf", *spec.text_formats]],
        log:
            f"{LOGS}/plot_{name}.log",
        priority: 2  # A figure is drawn as soon as its tables are there.
        localrule: True
        params:
            recipe=recipe(
                figure=name,
                drawing_code=figure_code(spec.function),
                options=figure_options(name, settings),
                dpi=settings.figures.dpi,
            ),
        script:
            "../workflow/scripts/common/plot.py"


rule claims:
    """Judge each claim of both papers against what was measured."""
    input:
        table_files("quosr", "srne"),
    output:
        table=captioned(TABLES + "/claims.csv", "Claims"),
        page=RESULTS / "findings.rst",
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
        table_files("quosr", "quosr_extras", "srne", "srne_extras"),
    output:
        table=TABLES + "/claims_with_extras.csv",
        page=RESULTS / "findings_with_extras.rst",
    log:
        LOGS + "/claims_with_extras.log",


def report_page():
    """Return the page that `snakemake --report` opens on: the findings, once there are any."""
    findings = Path(rules.claims.output.page).resolve()
    return str(findings if findings.exists() else ROOT / "workflow/report/overview.rst")
