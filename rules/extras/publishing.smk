# The targets publish_<study>, which copy a study's results into results/published.

from askfit.pipeline.folders import PUBLISHED
from askfit.pipeline.receipts import content_sha256


def content_digest(name):
    """Return the SHA-256 of a file that the config names, or of each file in such a folder."""
    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else [Path(name)]
    return {str(file.relative_to(name)): content_sha256(file) for file in files if file.is_file()}


def outside_digests(study):
    """Return the checksums of the test files that a study was scored on."""
    files = NAMED_FILES.engine if study == "engine" else {}
    if study in ("online", "srbench"):
        files = {"several": NAMED_FILES.engine.get("several")}
        files |= {"tabular": NAMED_FILES.tabular} if study == "srbench" else {}
    if study in ("quosr", "quosr_extras"):
        if settings.downloads_test_file:
            return {"file": {".": TEST_FILE_SHA256}}
        files = {"file": NAMED_FILES.test_file}
    return lambda wildcards: {key: content_digest(name) for key, name in files.items() if name}


# These declare no output. Snakemake would take a clone's published files for finished work.
for study in STUDIES:

    rule:
        name:
            f"publish_{study}"
        input:
            table_files(study),
        log:
            f"{LOGS}/publish_{study}.log",
        localrule: True
        params:
            recipe=recipe(study=study, config=settings, sha256=outside_digests(study)),
            folder=str(PUBLISHED),
            results=str(RESULTS),
            workflow=str(ROOT),
        script:
            "../../workflow/scripts/pipeline/publish.py"
