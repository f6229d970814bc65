# The files and settings of each QUOSR arm, as its row in askfit.studies.quosr.arms gives them.

from askfit.pipeline.digest import design_digest
from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.quosr.settings import Protocols

QUOSR_ARMS = quosr_arms.ArmTable(quosr)
SKELETON_COUNTS = TABLES + "/quosr_skeletons.csv"
QUOSR_CASES = TABLES + "/cases/quosr"
QUOSR_SEEDS = range(quosr.seeds)
ABLATION_SETS = QUOSR_TEST_SETS if quosr.ablate_on_file else ["generated"]
FOCUS = (quosr.budgets.focus_points, quosr.budgets.focus_noise)
ROOM = sorted({FOCUS, *((points, FOCUS[1]) for points in quosr.budgets.room_points)})


def quosr_arm(wildcards):
    return QUOSR_ARMS[wildcards.get("design") or wildcards.get("arm", "uniform")]


def arm_settings(wildcards):
    """Return what a job that scores any kind of design must know of its arm."""
    arm = quosr_arm(wildcards)
    return {"design": arm.design, "chooser": arm.chooser, "misled": arm.control == "misled"}


def design_script(wildcards):
    """Two scripts, so that an edit to the query network leaves the other designs alone."""
    return "quosr/measure_by_" + ("query" if quosr_arm(wildcards).chooser == "query" else "design")


def asker_of(wildcards):
    """Return the files from which an arm's design is made. A fixed design needs none."""
    arm, seed = quosr_arm(wildcards), wildcards.get("seed")
    return {
        "fixed": [],
        "query": f"{MODELS}/query/{arm.design}/seed{seed}.safetensors",
        "policy": f"{MODELS}/policy/seed{seed}.safetensors",
        "adaptive": f"{MODELS}/adaptive/{arm.design}/seed{seed}.safetensors",
        "best_fixed": TABLES + "/quosr_fixed_designs.csv",
        "bayes": expressions("quosr", "train"),
    }[arm.chooser]


def design_code(wildcards):
    """A query network starts from the uniform design."""
    arm = quosr_arm(wildcards)
    return design_digest(arm.design if arm.chooser == "fixed" else "uniform")


def network_of(regressor):
    def path(wildcards):
        if wildcards.arm == "origin":
            return f"{MODELS}/{regressor}/origin.safetensors"
        design = quosr_arm(wildcards).design
        return f"{MODELS}/{regressor}/{design}/seed{wildcards.seed}.safetensors"

    return path


def points_of(wildcards):
    design, seed, test_set = quosr_arm(wildcards).design, wildcards.seed, wildcards.test_set
    return f"{DATA}/quosr/{design}/seed{seed}/{test_set}.parquet"


def scored(rule, arms, seeds=QUOSR_SEEDS, test_sets=QUOSR_TEST_SETS):
    return expand(rule.output, arm=arms, seed=seeds, test_set=test_sets)


def query_networks(arms):
    """Return the checkpoints of each of these arms that has a query network, by its name."""
    pattern = MODELS + "/query/{arm}/seed{seed}.safetensors"
    return {arm: expand(pattern, arm=arm, seed=QUOSR_SEEDS) for arm in QUOSR_ARMS.asking(arms)}


def noise_conditions(wildcards):
    budgets = quosr.budgets
    if wildcards.test_set == "sweep":
        return sorted({(points, noise) for points in budgets.points for noise in budgets.noise})
    return ROOM if wildcards.arm in QUOSR_ARMS.at_every_budget else [FOCUS]


def bayes_prior(wildcards):
    """None for other arms, so that a change to it reruns only these."""
    prior = {
        "score_limit": quosr.corpus.score_limit,
        "noise": FOCUS[1],
        "curves": quosr.budgets.curves,
    }
    return prior if quosr_arm(wildcards).chooser == "bayes" else None
