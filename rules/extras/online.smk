# The target `online`: does choosing the next point pay, for laws of two to four variables?

from askfit.studies.online.settings import POLICY_ARM, VARIABLES

online = settings.online

ONLINE_LAWS = DATA + "/online/laws/{split}.parquet"
ONLINE_SCORING = {"noise": online.noise, "effort": online.effort, "tolerance": online.tolerance}


wildcard_constraints:
    variables=r"\d+",


def online_design_script(wildcards):
    """Choose among four scripts, so that an edit to one kind of design spares the others."""
    if wildcards.arm in online.own_designs:
        return "measure_by_own_design"
    if wildcards.arm == POLICY_ARM:
        return "measure_by_policy"
    return "measure_by_" + ("network" if wildcards.arm in online.networks else "design")


def online_design_files(wildcards):
    """Return the files from which an arm's design is made. Most need none."""
    if wildcards.arm in online.own_designs:
        return NAMED_FILES.methods[wildcards.arm]
    if wildcards.arm == POLICY_ARM:
        return expand(rules.train_online_policy.output.model, seed=wildcards.seed)
    if wildcards.arm in online.networks:
        return expand(
            rules.train_online_query.output.model,
            variables=VARIABLES,
            arm=wildcards.arm,
            seed=wildcards.seed,
        )
    return rules.rank_online_designs.output if wildcards.arm == "best_fixed" else []


def chosen_points(wildcards):
    """Return the points that a job scores. A control draws on every shard of its design."""
    arm = wildcards.arm.removesuffix("_misled")
    shards = [wildcards.shard] if arm == wildcards.arm else range(online.shards)
    return expand(rules.measure_online.output, arm=arm, seed=wildcards.seed, shard=shards)


def online_budgets(wildcards):
    """Return the numbers of points with which a job's arm and seed are scored."""
    return online.budgets_of(wildcards.arm, int(wildcards.seed))


def online_scores():
    """Return the scores of every arm, seed and shard."""
    arms = ["uniform", "latin_hypercube", "best_fixed"]
    arms += expand("{arm}{control}", arm=online.adaptive_arms, control=["", "_misled"])
    return [
        file
        for arm in arms
        for file in expand(
            rules.evaluate_online.output,
            arm=arm,
            seed=range(online.seeds if arm.removesuffix("_misled") in online.trained_arms else 1),
            shard=range(online.shards),
        )
    ]


rule generate_online_laws:
    """Generate the laws of one split. The test split also gets those of the public suites."""
    input:
        lambda wildcards: NAMED_FILES.engine.get("several", []) if wildcards.split == "test" else [],
    output:
        ONLINE_LAWS,
    log:
        LOGS + "/generate_online_laws/{split}.log",
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        recipe=recipe(
            seed="online laws", size=lambda wildcards: getattr(online.laws, wildcards.split)
        ),
    script:
        "../../workflow/scripts/online/generate_laws.py"


rule train_online_query:
    """Train one recipe of QUOSR's network, for laws of so many variables."""
    input:
        train=ONLINE_LAWS.format(split="train"),
        validation=ONLINE_LAWS.format(split="validation"),
    output:
        model=MODELS + "/online/{arm}/seed{seed}-{variables}.safetensors",
        curve=TABLES + "/curves/online/{arm}/seed{seed}-{variables}.csv",
    log:
        LOGS + "/train_online_query/{arm}-seed{seed}-{variables}.log",
    threads: settings.compute.threads
    resources:
        **compute(resume="online/{arm}-seed{seed}-{variables}", device="cpu"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            seed="online query {seed} {variables}",
            corpus=quosr.corpus,
            points=online.training_points,
            query=lambda wildcards: settings.online_query(wildcards.arm),
        ),
    script:
        "../../workflow/scripts/online/train_query.py"


rule train_online_policy:
    """Train askfit's own query policy, which serves any number of variables."""
    input:
        train=ONLINE_LAWS.format(split="train"),
        validation=ONLINE_LAWS.format(split="validation"),
    output:
        model=MODELS + "/online/learned/seed{seed}.safetensors",
        curve=TABLES + "/curves/online/learned/seed{seed}.csv",
    log:
        LOGS + "/train_online_policy/seed{seed}.log",
    resources:
        **compute(resume="online/learned-seed{seed}", device="cpu"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            seed="online policy {seed}",
            points=online.training_points,
            noise=online.noise,
            policy=online.policy,
        ),
    script:
        "../../workflow/scripts/online/train_policy.py"


rule rank_online_designs:
    """Rank the fixed designs on the validation laws. The first becomes the arm `best_fixed`."""
    input:
        ONLINE_LAWS.format(split="validation"),
    output:
        TABLES + "/online_fixed_designs.csv",
    log:
        LOGS + "/rank_online_designs.log",
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        recipe=recipe(seed="online validation", points=online.focus_points, **ONLINE_SCORING),
    script:
        "../../workflow/scripts/online/rank_designs.py"


rule measure_online:
    """Let one design choose the points of some of the test laws."""
    input:
        laws=ONLINE_LAWS.format(split="test"),
        design=online_design_files,
    output:
        DATA + "/online/points/{arm}/seed{seed}-{shard}.parquet",
    log:
        LOGS + "/measure_online/{arm}-seed{seed}-{shard}.log",
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        script=online_design_script,
        recipe=recipe(
            seed="online test",
            noise=online.noise,
            shards=online.shards,
            budgets=online_budgets,
            reference=lambda wildcards: (
                OWN_DESIGNS[wildcards.arm] if wildcards.arm in online.own_designs else None
            ),
        ),
    script:
        "../../workflow/scripts/online/{params.script}.py"


rule evaluate_online:
    """Fit a formula to those points, and test whether it is the law."""
    input:
        laws=ONLINE_LAWS.format(split="test"),
        points=chosen_points,
    output:
        TABLES + "/cases/online/{arm}/seed{seed}-{shard}.parquet",
    log:
        LOGS + "/evaluate_online/{arm}-seed{seed}-{shard}.log",
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        recipe=recipe(
            seed="online test", shards=online.shards, budgets=online_budgets, **ONLINE_SCORING
        ),
    script:
        "../../workflow/scripts/online/evaluate.py"


rule summarise_online:
    """Summarise the arms, and their paired differences."""
    input:
        online_scores(),
    output:
        captioned(TABLES + "/online_summary.csv", "Where asking pays"),
    log:
        LOGS + "/summarise_online.log",
    localrule: True
    params:
        recipe=recipe(online=online),
    script:
        "../../workflow/scripts/online/summarise.py"
