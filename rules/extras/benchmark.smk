# The target `engine`: train the search behind `askfit fit`, and test it beside PySR and Operon.

from askfit.pipeline.digest import PACKAGE

engine = settings.engine
several = engine.several

ENGINE_CASES = TABLES + "/cases/engine"
TRAINED_WEIGHTS = {name: f"{MODELS}/engine/{name}.safetensors" for name in ["proposer", "policy"]}
SHIPPED_WEIGHTS = {name: str(PACKAGE / f"weights/{name}.safetensors") for name in TRAINED_WEIGHTS}
TESTED_WEIGHTS = TRAINED_WEIGHTS if engine.test.weights == "trained" else SHIPPED_WEIGHTS

BASELINES = [
    name for name, baseline in [("pysr", pysr), ("operon", engine.operon)] if baseline.enabled
]
BASELINE_CASES = [f"{ENGINE_CASES}/{name}.parquet" for name in BASELINES]
PUBLIC_FILES = {key: NAMED_FILES.engine.get(key, []) for key in ["several", "formulas", "nist"]}

# Tests that use one effort take the highest of the config's, but no more than the default.
EFFORT = min(max(engine.test.efforts), 1.0)
LOW_EFFORTS = [effort for effort in engine.test.efforts[:1] if effort < EFFORT]

# Each multivariate condition has a number of rows, a level of noise and some irrelevant columns.
CONDITIONS = {
    "clean": (several.rows, 0.0, 0),
    "noisy": (several.rows, several.noise, 0),
    "few": (several.few_rows, several.noise, 0),
    "clean_spare": (several.rows, 0.0, several.spare_columns),
    "noisy_spare": (several.rows, several.noise, several.spare_columns),
}
NOISE_CONDITIONS = ["equal", "typo", "wild", "relative", "poisson", "peak", "no_law", "repeats"]
DEFAULTS_CONDITIONS = [
    *("equal", "relative", "poisson", "combined", "half_sigmas", "rounded_exponent"),
    *expand("ar0{tenths}_{rows}", tenths=[5, 8], rows=[20, 100]),
]


wildcard_constraints:
    noise=r"\d[\d.e-]*",
    peer="pysr|operon",


def public_file(key):
    """Return the file or folder that a key of `engine.test` names, as an optional input."""
    return NAMED_FILES.engine.get(key, [])


def engine_cases(wildcards):
    """Return all the test rows, or those that the baselines get too, at one level of noise."""
    name = "rows" if wildcards.engine_set == "rows" else f"contest-{wildcards.noise}"
    return f"{DATA}/engine/{name}.parquet"


def noise_levels(wildcards):
    """Return the levels of noise at which a baseline runs."""
    only = engine.test.pysr_noise if wildcards.peer == "pysr" else None
    return [level for level in engine.test.noise if only is None or level in only]


def out_of_distribution_recipe(**more):
    """Return the recipe that draws the same out-of-distribution tables for every baseline."""
    return recipe(
        seed="several",
        base_seed=settings.seed,
        generated=several.generated,
        conditions=[CONDITIONS["clean"], CONDITIONS["noisy"]],
        **more,
    )


rule generate_engine:
    """Draw the library of forms, and training tables for each form."""
    output:
        rows=DATA + "/engine/train.parquet",
        counts=DATA + "/engine/forms.parquet",
    log:
        LOGS + "/generate_engine.log",
    benchmark:
        BENCHMARKS + "/generate_engine.tsv"
    priority: 1  # The longest chain of jobs starts here.
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            seed="engine corpus",
            corpus=settings.engine.corpus,
            paper=quosr.corpus,
        ),
    script:
        "../../workflow/scripts/benchmark/generate_engine.py"


rule train_proposer:
    """Train the network that ranks the library's forms for a table."""
    input:
        **rules.generate_engine.output,
    output:
        model=MODELS + "/engine/proposer.safetensors",
        curve=TABLES + "/curves/engine/proposer.csv",
    log:
        LOGS + "/train_proposer.log",
    benchmark:
        BENCHMARKS + "/train_proposer.tsv"
    priority: 1
    threads: settings.compute.threads
    resources:
        **compute(resume="engine/proposer"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=120,
    params:
        recipe=recipe(seed="proposer", proposer=settings.engine.proposer),
    script:
        "../../workflow/scripts/benchmark/train_proposer.py"


rule train_engine_policy:
    """Train the paper's query network at a size that can be shipped, as a design for `discover`."""
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/engine/policy.safetensors",
        curve=TABLES + "/curves/engine/policy.csv",
    log:
        LOGS + "/train_engine_policy.log",
    benchmark:
        BENCHMARKS + "/train_engine_policy.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="engine/policy"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            seed="engine policy",
            corpus=quosr.corpus,
            query=settings.engine_policy,
        ),
    script:
        "../../workflow/scripts/quosr/train_quosr.py"


