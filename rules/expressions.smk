rule generate_expressions:
    output:
        DATA + "/{corpus}/expressions/{split}-{shard}.parquet",
    log:
        LOGS + "/generate_expressions/{corpus}-{split}-{shard}.log",
    localrule: True
    params:
        recipe=recipe(
            "{corpus}/generate_{corpus}",
            seed="expressions {corpus}",
            corpus=lambda wildcards: getattr(settings, wildcards.corpus).corpus,
            size=split_size,
            evolution=evolution_size,
        ),
    script:
        "../workflow/scripts/{wildcards.corpus}/generate_{wildcards.corpus}.py"


# It is local, because compute nodes often have no internet.
rule download_test_file:
    output:
        DOWNLOADED_TEST_FILE,
    log:
        LOGS + "/download_test_file.log",
    localrule: True
    resources:
        url=lambda wildcards: TEST_FILE_URL,  # Another mirror reruns nothing.
    params:
        recipe=recipe("quosr/download_test_file", sha256=TEST_FILE_SHA256),
    script:
        "../workflow/scripts/quosr/download_test_file.py"


rule import_test_file:
    input:
        TEST_FILE or DOWNLOADED_TEST_FILE,
    output:
        expressions("quosr", "external"),
    log:
        LOGS + "/import_test_file.log",
    localrule: True
    params:
        recipe=recipe("quosr/import_test_file"),
    script:
        "../workflow/scripts/quosr/import_test_file.py"
