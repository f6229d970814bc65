# The files and settings of each SRNE arm, as its row in askfit.studies.srne.arms gives them.

from askfit.studies.srne import arms as srne_arms
from askfit.studies.srne.arms import NEURAL_BASELINES, PARETO
from askfit.studies.srne.settings import Breeding

SRNE_ARMS = srne_arms.ArmTable(srne)
SRNE_CASES = TABLES + "/cases/srne"
PYSR_CASES = [SRNE_CASES + "/pysr.parquet"] if pysr.enabled else []

SRNE_TEST_FILES = {
    name: expressions("srne", name) for name in ["evolution", "held_out", "novel", "benchmark"]
}
SRNE_SCORING = {"x_limit": srne.corpus.x_limit, "test_sets": list(SRNE_TEST_FILES)}


def arms_made_by(*methods):
    """Return the constraint that lets the wildcard `arm` match only the arms of these methods."""
    return "|".join(SRNE_ARMS.made_by(*methods))


def seed_label(arm=None):
    """Return the function that names a job's random draws. By default the arm is a wildcard."""
    return lambda wildcards: f"{SRNE_ARMS[arm or wildcards.arm].seed_label} {wildcards.seed}"


def pool_of(wildcards):
    seeds = SRNE_ARMS.pool(wildcards.arm, int(wildcards.seed))
    return expand(MODELS + "/srne/pretrained/seed{seed}.safetensors", seed=seeds)


def breeding_of(wildcards):
    return srne.variant(wildcards.arm).model_dump(include=set(Breeding.model_fields))


def short_pretraining_of(wildcards):
    """Return the training of a variant's own initial network, or None if it has none."""
    epochs = srne.variant(wildcards.arm).founder_epochs
    return epochs and srne.pretrain.model_copy(update={"epochs": epochs})


def has_fresh_equations(wildcards):
    return SRNE_ARMS[wildcards.arm].selection.fresh_equations


def checkpoint_data_of(wildcards):
    """The control of `srne_pareto` chooses its last network on the equations that evolution does."""
    return expressions("srne", "validation" if SRNE_ARMS[wildcards.arm].mixed_pool else "evolution")


def srne_curves(arms):
    """Return each arm's loss curves, by its name."""
    pattern = TABLES + "/curves/srne/{arm}/seed{seed}.csv"
    return {arm: expand(pattern, arm=arm, seed=range(SRNE_ARMS.runs(arm))) for arm in arms}


def srne_cases(arms, ending=""):
    return [
        f"{SRNE_CASES}/{arm}/seed{seed}{ending}.parquet"
        for arm in arms
        for seed in range(SRNE_ARMS.runs(arm))
    ]


def rival_search(wildcards):
    """Each rival's own settings for `fitted`."""
    return {
        "symbolicgpt": (quosr.test.candidates, quosr.test.starts),
        "nesymres": (quosr.nesymres.beams, quosr.nesymres.starts),
        "symformer": (symformer.samples, symformer.top_k),
    }[wildcards.arm]
