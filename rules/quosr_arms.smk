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


def with_misled(*arms):
    return [arm + ending for arm in dict.fromkeys(arms) for ending in ("", "_misled")]


# These get every number of points in `room_points`.
ROOM_ARMS = ["best_fixed", *with_misled("bayes", "query", "query_adaptive", *quosr.budgets.askers)]
NOISE_ARMS = list(dict.fromkeys([*quosr.designs, *with_misled("query_improved"), *ROOM_ARMS]))
FOCUS = (quosr.budgets.focus_points, quosr.budgets.focus_noise)
ROOM = sorted({FOCUS, *((points, FOCUS[1]) for points in quosr.budgets.room_points)})


def design_of(arm):
    """Whose points an arm or its control reads."""
    return "uniform" if arm == "origin" else arm.removesuffix("_shuffled").removesuffix("_misled")


def design_script(wildcards):
    """Two scripts, so that an edit to the query network leaves the other designs alone."""
    return "quosr/measure_by_" + ("query" if quosr.query_of(wildcards.design) else "design")


def asker_of(wildcards):
    """What chooses an arm's points, unless a fixed design does: mostly a network."""
    design = design_of(wildcards.get("design") or wildcards.arm)
    others = {
        "query_improved": f"{MODELS}/policy/seed{wildcards.seed}.safetensors",
        "query_adaptive": f"{MODELS}/adaptive/query_adaptive/seed{wildcards.seed}.safetensors",
        "best_fixed": TABLES + "/quosr_fixed_designs.csv",
        "bayes": expressions("quosr", "train"),
    }
    if design in others:
        return others[design]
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
    return ROOM if wildcards.arm in ROOM_ARMS else [FOCUS]


def bayes_prior(wildcards):
    """None for other arms, so that a change to it reruns only these."""
    prior = {
        "score_limit": quosr.corpus.score_limit,
        "noise": FOCUS[1],
        "curves": quosr.budgets.curves,
    }
    return prior if design_of(wildcards.arm) == "bayes" else None
