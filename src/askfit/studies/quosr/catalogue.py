"""This module lists the tables and figures of the targets `quosr` and `quosr_extras`."""

from typing import Any

from askfit.studies.common.catalogue import FigureSpec, Study
from askfit.studies.quosr import paper
from askfit.studies.quosr.arms import EXTRAS, PAPER
from askfit.studies.quosr.settings import Quosr

SUMMARY, VARIANCE, NOISE = "quosr_summary", "quosr_variance", "quosr_noise_summary"
WITH_EXTRAS = (SUMMARY, "quosr_extras_summary")

# A figure gets only the options that it shows, so that other changes to the config spare it.
OF_QUERIES = ["query_scale", "departures"]
OF_SCORES = ["scale", "departures", "seeds"]


def figure_options(settings: Quosr, preset: str) -> dict[str, Any]:
    """Return what the figures must know of the config."""
    variants = {
        arm: query.model_dump(include=set(paper.FULL_METHOD))
        for arm in [*settings.ablations, "query"]
        if (query := settings.query_of(arm))
    }
    return {
        "scale": paper.describe_scale(settings, preset, "SymbolicGPT"),
        "nesymres_scale": paper.describe_scale(settings, preset, "NeSymReS"),
        "query_scale": paper.describe_scale(settings, preset),
        "departures": paper.departures_of(settings.query),
        "seeds": settings.seeds,
        "ablations": settings.ablations,
        "variants": variants,
        "points_per_step": settings.query.points_per_step,
        "x_limit": settings.corpus.x_limit,
    }


PAPERS_FIGURES = {
    "quosr_figure2": FigureSpec("quosr.figures.plot_scores", [SUMMARY], OF_SCORES),
    "quosr_figure3": FigureSpec(
        "quosr.figures.plot_by_points", [SUMMARY], [*OF_SCORES, "points_per_step"]
    ),
    "quosr_figure4": FigureSpec("quosr.figures.plot_embeddings", ["quosr_embeddings"], OF_QUERIES),
    "quosr_figure5": FigureSpec(
        "quosr.figures.plot_cases", ["quosr_examples"], ["scale", "departures", "x_limit"]
    ),
    "quosr_figure6": FigureSpec("quosr.figures.plot_skeleton_match", [SUMMARY], OF_SCORES),
    "quosr_figure7": FigureSpec("quosr.figures.plot_variance", [VARIANCE], [*OF_QUERIES, "seeds"]),
    "quosr_table1": FigureSpec(
        "quosr.figures.ablation_table", [SUMMARY], [*OF_SCORES, "variants"], is_table=True
    ),
    "quosr_table2": FigureSpec(
        "quosr.figures.nesymres_table",
        [SUMMARY],
        ["nesymres_scale", "departures", "seeds"],
        is_table=True,
    ),
    "quosr_all_arms": FigureSpec("quosr.supplementary.plot_all_arms", [SUMMARY], OF_SCORES),
    "quosr_differences": FigureSpec(
        "quosr.supplementary.plot_differences", [SUMMARY], [*OF_SCORES, "ablations"]
    ),
    "quosr_by_step": FigureSpec("quosr.supplementary.plot_by_step", [SUMMARY, VARIANCE], OF_SCORES),
    "quosr_queries": FigureSpec("quosr.supplementary.plot_queries", ["quosr_queries"], OF_QUERIES),
}
EXTRA_FIGURES = {
    "quosr_controls": FigureSpec(
        "quosr.supplementary.plot_controls", [WITH_EXTRAS], [*OF_SCORES, "ablations"]
    ),
    "quosr_extras_by_step": FigureSpec(
        "quosr.supplementary.plot_by_step",
        [WITH_EXTRAS, (VARIANCE, "quosr_extras_variance")],
        OF_SCORES,
    ),
    "quosr_noise": FigureSpec("quosr.supplementary.plot_under_noise", [NOISE], OF_QUERIES),
    "quosr_room": FigureSpec("quosr.supplementary.plot_gain_from_adapting", [NOISE], OF_QUERIES),
    "quosr_features": FigureSpec(
        "quosr.supplementary.plot_features", ["quosr_features_summary"], OF_QUERIES
    ),
    "quosr_closing_in": FigureSpec(
        "quosr.supplementary.plot_closing_in", ["quosr_closing_in"], OF_QUERIES
    ),
}

STUDIES = {
    PAPER: Study(
        "QUOSR",
        [SUMMARY, "quosr_queries", "quosr_examples", "quosr_embeddings", VARIANCE],
        PAPERS_FIGURES,
        sections=["quosr"],
        options=figure_options,
    ),
    EXTRAS: Study(
        "QUOSR, extras",
        [
            *("quosr_extras_summary", "quosr_extras_variance"),
            *(NOISE, "quosr_fixed_designs"),
            *("quosr_features_summary", "quosr_fixed_on_features", "quosr_closing_in"),
        ],
        EXTRA_FIGURES,
        sections=["quosr"],
        options=figure_options,
    ),
}
