rule generate_expressions:
    localrule: True
    output:
        DATA + "/{corpus}/expressions/{split}-{shard}.parquet",
    log:
        LOGS + "/generate_expressions/{corpus}-{split}-{shard}.log",
    params:
        recipe=recipe(
            "generate_{corpus}",
            seed="expressions {corpus}",
            corpus=lambda wildcards: getattr(settings, wildcards.corpus).corpus,
            size=split_size,
        ),
    script:
        "../workflow/scripts/generate_{wildcards.corpus}.py"


rule import_test_file:
    localrule: True
    input:
        str(TEST_FILE) if TEST_FILE else [],
    output:
        expressions("quosr", "external"),
    log:
        LOGS + "/import_test_file.log",
    params:
        recipe=recipe("import_test_file", sha256=test_file_digest),
    script:
        "../workflow/scripts/import_test_file.py"
