"""This module lists the tables and figures of `srne`, `srne_extras` and `srne_full_size`."""

from askfit.studies.common.catalogue import FigureSpec, Study
from askfit.studies.srne.arms import EXTRAS, FULL_SIZE, PAPER

SUMMARY, HISTORY, TESTS = "srne_summary", "srne_history", "srne_tests"
ALL_SUMMARIES, ALL_HISTORIES = (SUMMARY, "srne_extras_summary"), (HISTORY, "srne_extras_history")

PAPERS_FIGURES = {
    "srne_figure2": FigureSpec("srne.figures.plot_validity", [HISTORY]),
    "srne_figure3": FigureSpec("srne.figures.plot_symbolic_loss", [HISTORY]),
    "srne_figure4": FigureSpec("srne.figures.plot_numeric_loss", [HISTORY]),
    "srne_figure5": FigureSpec("srne.figures.plot_fronts", ["srne_fronts", SUMMARY]),
    "srne_figure6": FigureSpec("srne.figures.plot_failures", ["srne_failures"]),
    "srne_figure7": FigureSpec("srne.figures.plot_stages", ["srne_stages"], is_table=True),
    "srne_table1": FigureSpec("srne.figures.plot_baselines", [SUMMARY, TESTS], is_table=True),
    "srne_table2": FigureSpec(
        "srne.figures.plot_beside_pysr", [SUMMARY, "srne_times", TESTS], is_table=True
    ),
    "srne_leak": FigureSpec("srne.figures.plot_leak", [SUMMARY]),
}
EXTRA_FIGURES = {
    "srne_controls": FigureSpec("srne.figures.plot_controls", [ALL_SUMMARIES, ALL_HISTORIES]),
    "srne_variants": FigureSpec("srne.figures.plot_variants", [(SUMMARY, "srne_variants_summary")]),
    "srne_repair": FigureSpec(
        "srne.figures.plot_ablations", ["srne_repair_summary", "srne_repair_times"]
    ),
    "srne_repair_table": FigureSpec(
        "srne.figures.plot_repair_beside_pysr",
        [(SUMMARY, "srne_repair_summary"), "srne_repair_times"],
        is_table=True,
    ),
}

STUDIES = {
    PAPER: Study(
        "SRNE",
        [
            *(SUMMARY, HISTORY, TESTS, "srne_fronts", "srne_times"),
            *("srne_failures", "srne_stages", "srne_overlap"),
        ],
        PAPERS_FIGURES,
        sections=["srne", "baselines", "quosr"],  # Two of its baselines are QUOSR's regressors.
    ),
    EXTRAS: Study(
        "SRNE, extras",
        [
            *(f"srne_extras_{name}" for name in ["summary", "history", "tests", "fronts", "times"]),
            *("srne_variants_summary", "srne_repair_summary", "srne_repair_times"),
        ],
        EXTRA_FIGURES,
        sections=["srne", "baselines", "quosr"],
    ),
    FULL_SIZE: Study(
        "SRNE at full size",
        [f"srne_full_size_{name}" for name in ["summary", "history", "pretraining"]],
        {},
        sections=["srne"],
    ),
}
