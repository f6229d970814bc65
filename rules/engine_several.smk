# Laws of several variables; the peers on those, and on outside formulas of one; and intervals.

several = engine.several
EFFORT = min(max(engine.test.efforts), 1.0)
# Each condition's rows, noise and spare columns.
CONDITIONS = {
    "clean": (several.rows, 0.0, 0),
    "noisy": (several.rows, several.noise, 0),
    "few": (several.few_rows, several.noise, 0),
    "clean_spare": (several.rows, 0.0, several.spare_columns),
    "noisy_spare": (several.rows, several.noise, several.spare_columns),
}
AWAY_FILES = {key: outside(key) for key in ["several", "formulas", "nist"]}


def away_recipe(**more):
    return recipe(
        "benchmark/away_problems",
        seed="several",
        base_seed=settings.seed,
        generated=several.generated,
        conditions=[CONDITIONS["clean"], CONDITIONS["noisy"]],
        **more,
    )


rule evaluate_several:
    input:
        outside("several"),
    output:
        ENGINE_CASES + "/several/{condition}-effort{effort}.parquet",
    log:
        LOGS + "/evaluate_several/{condition}-effort{effort}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            "benchmark/evaluate_several",
            seed="several",
            generated=several.generated,
            condition=lambda wildcards: CONDITIONS[wildcards.condition],
        ),
    script:
        "../workflow/scripts/benchmark/evaluate_several.py"


rule evaluate_boxes:
    output:
        ENGINE_CASES + "/boxes/{arm}.parquet",
    log:
        LOGS + "/evaluate_boxes/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            "benchmark/evaluate_boxes",
            seed="boxes",
            boxes=(several.boxes, several.box_points, several.box_noise),
            effort=EFFORT,
        ),
    script:
        "../workflow/scripts/benchmark/evaluate_boxes.py"


rule export_away_problems:
    input:
        **AWAY_FILES,
        found=[],
    output:
        DATA + "/engine/away/points-{peer}.json",
    log:
        LOGS + "/export_away_problems/{peer}.log",
    localrule: True
    params:
        recipe=away_recipe(
            every=lambda wildcards: several.pysr_every if wildcards.peer == "pysr" else 1
        ),
    script:
        "../workflow/scripts/benchmark/away_problems.py"


use rule run_pysr as run_away_pysr with:
    input:
        launcher=ancient(PYSR_LAUNCHER),
        cases=DATA + "/engine/away/points-pysr.json",
    output:
        DATA + "/engine/away/pysr.json",
    log:
        LOGS + "/run_away_pysr.log",
    benchmark:
        BENCHMARKS + "/run_away_pysr.tsv"
    resources:
        resume_file=resume_file("pysr/away.json"),
        mem_mb=4000,
        runtime=120,
    params:
        recipe=pysr_recipe("textbook", several.pysr),


use rule run_operon as run_away_operon with:
    input:
        DATA + "/engine/away/points-operon.json",
    output:
        DATA + "/engine/away/operon.json",
    log:
        LOGS + "/run_away_operon.log",
    benchmark:
        BENCHMARKS + "/run_away_operon.tsv"
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe("benchmark/run_operon", budget=several.operon),


rule evaluate_away_peer:
    input:
        **AWAY_FILES,
        found=DATA + "/engine/away/{peer}.json",
    output:
        ENGINE_CASES + "/away/{peer}.parquet",
    log:
        LOGS + "/evaluate_away_peer/{peer}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        recipe=away_recipe(),
    script:
        "../workflow/scripts/benchmark/away_problems.py"


rule evaluate_intervals:
    output:
        ENGINE_CASES + "/intervals/{arm}.parquet",
    log:
        LOGS + "/evaluate_intervals/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        recipe=recipe(
            "benchmark/evaluate_intervals", seed="intervals", tables=engine.test.intervals
        ),
    script:
        "../workflow/scripts/benchmark/evaluate_intervals.py"


rule evaluate_defaults:
    output:
        ENGINE_CASES + "/defaults/{arm}.parquet",
    log:
        LOGS + "/evaluate_defaults/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            "benchmark/evaluate_defaults",
            seed="defaults",
            tables=engine.test.defaults,
            effort=min(max(engine.test.efforts), 1.0),
        ),
    script:
        "../workflow/scripts/benchmark/evaluate_defaults.py"


rule evaluate_bands:
    input:
        MEASURED["proposer"],
    output:
        ENGINE_CASES + "/bands/all.parquet",
    log:
        LOGS + "/evaluate_bands.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            "benchmark/evaluate_bands", seed="bands", tables=engine.test.bands, effort=EFFORT
        ),
    script:
        "../workflow/scripts/benchmark/evaluate_bands.py"
