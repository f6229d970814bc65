# The engine's test rows, and PySR and Operon on a share of them.

engine = settings.engine

ENGINE_CASES = TABLES + "/cases/engine"
PEERS = ["pysr"] * pysr.enabled + ["operon"] * engine.operon.enabled
PEER_CASES = [f"{ENGINE_CASES}/{peer}.parquet" for peer in PEERS]


wildcard_constraints:
    noise=r"\d[\d.e-]*",
    peer="pysr|operon",


def outside(key):
    """The file or folder that a key of `engine.test` names, as an optional input."""
    return ENGINE_FILES.get(key, [])


rule make_engine_rows:
    input:
        outside("rows"),
    output:
        DATA + "/engine/rows.parquet",
    log:
        LOGS + "/make_engine_rows.log",
    localrule: True
    params:
        recipe=recipe(
            "benchmark/make_engine_rows",
            seed="engine rows",
            corpus=None if outside("rows") else quosr.corpus,
            size=None if outside("rows") else engine.test.cases,
        ),
    script:
        "../workflow/scripts/benchmark/make_engine_rows.py"


rule make_contest:
    input:
        rules.make_engine_rows.output,
    output:
        cases=DATA + "/engine/contest-{noise}.parquet",
        points=DATA + "/engine/points-{noise}.json",
    log:
        LOGS + "/make_contest/{noise}.log",
    localrule: True
    params:
        recipe=recipe(
            "benchmark/make_contest",
            seed="contest",
            every=engine.test.every,
            x_limit=quosr.corpus.x_limit,
        ),
    script:
        "../workflow/scripts/benchmark/make_contest.py"


use rule run_pysr as run_contest_pysr with:
    input:
        launcher=ancient(PYSR_LAUNCHER),
        cases=rules.make_contest.output.points,
    output:
        DATA + "/engine/pysr-{noise}.json",
    log:
        LOGS + "/run_contest_pysr/{noise}.log",
    benchmark:
        BENCHMARKS + "/run_contest_pysr/{noise}.tsv"
    resources:
        resume_file=resume_file("pysr/contest-{noise}.json"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=pysr_recipe("symbolicgpt", engine.pysr),


rule run_operon:
    input:
        rules.make_contest.output.points,
    output:
        DATA + "/engine/operon-{noise}.json",
    log:
        LOGS + "/run_operon/{noise}.log",
    benchmark:
        BENCHMARKS + "/run_operon/{noise}.tsv"
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        recipe=recipe("benchmark/run_operon", budget=engine.operon.model_dump(exclude={"enabled"})),
    script:
        "../workflow/scripts/benchmark/run_operon.py"


def levels_of(wildcards):
    """The levels of noise at which a peer runs."""
    only = engine.test.pysr_noise if wildcards.peer == "pysr" else None
    return [level for level in engine.test.noise if only is None or level in only]


rule evaluate_peer:
    input:
        cases=lambda wildcards: expand(rules.make_contest.output.cases, noise=levels_of(wildcards)),
        formulas=lambda wildcards: expand(
            f"{DATA}/engine/{wildcards.peer}-{{noise}}.json", noise=levels_of(wildcards)
        ),
    output:
        ENGINE_CASES + "/{peer}.parquet",
    log:
        LOGS + "/evaluate_peer/{peer}.log",
    localrule: True
    params:
        recipe=recipe("benchmark/evaluate_peer", noise=levels_of),
    script:
        "../workflow/scripts/benchmark/evaluate_peer.py"
