# The papers' claims beside what was measured, and the tracked copy of each study's results.

from askfit.pipeline.catalogue import (
    EXTRAS_OF,
    PARTS,
    published_figure_specs,
    shares_tables,
    with_extras,
)

PUBLISHED = "results/published"
RANKINGS = ["quosr_fixed_designs", "quosr_fixed_on_features"]
UNDRAWN_TABLES = {"srne": ["srne_overlap"], "quosr": RANKINGS, "quosr_adapting": RANKINGS}


rule claims:
    input:
        expand(TABLES + "/{table}.csv", table=list(EXTRAS_OF)),
    output:
        TABLES + "/claims.csv",
    log:
        LOGS + "/claims.log",
    localrule: True
    params:
        recipe=recipe("pipeline/judge_claims", preset=settings.preset, quosr=quosr, srne=srne),
    script:
        "../workflow/scripts/pipeline/judge_claims.py"


use rule claims as claims_with_extras with:
    input:
        expand(TABLES + "/{table}.csv", table=with_extras(list(EXTRAS_OF))),
    output:
        TABLES + "/claims_with_extras.csv",
    log:
        LOGS + "/claims_with_extras.log",


def published_tables(study):
    """Never the tables of single cases, which can hold formulas from outside files."""
    if study == "srne_pareto":
        own = [path for path in rules.summarise_pareto.output if path.endswith(".csv")]
        return [*own, *rules.tabulate_stages.output]
    names = {
        table for drawing in published_figure_specs(study).values() for table in drawing.tables
    }
    names |= set(UNDRAWN_TABLES.get(study, []))
    return expand(TABLES + "/{table}.csv", table=with_extras(sorted(names)))


def published_figures(study):
    """Publishing draws them again with the extras' rows, but it brings the run's own up to date."""
    names = [] if shares_tables(study) else list(published_figure_specs(study))
    return expand(FIGURES + "/{name}.png", name=names)


def outside_digests(study):
    if study == "quosr" and settings.downloads_test_file:
        return {"file": {".": TEST_FILE_SHA256}}
    files = {"quosr": {"file": TEST_FILE}, "srne": {}, "engine": ENGINE_FILES}.get(study, {})
    return lambda wildcards: {key: content_digest(name) for key, name in files.items() if name}


# These declare no output. Snakemake would take a clone's published files for finished work.
for study in [*STUDIES, *PARTS]:

    rule:
        name:
            f"publish_{study}"
        input:
            tables=published_tables(study),
            figures=published_figures(study),
        log:
            f"{LOGS}/publish_{study}.log",
        localrule: True
        params:
            recipe=recipe(
                "pipeline/publish", study=study, config=settings, sha256=outside_digests(study)
            ),
            folder=PUBLISHED,
            results=str(RESULTS),
            workflow=str(ROOT),
        script:
            "../workflow/scripts/pipeline/publish.py"
