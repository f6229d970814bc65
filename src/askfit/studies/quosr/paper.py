"""This module holds what the QUOSR paper reports, and describes how a run differs from it.

The figures mark these values, and the claims are judged against them.
"""

from askfit.nets.settings import Query
from askfit.studies.quosr.settings import Quosr

MODELS = ("origin", "uniform", "normal", "query")  # Figures 2 and 6 and Table 2 compare these.
TEST_CASES = 966  # SymbolicGPT is scored on this many public test functions.

R2_GAIN = 0.11  # This is a relative gain, and the paper does not say over which arm.
SCORES = {"solved": 0.5041, "r2": 0.6177}  # Of Figure 2's values, the text gives only Query's.
TABLE_1 = {
    "query_mean": {"solved": 0.4120, "r2": 0.5370},
    "query_max": {"solved": 0.4565, "r2": 0.5774},
    "query_cosine": {"solved": 0.4172, "r2": 0.5380},
    "query_expr": {"solved": 0.4420, "r2": 0.5721},
    "query_expr_qbs": {"solved": 0.4089, "r2": 0.5290},
    "query_qbs": {"solved": 0.4161, "r2": 0.5388},
    "query_qbp": {},  # Its training ran out of memory.
    "query": SCORES,
}
TABLE_2 = {
    "origin": {"solved": 0.6735, "r2": 0.80, "isclose": 0.76},
    "uniform": {"solved": 0.4490, "r2": 0.75, "isclose": 0.60},
    "normal": {"solved": 0.6122, "r2": 0.80, "isclose": 0.72},
    "query": {"solved": 0.6327, "r2": 0.86, "isclose": 0.79},
}
EARLY_STEPS = 4  # The scores are said to rise fast, and the variance to fall, for this many steps.

# Table 1 ablates these settings of the query network, which have these values in the full method.
FULL_METHOD = {
    "intersection": "attention",
    "similarity": "kl",
    "representation": "data",
    "strategy": "distribution",
}
WIDTH, LATENT = 512, 256  # These are the regressors' width and the query network's latent size.
BLOCKS = {"SymbolicGPT": 8, "NeSymReS": 5}


def departures_of(query: Query) -> list[str]:
    """Return a phrase for each way in which a query network departs from the paper's recipe."""
    phrases = []
    if query.optimizer != "sgd":
        phrases.append(query.optimizer.capitalize())
    if query.repulsion:
        phrases.append("a repulsion penalty")
    changed = [key for key, value in FULL_METHOD.items() if getattr(query, key) != value]
    return [*phrases, *(f"{getattr(query, key)} as its {key}" for key in changed)]


def describe_query(departures: list[str]) -> str:
    """Return a sentence that says what the arm Query is, given the result of `departures_of`."""
    if not departures:
        return "Query is trained as in the paper, with SGD and no repulsion penalty."
    return f"Query is our variant of QUOSR, with {' and '.join(departures)}."


def describe_scale(settings: Quosr, preset: str, regressor: str | None = None) -> str:
    """Return a sentence with the preset, and the size of the query network and of a regressor."""
    size = f"{settings.query.latent} latent dimensions (paper: {LATENT})"
    if regressor is None:
        return f"Preset {preset}: the query network has {size}."
    model = settings.nesymres.model if regressor == "NeSymReS" else settings.model
    return (
        f"Preset {preset}: {regressor} has width {model.width} and depth {model.blocks} "
        f"(paper: {WIDTH} and {BLOCKS[regressor]}), and the query network {size}."
    )


def is_papers_test_set(test_set: str, cases: int) -> bool:
    """Return whether a test set is the paper's. A user can supply another file as `external`."""
    return test_set == "external" and cases == TEST_CASES


def describe_test_set(test_set: str, cases: int) -> str:
    """Return a phrase that names the test set `generated` or `external`, with its size."""
    if is_papers_test_set(test_set, cases):
        return f"the paper's {cases} test functions"
    return f"{cases} {test_set} test functions"


def describe_seeds(seeds: int) -> str:
    """Return a number of seeds in words, such as "1 seed"."""
    return "1 seed" if seeds == 1 else f"{seeds} seeds"
