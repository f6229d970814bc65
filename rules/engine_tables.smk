NOISE_CONDITIONS = ["equal", "typo", "wild", "relative", "poisson", "peak", "no_law", "repeats"]
DEFAULTS_CONDITIONS = [
    "equal",
    "relative",
    "poisson",
    "combined",
    "half_sigmas",
    "rounded_exponent",
]
DEFAULTS_CONDITIONS += expand("ar0{tenths}_{rows}", tenths=[5, 8], rows=[20, 100])
LOW_EFFORTS = [effort for effort in engine.test.efforts[:1] if effort < EFFORT]
SEARCHES = expand(rules.evaluate_engine.output, arm=["engine", "no_network"], allow_missing=True)


rule summarise_engine:
    input:
        **MEASURED,
        cases=[
            *expand(
                rules.evaluate_engine.output,
                arm="engine",
                engine_set="rows",
                noise=0.0,
                effort=1.0,
            ),
            *expand(
                SEARCHES, engine_set="contest", noise=engine.test.noise, effort=engine.test.efforts
            ),
            *PEER_CASES,
            *expand(rules.evaluate_real_noise.output, arm=NOISE_CONDITIONS),
            *expand(
                rules.evaluate_discover.output, arm=["uniform", "chebyshev", "committee", "query"]
            ),
            *expand(rules.evaluate_several.output, condition=CONDITIONS, effort=EFFORT),
            *expand(
                rules.evaluate_several.output, condition=["clean", "noisy"], effort=LOW_EFFORTS
            ),
            *expand(rules.evaluate_away_peer.output, peer=PEERS),
            *expand(rules.evaluate_boxes.output, arm=["committee", "latin_hypercube"]),
            *expand(
                rules.evaluate_intervals.output, arm=["equal", "given", "relative", "poisson"]
            ),
            *expand(rules.evaluate_defaults.output, arm=DEFAULTS_CONDITIONS),
            *rules.evaluate_bands.output,
            *expand(rules.evaluate_outside.output, kind=sorted(set(ENGINE_FILES) - {"rows"})),
        ],
    output:
        cases=TABLES + "/engine_cases.parquet",
        summary=captioned(TABLES + "/engine_summary.csv", "Engine"),
    log:
        LOGS + "/summarise_engine.log",
    localrule: True
    params:
        recipe=recipe("benchmark/summarise_engine"),
    script:
        "../workflow/scripts/benchmark/summarise_engine.py"
