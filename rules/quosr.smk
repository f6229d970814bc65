# QUOSR: train the query network, build each design's dataset, and fine-tune and score on it.
# askfit.studies.quosr.arms has the table of arms.

from askfit.pipeline.digest import design_digest
from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.quosr.settings import Protocols

QUOSR_ARMS = quosr_arms.ArmTable(quosr)
QUOSR_SEEDS = range(quosr.seeds)
QUOSR_TEST_SETS = settings.quosr_test_sets
ABLATION_SETS = QUOSR_TEST_SETS if quosr.ablate_on_file else ["generated"]
OWN_DESIGNS = settings.methods.designs
QUOSR_CASES = TABLES + "/cases/quosr"
SKELETON_COUNTS = TABLES + "/quosr_skeletons.csv"


def quosr_arm(wildcards):
    """Return the job's row of the table of arms."""
    return QUOSR_ARMS[wildcards.get("design") or wildcards.get("arm", "uniform")]


def design_script(wildcards):
    """Choose among three scripts, so that an edit to one kind of design spares the others."""
    if wildcards.design in OWN_DESIGNS:
        return "quosr/measure_by_own_design"
    return "quosr/measure_by_" + ("query" if quosr_arm(wildcards).chooser == "query" else "design")


def design_files(wildcards):
    """Return the files from which an arm's design is made. A fixed design needs none."""
    arm, seed = quosr_arm(wildcards), wildcards.get("seed")
    if arm.design in OWN_DESIGNS:
        return NAMED_FILES.methods[arm.design]
    return {
        "fixed": [],
        "query": f"{MODELS}/query/{arm.design}/seed{seed}.safetensors",
        "policy": f"{MODELS}/policy/seed{seed}.safetensors",
        "adaptive": f"{MODELS}/adaptive/{arm.design}/seed{seed}.safetensors",
        "best_fixed": TABLES + "/quosr_fixed_designs.csv",
        "bayes": expressions("quosr", "train"),
    }[arm.chooser]


def design_code(wildcards):
    """Return the digest of an arm's fixed design. A query network starts from uniform points."""
    arm = quosr_arm(wildcards)
    if arm.design in OWN_DESIGNS:  # Its code is an input of the job.
        return {"reference": OWN_DESIGNS[arm.design], "step": quosr.query.points_per_step}
    return design_digest(arm.design if arm.chooser == "fixed" else "uniform")


def network_of(regressor):
    """Return the function that gives the checkpoint with which an arm is scored."""

    def path(wildcards):
        if wildcards.arm == "origin":
            return f"{MODELS}/{regressor}/origin.safetensors"
        design = quosr_arm(wildcards).design
        return f"{MODELS}/{regressor}/{design}/seed{wildcards.seed}.safetensors"

    return path


def test_points_of(wildcards):
    """Return the test set as the arm's design has measured it."""
    design, seed, test_set = quosr_arm(wildcards).design, wildcards.seed, wildcards.test_set
    return f"{DATA}/quosr/{design}/seed{seed}/{test_set}.parquet"


def score_files(rule, arms, seeds=QUOSR_SEEDS, test_sets=QUOSR_TEST_SETS):
    """Return the outputs of an evaluation rule for these arms."""
    return expand(rule.output, arm=arms, seed=seeds, test_set=test_sets)


def quosr_score_files(designs, ablations):
    """Return the scores of these main arms by every network, and those of these ablations."""
    return [
        *score_files(rules.evaluate_symbolicgpt, designs),
        *score_files(
            rules.evaluate_symbolicgpt, ablations, range(quosr.ablation_seeds), ABLATION_SETS
        ),
        *score_files(rules.evaluate_nesymres, designs),
        *expand(
            rules.evaluate_fewer_points.output,
            arm=[arm for arm in designs if arm != "origin"],
            seed=QUOSR_SEEDS,
        ),
    ]


def query_networks(arms):
    """Return the checkpoints of each of these arms that has a query network, by its name."""
    pattern = MODELS + "/query/{arm}/seed{seed}.safetensors"
    return {
        arm: expand(pattern, arm=arm, seed=QUOSR_SEEDS)
        for arm in QUOSR_ARMS.with_query_network(arms)
    }


rule train_quosr:
    """Train a query network, which chooses the next x from the measurements so far."""
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/query/{design}/seed{seed}.safetensors",
        curve=TABLES + "/curves/query/{design}/seed{seed}.csv",
    log:
        LOGS + "/train_quosr/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/train_quosr/{design}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="query/{design}-seed{seed}"),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            seed="query {seed}",
            corpus=quosr.corpus,
            query=lambda wildcards: quosr.query_of(wildcards.design),
        ),
    script:
        "../workflow/scripts/quosr/train_quosr.py"


