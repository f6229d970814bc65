"""This module lists the tables and figures of the targets `quosr` and `quosr_extras`."""

from typing import Any

from askfit.studies.common.catalogue import FigureSpec, Study
from askfit.studies.quosr.arms import EXTRAS, PAPER, ArmTable
from askfit.studies.quosr.settings import Quosr

SUMMARY = "quosr_summary"
WITH_EXTRAS = (SUMMARY, "quosr_extras_summary")


def figure_options(settings: Quosr, preset: str) -> dict[str, Any]:
    """Return what the figures must know of the config."""
    shown = {"intersection", "similarity", "representation", "strategy"}
    variants = [
        (arm, query.model_dump(include=shown))
        for arm in [*settings.ablations, "query"]
        if (query := settings.query_of(arm))
    ]
    return {"designs": settings.designs, "variants": variants}


def extras_options(settings: Quosr, preset: str) -> dict[str, Any]:
    """Return the same for the figures of the extras, which show more designs."""
    return figure_options(settings, preset) | {"designs": ArmTable(settings).all_designs}


PAPERS_FIGURES = {
    "quosr_figure2": FigureSpec("quosr.figures.plot_scores", [SUMMARY], ["designs"]),
    "quosr_figure3": FigureSpec("quosr.figures.plot_by_points", [SUMMARY], ["designs"]),
    "quosr_figure4": FigureSpec("quosr.figures.plot_embeddings", ["quosr_embeddings"]),
    "quosr_figure5": FigureSpec("quosr.figures.plot_cases", ["quosr_examples"]),
    "quosr_figure6": FigureSpec("quosr.figures.plot_skeleton_match", [SUMMARY], ["designs"]),
    "quosr_figure7": FigureSpec("quosr.figures.plot_variance", ["quosr_variance"]),
    "quosr_table1": FigureSpec("quosr.figures.plot_ablations", [SUMMARY], ["variants"], True),
    "quosr_table2": FigureSpec("quosr.figures.plot_nesymres", [SUMMARY], is_table=True),
    "quosr_differences": FigureSpec("quosr.figures.plot_differences", [SUMMARY], ["designs"]),
    "quosr_queries": FigureSpec("quosr.figures.plot_queries", ["quosr_queries"]),
}
EXTRA_FIGURES = {
    "quosr_controls": FigureSpec("quosr.figures.plot_controls", [WITH_EXTRAS], ["designs"]),
    "quosr_noise": FigureSpec("quosr.figures.plot_under_noise", ["quosr_noise_summary"]),
    "quosr_room": FigureSpec("quosr.figures.plot_gain_from_adapting", ["quosr_noise_summary"]),
    "quosr_features": FigureSpec("quosr.figures.plot_features", ["quosr_features_summary"]),
    "quosr_closing_in": FigureSpec("quosr.figures.plot_closing_in", ["quosr_closing_in"]),
}

STUDIES = {
    PAPER: Study(
        "QUOSR",
        [SUMMARY, "quosr_queries", "quosr_examples", "quosr_embeddings", "quosr_variance"],
        PAPERS_FIGURES,
        sections=["quosr"],
        options=figure_options,
    ),
    EXTRAS: Study(
        "QUOSR, extras",
        [
            *("quosr_extras_summary", "quosr_extras_variance"),
            *("quosr_noise_summary", "quosr_fixed_designs"),
            *("quosr_features_summary", "quosr_fixed_on_features", "quosr_closing_in"),
        ],
        EXTRA_FIGURES,
        sections=["quosr"],
        options=extras_options,
    ),
}
