# Expression generation: the training, validation and test functions of both papers.

from askfit.studies.common.data.test_files import PUBLIC_SHA256, PUBLIC_URL

DOWNLOADED_TEST_FILE = DATA + "/quosr/public_test.jsonl"
TEST_FILE_URL = quosr.test.url or PUBLIC_URL
TEST_FILE_SHA256 = quosr.test.sha256 or PUBLIC_SHA256


def split_size(wildcards):
    """Return the rows of a split. It is None for QUOSR's `train`, whose corpus section decides."""
    if wildcards.corpus == "quosr":
        sizes = {"validation": quosr.corpus.validation, "generated": quosr.test.cases}
    else:
        sizes = dict(srne.corpus) | dict(srne.test) | {"evolution": srne.evolve.equations}
    return sizes.get(wildcards.split)


def evolution_size(wildcards):
    """Return the size of evolution's set for `novel`, which must avoid it, and otherwise 0."""
    return srne.evolve.equations if wildcards.split == "novel" else 0


rule generate_expressions:
    """Draw random expressions, and measure each at uniform points."""
    output:
        DATA + "/{corpus}/expressions/{split}-{shard}.parquet",
    log:
        LOGS + "/generate_expressions/{corpus}-{split}-{shard}.log",
    localrule: True
    params:
        recipe=recipe(
            seed="expressions {corpus}",
            corpus=lambda wildcards: getattr(settings, wildcards.corpus).corpus,
            size=split_size,
            evolution=evolution_size,
        ),
    script:
        "../workflow/scripts/{wildcards.corpus}/generate_{wildcards.corpus}.py"


rule download_test_file:
    """Download SymbolicGPT's 966 test functions. Compute nodes often have no internet."""
    output:
        DOWNLOADED_TEST_FILE,
    log:
        LOGS + "/download_test_file.log",
    localrule: True
    resources:
        url=lambda wildcards: TEST_FILE_URL,  # Another mirror reruns nothing.
    params:
        recipe=recipe(sha256=TEST_FILE_SHA256),
    script:
        "../workflow/scripts/quosr/download_test_file.py"


rule import_test_file:
    """Turn a test file in SymbolicGPT's format into the test set `external`."""
    input:
        NAMED_FILES.test_file or DOWNLOADED_TEST_FILE,
    output:
        expressions("quosr", "external"),
    log:
        LOGS + "/import_test_file.log",
    localrule: True
    params:
        recipe=recipe(),
    script:
        "../workflow/scripts/quosr/import_test_file.py"