rule build_dataset:
    """Measure the training functions under one design, such as Query, Uniform or Normal."""
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
        network=design_files,
    output:
        train=DATA + "/quosr/{design}/seed{seed}/train.parquet",
        validation=DATA + "/quosr/{design}/seed{seed}/validation.parquet",
    log:
        LOGS + "/build_dataset/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/build_dataset/{design}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=4000,
        runtime=30,
    params:
        recipe=recipe(seed="points {seed}", design=design_code, corpus=quosr.corpus),
        script=design_script,
    script:
        "../workflow/scripts/{params.script}.py"


rule build_test_set:
    """Measure the test functions under one design."""
    input:
        test=lambda wildcards: expressions("quosr", wildcards.test_set),
        network=design_files,
    output:
        test=DATA + "/quosr/{design}/seed{seed}/{test_set}.parquet",
    log:
        LOGS + "/build_test_set/{design}-seed{seed}-{test_set}.log",
    localrule: True
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
    params:
        recipe=recipe(seed="points {seed} {test_set}", design=design_code, corpus=quosr.corpus),
        script=design_script,
    script:
        "../workflow/scripts/{params.script}.py"


rule count_skeletons:
    """Count the training rows of each skeleton, to tell seen test cases from unseen ones."""
    input:
        expressions("quosr", "train"),
    output:
        SKELETON_COUNTS,
    log:
        LOGS + "/count_skeletons.log",
    localrule: True
    params:
        recipe=recipe(),
    script:
        "../workflow/scripts/quosr/count_skeletons.py"


rule pretrain_symbolicgpt:
    """Pretrain SymbolicGPT on uniform points. The paper calls the result Origin."""
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/symbolicgpt/origin.safetensors",
        curve=TABLES + "/curves/symbolicgpt/origin.csv",
    log:
        LOGS + "/pretrain_symbolicgpt.log",
    benchmark:
        BENCHMARKS + "/pretrain_symbolicgpt.tsv"
    priority: 1  # The longest chain of jobs starts here.
    threads: settings.compute.threads
    resources:
        **compute(resume="symbolicgpt/origin"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=recipe(
            seed="symbolicgpt",
            model=quosr.model,
            training=quosr.pretrain,
        ),
    script:
        "../workflow/scripts/quosr/pretrain_symbolicgpt.py"


rule finetune_symbolicgpt:
    """Fine-tune SymbolicGPT on one design's dataset."""
    input:
        model=rules.pretrain_symbolicgpt.output.model,
        train=rules.build_dataset.output.train,
        validation=rules.build_dataset.output.validation,
    output:
        model=MODELS + "/symbolicgpt/{design}/seed{seed}.safetensors",
        curve=TABLES + "/curves/symbolicgpt/{design}/seed{seed}.csv",
    log:
        LOGS + "/finetune_symbolicgpt/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/finetune_symbolicgpt/{design}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="symbolicgpt/{design}-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=30,
    params:
        recipe=recipe(seed="finetune {seed}", training=quosr.finetune),
    script:
        "../workflow/scripts/quosr/finetune_symbolicgpt.py"


rule evaluate_symbolicgpt:
    """Score SymbolicGPT's formulas for one arm and one test set."""
    input:
        model=network_of("symbolicgpt"),
        cases=test_points_of,
    output:
        QUOSR_CASES + "/symbolicgpt/{arm}/seed{seed}-{test_set}.parquet",
    log:
        LOGS + "/evaluate_symbolicgpt/{arm}-seed{seed}-{test_set}.log",
    benchmark:
        BENCHMARKS + "/evaluate_symbolicgpt/{arm}-seed{seed}-{test_set}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            seed="evaluate {seed} {test_set}",
            protocols=quosr.test.model_dump(include=set(Protocols.model_fields)),
            shuffled=lambda wildcards: quosr_arm(wildcards).control == "shuffled",
        ),
    script:
        "../workflow/scripts/quosr/evaluate_symbolicgpt.py"


rule evaluate_fewer_points:
    """Score SymbolicGPT with fewer measurements, for the paper's Figure 3."""
    input:
        model=network_of("symbolicgpt"),
        design_source=design_files,
        cases=expressions("quosr", "generated"),
    output:
        QUOSR_CASES + "/fewer_points/{arm}/seed{seed}.parquet",
    log:
        LOGS + "/evaluate_fewer_points/{arm}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/evaluate_fewer_points/{arm}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
        mem_mb=4000,
        runtime=60,
    params:
        recipe=recipe(
            seed="fewer points {seed}",
            design=design_code,
            x_limit=quosr.corpus.x_limit,
            test=quosr.test.model_dump(include={"fewer_points", "nucleus"}),
        ),
    script:
        "../workflow/scripts/quosr/evaluate_fewer_points.py"


rule pretrain_nesymres:
    """Pretrain NeSymReS, the regressor of the paper's Table 2."""
    input:
        train=expressions("quosr", "train"),
        validation=expressions("quosr", "validation"),
    output:
        model=MODELS + "/nesymres/origin.safetensors",
        curve=TABLES + "/curves/nesymres/origin.csv",
    log:
        LOGS + "/pretrain_nesymres.log",
    benchmark:
        BENCHMARKS + "/pretrain_nesymres.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="nesymres/origin"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=60,
    params:
        recipe=recipe(
            seed="nesymres",
            model=quosr.nesymres.model,
            training=quosr.nesymres.training(quosr.pretrain),
        ),
    script:
        "../workflow/scripts/quosr/pretrain_nesymres.py"