rule export_weights:
    """Copy the trained weights into the package. It runs only when it is asked for by name."""
    input:
        **TRAINED_WEIGHTS,
        adaptive=expand(rules.train_adaptive.output.model, arm="query_adaptive", seed=0),
        error_policy=expand(rules.train_online_policy.output.model, seed=0),
    log:
        LOGS + "/export_weights.log",
    localrule: True
    params:
        recipe=recipe(),
    script:
        "../../workflow/scripts/benchmark/export_weights.py"


rule make_engine_rows:
    """Read or generate the univariate test functions."""
    input:
        public_file("rows"),
    output:
        DATA + "/engine/rows.parquet",
    log:
        LOGS + "/make_engine_rows.log",
    localrule: True
    params:
        recipe=recipe(
            seed="engine rows",
            corpus=None if public_file("rows") else quosr.corpus,
            size=None if public_file("rows") else engine.test.cases,
        ),
    script:
        "../../workflow/scripts/benchmark/make_engine_rows.py"


rule make_contest:
    """Choose the test functions that the baselines get too, and add noise to them."""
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
            seed="contest",
            every=engine.test.every,
            x_limit=quosr.corpus.x_limit,
        ),
    script:
        "../../workflow/scripts/benchmark/make_contest.py"


rule run_contest_pysr:
    """Run PySR on those functions."""
    input:
        launcher=ancient(PYSR_LAUNCHER),
        cases=rules.make_contest.output.points,
    output:
        DATA + "/engine/pysr-{noise}.json",
    log:
        LOGS + "/run_contest_pysr/{noise}.log",
    benchmark:
        BENCHMARKS + "/run_contest_pysr/{noise}.tsv"
    priority: 1  # If it started last, it would leave the other cores idle.
    resources:
        resume_file=resume_file("pysr/contest-{noise}.json"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=pysr_recipe("symbolicgpt", engine.pysr),
    script:
        "../../workflow/scripts/common/launch_pysr.py"


rule run_operon:
    """Run Operon on those functions."""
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
        recipe=recipe(budget=engine.operon.model_dump(exclude={"enabled"})),
    script:
        "../../workflow/scripts/benchmark/run_operon.py"


rule evaluate_peer:
    """Score a baseline's formulas for those functions."""
    input:
        cases=lambda wildcards: expand(
            rules.make_contest.output.cases, noise=noise_levels(wildcards)
        ),
        formulas=lambda wildcards: expand(
            f"{DATA}/engine/{wildcards.peer}-{{noise}}.json", noise=noise_levels(wildcards)
        ),
    output:
        ENGINE_CASES + "/{peer}.parquet",
    log:
        LOGS + "/evaluate_peer/{peer}.log",
    localrule: True
    params:
        recipe=recipe(noise=noise_levels),
    script:
        "../../workflow/scripts/benchmark/evaluate_peer.py"


rule evaluate_engine:
    """Score the search on the univariate test functions."""
    input:
        cases=engine_cases,
        proposer=TESTED_WEIGHTS["proposer"],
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
        recipe=recipe(),
    script:
        "../../workflow/scripts/benchmark/evaluate_engine.py"


rule evaluate_discover:
    """Score the search when a design chooses its points."""
    input:
        **TESTED_WEIGHTS,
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
            seed="discover",
            design=lambda wildcards: design_digest(wildcards.arm),
            every=engine.discover.every,
            condition=(engine.discover.points, engine.discover.noise),
            x_limit=quosr.corpus.x_limit,
        ),
    script:
        "../../workflow/scripts/benchmark/evaluate_discover.py"


rule evaluate_outside:
    """Score the search on public formulas and measured tables."""
    input:
        problems=lambda wildcards: public_file(wildcards.kind),
        proposer=TESTED_WEIGHTS["proposer"],
    output:
        ENGINE_CASES + "/public_file/{kind}.parquet",
    log:
        LOGS + "/evaluate_outside/{kind}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        recipe=recipe(seed="public_file"),
    script:
        "../../workflow/scripts/benchmark/evaluate_outside.py"


rule evaluate_real_noise:
    """Score the search on tables with outliers, unequal errors, or no law at all."""
    input:
        TESTED_WEIGHTS["proposer"],
    output:
        ENGINE_CASES + "/real_noise/{arm}.parquet",
    log:
        LOGS + "/evaluate_real_noise/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            seed="real noise",
            cases=engine.test.real_noise,
            effort=EFFORT,
        ),
    script:
        "../../workflow/scripts/benchmark/evaluate_real_noise.py"


rule evaluate_several:
    """Score the search on multivariate laws."""
    input:
        public_file("several"),
    output:
        ENGINE_CASES + "/several/{condition}-effort{effort}.parquet",
    log:
        LOGS + "/evaluate_several/{condition}-effort{effort}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            seed="several",
            generated=several.generated,
            condition=lambda wildcards: CONDITIONS[wildcards.condition],
        ),
    script:
        "../../workflow/scripts/benchmark/evaluate_several.py"


rule evaluate_boxes:
    """Compare the committee's points with a Latin hypercube on multivariate laws."""
    output:
        ENGINE_CASES + "/boxes/{arm}.parquet",
    log:
        LOGS + "/evaluate_boxes/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            seed="boxes",
            boxes=(several.boxes, several.box_points, several.box_noise),
            effort=EFFORT,
        ),
    script:
        "../../workflow/scripts/benchmark/evaluate_boxes.py"


