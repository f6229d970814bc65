"""This module holds the numbers that the SRNE paper reports, for the figures and the claims.

They were measured with the label leak for which the paper was retracted. CE is cross-entropy, and
TED is tree edit distance.
"""

from askfit.nets.settings import Network

WIDTH, BLOCKS, GENERATIONS, TRIALS = 512, 8, 10_000, 20

# Figure 2 shows how many generations pass before every network writes only valid equations.
MEAN_WAIT, LONGEST_WAIT, SHOWN_GENERATIONS = 8.5, 21, 50
FIRST_INVALID_FRACTION, ALL_VALID_FROM = 0.47, 19  # These two are of one example trial.

# Figures 3 and 4 follow the best individual. The first MSE is that of the first 21 generations.
FIRST_CE, LAST_CE, MOSTLY_DONE_BY = 8.44e-5, 2.06e-5, 500
FIRST_MSE, LAST_MSE = 2.829e-12, 2.819e-12

FRONT = {"ce": 8.02e-6, "mse": 2.79e-12}  # These are the lowest losses in Figure 5(a).
EXAMPLE = "add x log pow x 4"  # Figure 7 follows this equation, given here in prefix tokens.

TABLE_1 = {
    "srne": {"ce": 3.17e-5, "ted": 0, "nmse": 0, "one_minus_r2": 0},
    "symbolicgpt": {"ce": 5.496, "ted": 16.039, "nmse": 1.217, "one_minus_r2": 0.955},
    "symformer": {"ce": 4.121, "ted": 12.460, "nmse": 0.444, "one_minus_r2": 0.049},
    "nesymres": {"ce": 3.508, "ted": 6.430, "nmse": 0.963, "one_minus_r2": 0.105},
}
TABLE_2 = {
    "srne": {
        "pretraining_seconds": 10412.50,
        "evolution_seconds": 64644.87,
        "testing_seconds": 3.76,
        "break_even": 363,
        "ted": 0.122,
        "mse": 0.083,
    },
    "pysr": {"testing_seconds": 25892.41, "ted": 10.435, "mse": 2.920},
}
TABLE_2_CASES = 125
SIGNIFICANCE_LEVEL = 0.001  # The stars of both tables mark a corrected p below this.

DEPARTURE = (
    "SRNE is our variant without the leak: a trial starts from one pretrained network, and always "
    "selects on both losses."
)


def describe_scale(model: Network, preset: str) -> str:
    """Return a sentence with the preset, and the size of the networks beside the paper's."""
    return (
        f"Preset {preset}: the networks have width {model.width} and depth {model.blocks} "
        f"(paper: {WIDTH} and {BLOCKS})."
    )
