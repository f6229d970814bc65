# The engine on the test rows, in the contest, choosing its own points, and on outside files.

SHIPPED = {name: str(PACKAGE / f"weights/{name}.safetensors") for name in TRAINED}
MEASURED = TRAINED if engine.test.weights == "trained" else SHIPPED


def engine_cases(wildcards):
    name = "rows" if wildcards.engine_set == "rows" else f"contest-{wildcards.noise}"
    return f"{DATA}/engine/{name}.parquet"


rule evaluate_engine:
    input:
        cases=engine_cases,
        proposer=MEASURED["proposer"],
    output:
        ENGINE_CASES + "/{arm}/{engine_set}-{noise}-effort{effort}.parquet",
    log:
        LOGS + "/evaluate_engine/{arm}-{engine_set}-{noise}-effort{effort}.log",
    wildcard_constraints:
        arm="engine|no_network",
        engine_set="rows|contest",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe("benchmark/evaluate_engine"),
    script:
        "../workflow/scripts/benchmark/evaluate_engine.py"


rule evaluate_discover:
    input:
        **MEASURED,
        cases=rules.make_engine_rows.output,
    output:
        ENGINE_CASES + "/discover/{arm}.parquet",
    log:
        LOGS + "/evaluate_discover/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            "benchmark/evaluate_discover",
            seed="discover",
            design=lambda wildcards: design_digest(wildcards.arm),
            every=engine.discover.every,
            condition=(engine.discover.points, engine.discover.noise),
            x_limit=quosr.corpus.x_limit,
        ),
    script:
        "../workflow/scripts/benchmark/evaluate_discover.py"


rule evaluate_outside:
    input:
        problems=lambda wildcards: outside(wildcards.kind),
        proposer=MEASURED["proposer"],
    output:
        ENGINE_CASES + "/outside/{kind}.parquet",
    log:
        LOGS + "/evaluate_outside/{kind}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        recipe=recipe("benchmark/evaluate_outside", seed="outside"),
    script:
        "../workflow/scripts/benchmark/evaluate_outside.py"


rule evaluate_real_noise:
    input:
        MEASURED["proposer"],
    output:
        ENGINE_CASES + "/real_noise/{arm}.parquet",
    log:
        LOGS + "/evaluate_real_noise/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            "benchmark/evaluate_real_noise",
            seed="real noise",
            cases=engine.test.real_noise,
            effort=min(max(engine.test.efforts), 1.0),
        ),
    script:
        "../workflow/scripts/benchmark/evaluate_real_noise.py"