rule export_away_problems:
    """Write the out-of-distribution tables for a baseline."""
    input:
        **PUBLIC_FILES,
        found=[],
    output:
        DATA + "/engine/away/points-{peer}.json",
    log:
        LOGS + "/export_away_problems/{peer}.log",
    localrule: True
    params:
        recipe=out_of_distribution_recipe(
            every=lambda wildcards: several.pysr_every if wildcards.peer == "pysr" else 1
        ),
    script:
        "../../workflow/scripts/benchmark/away_problems.py"


rule run_away_pysr:
    """Run PySR on those tables."""
    input:
        launcher=ancient(PYSR_LAUNCHER),
        cases=DATA + "/engine/away/points-pysr.json",
    output:
        DATA + "/engine/away/pysr.json",
    log:
        LOGS + "/run_away_pysr.log",
    benchmark:
        BENCHMARKS + "/run_away_pysr.tsv"
    priority: 1  # If it started last, it would leave the other cores idle.
    resources:
        resume_file=resume_file("pysr/away.json"),
        mem_mb=4000,
        runtime=120,
    params:
        recipe=pysr_recipe("textbook", several.pysr),
    script:
        "../../workflow/scripts/common/launch_pysr.py"


# Run Operon on those tables.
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
        recipe=recipe(budget=several.operon),


rule evaluate_away_peer:
    """Score a baseline's formulas for those tables."""
    input:
        **PUBLIC_FILES,
        found=DATA + "/engine/away/{peer}.json",
    output:
        ENGINE_CASES + "/away/{peer}.parquet",
    log:
        LOGS + "/evaluate_away_peer/{peer}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        recipe=out_of_distribution_recipe(),
    script:
        "../../workflow/scripts/benchmark/away_problems.py"


rule evaluate_intervals:
    """Measure the coverage of the constants' intervals under a stated error model."""
    output:
        ENGINE_CASES + "/intervals/{arm}.parquet",
    log:
        LOGS + "/evaluate_intervals/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        recipe=recipe(seed="intervals", tables=engine.test.intervals),
    script:
        "../../workflow/scripts/benchmark/evaluate_intervals.py"


rule evaluate_defaults:
    """Measure their coverage when the user says nothing about the errors."""
    output:
        ENGINE_CASES + "/defaults/{arm}.parquet",
    log:
        LOGS + "/evaluate_defaults/{arm}.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(
            seed="defaults",
            tables=engine.test.defaults,
            effort=EFFORT,
        ),
    script:
        "../../workflow/scripts/benchmark/evaluate_defaults.py"


rule evaluate_bands:
    """Measure the coverage of the bands around a formula that was searched for."""
    input:
        TESTED_WEIGHTS["proposer"],
    output:
        ENGINE_CASES + "/bands/all.parquet",
    log:
        LOGS + "/evaluate_bands.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(seed="bands", tables=engine.test.bands, effort=EFFORT),
    script:
        "../../workflow/scripts/benchmark/evaluate_bands.py"


SEARCH_CASES = expand(
    rules.evaluate_engine.output, arm=["engine", "no_network"], allow_missing=True
)


rule summarise_engine:
    """Summarise all of these tests."""
    input:
        **TESTED_WEIGHTS,
        cases=[
            *expand(
                rules.evaluate_engine.output,
                arm="engine",
                engine_set="rows",
                noise=0.0,
                effort=1.0,
            ),
            *expand(
                SEARCH_CASES,
                engine_set="contest",
                noise=engine.test.noise,
                effort=engine.test.efforts,
            ),
            *BASELINE_CASES,
            *expand(rules.evaluate_real_noise.output, arm=NOISE_CONDITIONS),
            *expand(
                rules.evaluate_discover.output, arm=["uniform", "chebyshev", "committee", "query"]
            ),
            *expand(rules.evaluate_several.output, condition=CONDITIONS, effort=EFFORT),
            *expand(
                rules.evaluate_several.output, condition=["clean", "noisy"], effort=LOW_EFFORTS
            ),
            *expand(rules.evaluate_away_peer.output, peer=BASELINES),
            *expand(rules.evaluate_boxes.output, arm=["committee", "latin_hypercube"]),
            *expand(
                rules.evaluate_intervals.output, arm=["equal", "given", "relative", "poisson"]
            ),
            *expand(rules.evaluate_defaults.output, arm=DEFAULTS_CONDITIONS),
            *rules.evaluate_bands.output,
            *expand(
                rules.evaluate_outside.output, kind=sorted(set(NAMED_FILES.engine) - {"rows"})
            ),
        ],
    output:
        cases=TABLES + "/engine_cases.parquet",
        summary=captioned(TABLES + "/engine_summary.csv", "Engine"),
    log:
        LOGS + "/summarise_engine.log",
    localrule: True
    params:
        recipe=recipe(),
    script:
        "../../workflow/scripts/benchmark/summarise_engine.py"