rule finetune_nesymres:
    """Fine-tune NeSymReS on one design's dataset."""
    input:
        model=rules.pretrain_nesymres.output.model,
        train=rules.build_dataset.output.train,
        validation=rules.build_dataset.output.validation,
    output:
        model=MODELS + "/nesymres/{design}/seed{seed}.safetensors",
        curve=TABLES + "/curves/nesymres/{design}/seed{seed}.csv",
    log:
        LOGS + "/finetune_nesymres/{design}-seed{seed}.log",
    benchmark:
        BENCHMARKS + "/finetune_nesymres/{design}-seed{seed}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(resume="nesymres/{design}-seed{seed}"),
        gpu=GPUS,
        mem_mb=12000,
        runtime=30,
    params:
        recipe=recipe(
            seed="finetune {seed}",
            training=quosr.nesymres.training(quosr.finetune),
        ),
    script:
        "../workflow/scripts/quosr/finetune_nesymres.py"


rule evaluate_nesymres:
    """Score NeSymReS's formulas for one arm and one test set."""
    input:
        model=network_of("nesymres"),
        cases=test_points_of,
    output:
        QUOSR_CASES + "/nesymres/{arm}/seed{seed}-{test_set}.parquet",
    log:
        LOGS + "/evaluate_nesymres/{arm}-seed{seed}-{test_set}.log",
    benchmark:
        BENCHMARKS + "/evaluate_nesymres/{arm}-seed{seed}-{test_set}.tsv"
    threads: settings.compute.threads
    resources:
        **compute(),
        gpu=GPUS,
        mem_mb=8000,
        runtime=30,
    params:
        recipe=recipe(
            seed="evaluate {seed} {test_set}",
            search=quosr.nesymres.model_dump(include={"beams", "starts"}),
        ),
    script:
        "../workflow/scripts/quosr/evaluate_nesymres.py"


rule summarise_quosr:
    """Summarise each arm's scores and paired differences, with intervals."""
    input:
        cases=[
            *quosr_score_files(["origin", *QUOSR_ARMS.designs], QUOSR_ARMS.ablations),
            *prediction_score_files(QUOSR_TEST_SETS),
        ],
        counts=SKELETON_COUNTS,
    output:
        cases=TABLES + "/quosr_cases.parquet",
        summary=captioned(TABLES + "/quosr_summary.csv", "QUOSR"),
    log:
        LOGS + "/summarise_quosr.log",
    localrule: True
    params:
        recipe=recipe(),
    script:
        "../workflow/scripts/quosr/summarise_quosr.py"


rule tabulate_queries:
    """Tabulate where each design measures."""
    input:
        **{design: f"{DATA}/quosr/{design}/seed0/generated.parquet" for design in quosr.designs},
    output:
        TABLES + "/quosr_queries.csv",
    log:
        LOGS + "/tabulate_queries.log",
    localrule: True
    params:
        recipe=recipe(x_limit=quosr.corpus.x_limit),
    script:
        "../workflow/scripts/quosr/tabulate_queries.py"


rule tabulate_cases:
    """Choose the cases for the paper's Figure 5."""
    input:
        uniform=DATA + "/quosr/uniform/seed0/generated.parquet",
        query=DATA + "/quosr/query/seed0/generated.parquet",
        scores=expand(
            rules.evaluate_symbolicgpt.output,
            arm=["uniform", "query"],
            seed=0,
            test_set="generated",
        ),
    output:
        TABLES + "/quosr_examples.csv",
    log:
        LOGS + "/tabulate_cases.log",
    localrule: True
    params:
        recipe=recipe(score_limit=quosr.corpus.score_limit),
    script:
        "../workflow/scripts/quosr/tabulate_cases.py"


rule tabulate_latent:
    """Tabulate the query networks' latent distributions, for Figures 4 and 7."""
    input:
        **query_networks(QUOSR_ARMS.designs),
        by_expression=expand(
            rules.train_quosr.output.model,
            design="query_expr",
            seed=range(quosr.ablation_seeds if "query_expr" in quosr.ablations else 1),
        ),
        cases=expressions("quosr", "generated"),
    output:
        embeddings=TABLES + "/quosr_embeddings.csv",
        variance=TABLES + "/quosr_variance.csv",
    log:
        LOGS + "/tabulate_latent.log",
    localrule: True
    threads: settings.compute.threads
    resources:
        **compute(device="cpu"),
    params:
        recipe=recipe(
            seed="latent",
            design=design_code,
            arms=QUOSR_ARMS.with_query_network(QUOSR_ARMS.designs),
        ),
    script:
        "../workflow/scripts/quosr/tabulate_latent.py"
