# The targets publish_<study>, which copy a study's results into results/published.

from askfit.pipeline.catalogue import PARTS, published_figure_specs, shares_tables
from askfit.pipeline.receipts import content_sha256

PUBLISHED = "results/published"
RANKINGS = ["quosr_fixed_designs", "quosr_fixed_on_features"]
UNDRAWN_TABLES = {"srne": ["srne_overlap"], "quosr": RANKINGS, "quosr_adapting": RANKINGS}


def published_tables(study):
    """Return the tables to publish. Those of single cases can hold formulas from others' test files."""
    if study == "srne_pareto":
        own = [path for path in rules.summarise_pareto.output if path.endswith(".csv")]
        return [*own, *rules.tabulate_stages.output]
    names = {
        table for drawing in published_figure_specs(study).values() for table in drawing.tables
    }
    names |= set(UNDRAWN_TABLES.get(study, []))
    return expand(TABLES + "/{table}.csv", table=with_extras(sorted(names)))


def published_figures(study):
    """Return the run's own figures, which publishing brings up to date and then draws again."""
    names = [] if shares_tables(study) else list(published_figure_specs(study))
    return expand(FIGURES + "/{name}.png", name=names)


def content_digest(name):
    """Return the SHA-256 of a file that the config names, or of each file in such a folder."""
    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else [Path(name)]
    return {str(file.relative_to(name)): content_sha256(file) for file in files if file.is_file()}


def outside_digests(study):
    """Return the checksums of the test files that a study was scored on."""
    if study == "quosr" and settings.downloads_test_file:
        return {"file": {".": TEST_FILE_SHA256}}
    files = {"quosr": {"file": NAMED_FILES.test_file}, "engine": NAMED_FILES.engine}.get(study, {})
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
            recipe=recipe(study=study, config=settings, sha256=outside_digests(study)),
            folder=PUBLISHED,
            results=str(RESULTS),
            workflow=str(ROOT),
        script:
            "../../workflow/scripts/pipeline/publish.py"
