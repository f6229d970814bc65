# Helpers that say what each SRNE arm is made of.

from askfit.studies.srne.arms import PARETO
from askfit.studies.srne.settings import Selection

SRNE_CASES = TABLES + "/cases/srne"
REPAIR_SUMMARY = TABLES + "/srne_repair_summary.csv"
VARIANTS_SUMMARY = TABLES + "/srne_variants_summary.csv"
TRIALS_OF = dict.fromkeys(["srne", "ce_only", "more_sgd"], srne.trials)
TRIALS_OF |= dict.fromkeys([PARETO.arm, PARETO.ce_control], srne.pareto_trials)
TRIALS_OF[PARETO.gradient_control] = srne.gradient_trials
EVOLVED = ["srne", "ce_only", PARETO.arm, PARETO.ce_control]
CONTROL_GENERATIONS = min(srne.evolve.control_generations, srne.evolve.generations)
RIVALS = ["symbolicgpt", "nesymres", "symformer"]
PYSR_CASES = [SRNE_CASES + "/pysr.parquet"] * pysr.enabled

SRNE_TEST_FILES = {
    name: expressions("srne", name) for name in ["evolution", "held_out", "novel", "benchmark"]
}
SRNE_SCORING = {"x_limit": srne.corpus.x_limit, "test_sets": list(SRNE_TEST_FILES)}


def trial_files(arm):
    return {
        "model": f"{MODELS}/srne/{arm}/seed{{seed}}.safetensors",
        "kept": f"{MODELS}/srne/{arm}/seed{{seed}}-kept.safetensors",
        "roster": f"{MODELS}/srne/{arm}/seed{{seed}}-roster.parquet",
        "curve": f"{TABLES}/curves/srne/{arm}/seed{{seed}}.csv",
    }


def trial_recipe(seed, milestones=(), **selection):
    return recipe(
        "srne/evolve_srne",
        seed=seed,
        breeding=srne.breeding,
        selection=Selection(**selection),
        milestones=milestones,
    )


def founder_of(wildcards):
    """Trial k of `srne_pareto`, of its controls and of its variants starts from network k."""
    return [f"{MODELS}/srne/pretrained/seed{int(wildcards.seed) % srne.seeds}.safetensors"]


def pareto_generations(wildcards):
    """As many trials as the literal arm has go all the way. The rest stop with the controls."""
    return srne.evolve.generations if int(wildcards.seed) < srne.trials else CONTROL_GENERATIONS


def srne_curves(arm, seeds):
    return [f"{TABLES}/curves/srne/{arm}/seed{seed}.csv" for seed in range(seeds)]


def srne_cases(arm, seeds):
    return [f"{SRNE_CASES}/{arm}/seed{seed}.parquet" for seed in range(seeds)]


def rival_search(wildcards):
    """Each rival's own settings for `fitted`."""
    return {
        "symbolicgpt": (quosr.test.candidates, quosr.test.starts),
        "nesymres": (quosr.nesymres.beams, quosr.nesymres.starts),
        "symformer": (symformer.samples, symformer.top_k),
    }[wildcards.arm]
