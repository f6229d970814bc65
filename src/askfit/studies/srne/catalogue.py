"""This module lists the tables and figures of `srne`, `srne_extras` and `srne_full_size`."""

from askfit.studies.common.catalogue import FigureSpec, Study
from askfit.studies.srne.arms import EXTRAS, FULL_SIZE, PAPER
from askfit.studies.srne.paper import describe_scale
from askfit.studies.srne.settings import Srne

SUMMARY, HISTORY, TESTS = "srne_summary", "srne_history", "srne_tests"
ALL_SUMMARIES, ALL_HISTORIES = (SUMMARY, "srne_extras_summary"), (HISTORY, "srne_extras_history")
FULL_SIZE_TABLES = [f"{FULL_SIZE}_{name}" for name in ["pretraining", "history", "summary"]]
SCALE = ["scale"]


def figure_options(settings: Srne, preset: str) -> dict[str, str]:
    """Return the sentences with which the figures name the preset and the networks' size."""
    repair = settings.repaired.method
    return {
        "scale": describe_scale(settings.model, preset),
        "full_scale": describe_scale(settings.full_size_model, preset),
        "repair_scale": (
            f"Preset {preset}: the decoder has width {repair.width} and depth {repair.blocks}."
        ),
    }


PAPERS_FIGURES = {
    "srne_figure2": FigureSpec("srne.figures.plot_validity", [HISTORY], SCALE),
    "srne_figure3": FigureSpec("srne.figures.plot_symbolic_loss", [HISTORY], SCALE),
    "srne_figure4": FigureSpec("srne.figures.plot_numeric_loss", [HISTORY], SCALE),
    "srne_figure5": FigureSpec("srne.figures.plot_fronts", ["srne_fronts", SUMMARY], SCALE),
    "srne_figure6": FigureSpec("srne.figures.plot_failures", ["srne_failures"], SCALE),
    "srne_figure7": FigureSpec(
        "srne.text_tables.stages_table", ["srne_stages"], SCALE, is_table=True
    ),
    "srne_table1": FigureSpec(
        "srne.text_tables.baselines_table", [SUMMARY, TESTS], SCALE, is_table=True
    ),
    "srne_table2": FigureSpec(
        "srne.text_tables.pysr_table", [SUMMARY, "srne_times", TESTS], SCALE, is_table=True
    ),
    "srne_leak": FigureSpec("srne.supplementary.plot_leak", [SUMMARY], SCALE),
}
EXTRA_FIGURES = {
    "srne_literal": FigureSpec("srne.supplementary.plot_literal", ["srne_extras_history"], SCALE),
    "srne_controls": FigureSpec(
        "srne.supplementary.plot_controls", [ALL_SUMMARIES, ALL_HISTORIES], SCALE
    ),
    "srne_variants": FigureSpec(
        "srne.supplementary.plot_variants", [(SUMMARY, "srne_variants_summary")], SCALE
    ),
    "srne_repair": FigureSpec(
        "srne.supplementary.plot_ablations",
        ["srne_repair_summary", "srne_repair_times"],
        ["repair_scale"],
    ),
    "srne_repair_table": FigureSpec(
        "srne.text_tables.repair_table",
        [(SUMMARY, "srne_repair_summary"), "srne_repair_times"],
        ["repair_scale"],
        is_table=True,
    ),
}
FULL_SIZE_FIGURES = {
    "srne_full_size": FigureSpec(
        "srne.supplementary.plot_full_size", FULL_SIZE_TABLES, ["full_scale"]
    )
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
        options=figure_options,
    ),
    EXTRAS: Study(
        "SRNE, extras",
        [
            *(f"srne_extras_{name}" for name in ["summary", "history", "tests", "fronts", "times"]),
            *("srne_variants_summary", "srne_repair_summary", "srne_repair_times"),
        ],
        EXTRA_FIGURES,
        sections=["srne", "baselines", "quosr"],
        options=figure_options,
    ),
    FULL_SIZE: Study(
        "SRNE at full size",
        FULL_SIZE_TABLES,
        FULL_SIZE_FIGURES,
        sections=["srne"],
        options=figure_options,
    ),
}
