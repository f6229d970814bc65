# Helpers that say what each SRNE arm is made of.

from askfit.studies.srne.settings import Breeding

SRNE_CASES = TABLES + "/cases/srne"
REPAIR_SUMMARY = TABLES + "/srne_repair_summary.csv"
TRIALS = range(srne.trials)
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


def trial_recipe(**options):
    breeding = srne.evolve.model_dump(include=set(Breeding.model_fields))
    return recipe("srne/evolve_srne", seed="evolve {seed}", breeding=breeding, options=options)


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
