"""Draws the README's picture of the pipeline. A test holds its arrows to the real rule graph."""

from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

PICTURE = Path(__file__).parent / "images/stages.png"
SHARED, QUOSR, SRNE = "#e8e8e8", "#d3e8f7", "#fde5cf"
BOX_WIDTH, BOX_HEIGHT = 0.84, 0.66  # These are fractions of a column and of a row.


class Stage(NamedTuple):
    title: str
    column: float
    row: float
    colour: str


STAGES = {
    "generate_expressions": Stage("Generate\nexpressions", 0, 1.5, SHARED),
    "train_quosr": Stage("Train QUOSR's\nquery network", 1, 3, QUOSR),
    "build_dataset": Stage("Build Query, Uniform\nand Normal datasets", 2, 3, QUOSR),
    "pretrain_symbolicgpt": Stage("Pretrain\nSymbolicGPT", 1, 2, QUOSR),
    "finetune_symbolicgpt": Stage("Fine-tune\nSymbolicGPT", 3, 2.5, QUOSR),
    "evaluate_symbolicgpt": Stage("Score its\nformulas", 4, 2.5, QUOSR),
    "pretrain_srne": Stage("Pretrain SRNE's\n25 seeds", 1, 1, SRNE),
    "evolve_srne": Stage("Evolve for 10,000\ngenerations", 2.5, 1, SRNE),
    "evaluate_trial": Stage("Score the\nevolved networks", 4, 1, SRNE),
    "run_pysr": Stage("Run the PySR\nbaseline", 1, 0, SRNE),
    "evaluate_pysr": Stage("Score PySR's\nformulas", 4, 0, SRNE),
    "figures": Stage("Summarise\nand plot", 5, 1.25, SHARED),
}
CHAINS = [
    ["train_quosr", "build_dataset", "finetune_symbolicgpt", "evaluate_symbolicgpt", "figures"],
    ["pretrain_symbolicgpt", "finetune_symbolicgpt"],
    ["pretrain_srne", "evolve_srne", "evaluate_trial", "figures"],
    ["run_pysr", "evaluate_pysr", "figures"],
]
ARROWS = [
    arrow
    for chain in CHAINS
    for arrow in zip(["generate_expressions", *chain], chain, strict=False)
]


def draw() -> Figure:
    """Return the picture, with a box for each stage that also gives its rule's name."""
    figure = Figure(figsize=(13, 4.2))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, 5.5), ylim=(-0.45, 3.45))
    axes.set_axis_off()
    for rule, (title, x, y, colour) in STAGES.items():
        corner = (x - BOX_WIDTH / 2, y - BOX_HEIGHT / 2)
        style = "round,pad=0,rounding_size=0.04"
        axes.add_patch(FancyBboxPatch(corner, BOX_WIDTH, BOX_HEIGHT, style, fc=colour, ec="0.4"))
        axes.text(x, y + 0.09, title, ha="center", va="center", size=11.5)
        name = "plot_<figure>" if rule == "figures" else rule  # `figures` itself runs nothing.
        axes.text(x, y - 0.22, name, ha="center", va="center", size=9.5, family="monospace")
    for source, target in ((STAGES[a], STAGES[b]) for a, b in ARROWS):
        slant = 0.1 * (target.row - source.row)  # This keeps the arrows at one box apart.
        start = (source.column + BOX_WIDTH / 2, source.row + slant)
        end = (target.column - BOX_WIDTH / 2, target.row - slant)
        axes.add_patch(
            FancyArrowPatch(start, end, arrowstyle="-|>", mutation_scale=13, color="0.3")
        )
    key = "QUOSR is blue, and\nSRNE is orange. The\ncounts are the papers'."
    axes.text(5.42, -0.33, key, ha="right", va="bottom", size=9.5, color="0.3")
    return figure


if __name__ == "__main__":
    draw().savefig(PICTURE, dpi=130)
