# Helpers that say what each QUOSR arm is made of.

from askfit.studies.pipeline.reruns.digest import design_digest
from askfit.studies.quosr.settings import UNGUARDED, Protocols

SKELETON_COUNTS = TABLES + "/quosr_skeletons.csv"
QUOSR_CASES = TABLES + "/cases/quosr"
NOISE_SUMMARY = TABLES + "/quosr_noise_summary.csv"
QUOSR_SEEDS = range(quosr.seeds)
ABLATION_SETS = QUOSR_TEST_SETS if quosr.ablate_on_file else ["generated"]
UNGUARDED_ABLATIONS = sorted(
    {arm + UNGUARDED for arm in quosr.ablations} - {*quosr.ablations, *quosr.designs}
)
LATENT_ARMS = [arm for arm in quosr.designs if quosr.query_of(arm)]
NOISE_ARMS = [*quosr.designs, "query_misled", "query_improved", "query_improved_misled"]


def design_of(arm):
    """Whose points an arm or its control reads."""
    return "uniform" if arm == "origin" else arm.removesuffix("_shuffled").removesuffix("_misled")


def design_script(wildcards):
    """Two scripts, so that an edit to the query network leaves the other designs alone."""
    return "quosr/measure_by_" + ("query" if quosr.query_of(wildcards.design) else "design")


def asker_of(wildcards):
    """The network that chooses an arm's points, if one does."""
    design = design_of(wildcards.get("design") or wildcards.arm)
    if design == "query_improved":
        return f"{MODELS}/policy/seed{wildcards.seed}.safetensors"
    return (
        f"{MODELS}/query/{design}/seed{wildcards.seed}.safetensors"
        if quosr.query_of(design)
        else []
    )


def design_code(wildcards):
    """A query network starts from the uniform design."""
    design = wildcards.get("design") or wildcards.get("arm", "uniform")
    return design_digest("uniform" if design == "uniform" or asker_of(wildcards) else design)


def network_of(regressor):
    def path(wildcards):
        if wildcards.arm == "origin":
            return f"{MODELS}/{regressor}/origin.safetensors"
        return f"{MODELS}/{regressor}/{design_of(wildcards.arm)}/seed{wildcards.seed}.safetensors"

    return path


def points_of(wildcards):
    design, seed, test_set = design_of(wildcards.arm), wildcards.seed, wildcards.test_set
    return f"{DATA}/quosr/{design}/seed{seed}/{test_set}.parquet"


def scored(rule, arms, seeds=QUOSR_SEEDS, test_sets=QUOSR_TEST_SETS):
    return expand(rule.output, arm=arms, seed=seeds, test_set=test_sets)


def ablations_scored(arms):
    return scored(rules.evaluate_symbolicgpt, arms, range(quosr.ablation_seeds), ABLATION_SETS)


def noise_conditions(wildcards):
    budgets = quosr.budgets
    if wildcards.test_set == "sweep":
        return sorted({(points, noise) for points in budgets.points for noise in budgets.noise})
    return [(budgets.focus_points, budgets.focus_noise)]
