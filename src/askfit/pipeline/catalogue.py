"""Every figure, and the tables that it is drawn from. Light enough to load at each start."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from askfit.pipeline.config import Config
from askfit.studies.quosr.arms import ArmTable

# The tables in which a study's extras put the rows that they add to each of the paper's tables.
EXTRAS_OF = {
    f"{study}_{table}": f"{study}_extras_{table}"
    for study, tables in {
        "quosr": ["summary", "variance"],
        "srne": ["summary", "history", "fronts", "times", "tests"],
    }.items()
    for table in tables
}


def with_extras(tables: Sequence[str]) -> list[str]:
    """Return the names of these tables, and then those of the extras' tables that extend them."""
    return [*tables, *(EXTRAS_OF[table] for table in tables if table in EXTRAS_OF)]


def tables_to_join(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Group the files of tables by name, with each table of the extras under the one it extends."""
    extended = {extras: table for table, extras in EXTRAS_OF.items()}
    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(extended.get(path.stem, path.stem), []).append(path)
    return groups


class FigureSpec(NamedTuple):
    """Where a figure's function is, and what it is given. Calling it draws the figure."""

    module: str  # of askfit.studies
    function: str
    tables: Sequence[str]  # its arguments, in order
    settings: Sequence[str] = ()  # its keyword arguments, from `options`
    extra: bool = False  # It belongs to the study's extras, and is given their rows too.
    published: bool = True

    @property
    def files(self) -> list[str]:
        """The names of all the tables that the pipeline draws it from."""
        return with_extras(self.tables) if self.extra else list(self.tables)

    def options(self, config: Config, extras: bool = False) -> dict[str, Any]:
        """Return its keyword arguments. With `extras`, any figure shows the extras' arms."""
        quosr, shown = config.quosr, {"intersection", "similarity", "representation", "strategy"}
        variants = [
            (arm, query.model_dump(include=shown))
            for arm in [*quosr.ablations, "query"]
            if (query := quosr.query_of(arm))
        ]
        designs = ArmTable(quosr).all_designs if extras or self.extra else quosr.designs
        known = {"designs": designs, "variants": variants}
        return {name: known[name] for name in self.settings}

    def __call__(self, tables: Sequence[Any], options: Mapping[str, Any]) -> Any:
        module = import_module(f"askfit.studies.{self.module}")
        return getattr(module, self.function)(*tables, **options)


_QUOSR, _SRNE, _ENGINE = "quosr_summary", "srne_summary", "engine_summary"
_HISTORY, _TESTS, _REPAIR_TIMES = "srne_history", "srne_tests", "srne_repair_times"
_ADAPTING = "quosr.figures"

# A figure's name starts with its study's.
FIGURE_SPECS = {
    "quosr_figure2": FigureSpec("quosr.figures", "plot_scores", [_QUOSR], ["designs"]),
    "quosr_figure3": FigureSpec("quosr.figures", "plot_by_points", [_QUOSR], ["designs"]),
    "quosr_figure4": FigureSpec("quosr.figures", "plot_embeddings", ["quosr_embeddings"]),
    "quosr_figure5": FigureSpec("quosr.figures", "plot_cases", ["quosr_examples"]),
    "quosr_figure6": FigureSpec("quosr.figures", "plot_skeleton_match", [_QUOSR], ["designs"]),
    "quosr_figure7": FigureSpec("quosr.figures", "plot_variance", ["quosr_variance"]),
    "quosr_table1": FigureSpec("quosr.figures", "plot_ablations", [_QUOSR], ["variants"]),
    "quosr_table2": FigureSpec("quosr.figures", "plot_nesymres", [_QUOSR]),
    "quosr_controls": FigureSpec(
        "quosr.figures", "plot_controls", [_QUOSR], ["designs"], extra=True
    ),
    "quosr_differences": FigureSpec("quosr.figures", "plot_differences", [_QUOSR], ["designs"]),
    "quosr_queries": FigureSpec("quosr.figures", "plot_queries", ["quosr_queries"]),
    "quosr_noise": FigureSpec(
        "quosr.figures", "plot_under_noise", ["quosr_noise_summary"], extra=True
    ),
    "quosr_room": FigureSpec(
        _ADAPTING, "plot_gain_from_adapting", ["quosr_noise_summary"], extra=True
    ),
    "quosr_features": FigureSpec(
        _ADAPTING, "plot_features", ["quosr_features_summary"], extra=True
    ),
    "quosr_closing_in": FigureSpec(_ADAPTING, "plot_closing_in", ["quosr_closing_in"], extra=True),
    "srne_figure2": FigureSpec("srne.figures", "plot_validity", [_HISTORY]),
    "srne_figure3": FigureSpec("srne.figures", "plot_symbolic_loss", [_HISTORY]),
    "srne_figure4": FigureSpec("srne.figures", "plot_numeric_loss", [_HISTORY]),
    "srne_figure5": FigureSpec("srne.figures", "plot_fronts", ["srne_fronts", _SRNE]),
    "srne_figure6": FigureSpec("srne.figures", "plot_failures", ["srne_failures"]),
    "srne_figure7": FigureSpec("srne.figures", "plot_stages", ["srne_stages"]),
    "srne_table1": FigureSpec("srne.figures", "plot_baselines", [_SRNE, _TESTS]),
    "srne_table2": FigureSpec("srne.figures", "plot_beside_pysr", [_SRNE, "srne_times", _TESTS]),
    "srne_controls": FigureSpec("srne.figures", "plot_controls", [_SRNE, _HISTORY], extra=True),
    "srne_leak": FigureSpec("srne.figures", "plot_leak", [_SRNE]),
    "srne_variants": FigureSpec("srne.figures", "plot_variants", [_SRNE], extra=True),
    "srne_repair": FigureSpec(
        "srne.figures", "plot_ablations", ["srne_repair_summary", _REPAIR_TIMES], extra=True
    ),
    "srne_repair_table": FigureSpec(
        "srne.figures", "plot_repair_beside_pysr", [_SRNE, _REPAIR_TIMES], extra=True
    ),
    "engine_time": FigureSpec("benchmark.figures", "plot_accuracy_against_time", [_ENGINE]),
    "engine_several": FigureSpec("benchmark.figures", "plot_recovery_against_time", [_ENGINE]),
    "engine_designs": FigureSpec("benchmark.figures", "plot_designs", [_ENGINE]),
}
# These repeat a numbered figure with the extras' arms. A published study's figures have those.
FIGURE_SPECS |= {
    f"{name}_with_extras": FIGURE_SPECS[name]._replace(extra=True, published=False)
    for name in ["quosr_figure2", "quosr_figure3", "srne_figure2", "srne_figure3"]
}
STUDIES = {"quosr": "QUOSR", "srne": "SRNE", "engine": "Engine"}


class Part(NamedTuple):
    """Figures of a study that can be published again without running the rest of it."""

    study: str
    title: str
    figures: Sequence[str]
    shares_tables: bool = False  # its arms are rows of the study's tables, not tables of their own


PARTS = {
    "quosr_adapting": Part(
        "quosr",
        "QUOSR, where adapting could pay",
        ["quosr_noise", "quosr_room", "quosr_features", "quosr_closing_in"],
    ),
    "quosr_beliefs": Part("quosr", "QUOSR, its beliefs", ["quosr_figure4", "quosr_figure7"]),
    "srne_pareto": Part(
        "srne",
        "SRNE, from one founder",
        [
            *(f"srne_figure{number}" for number in range(2, 8)),
            *("srne_table1", "srne_table2", "srne_controls", "srne_variants"),
        ],
        shares_tables=True,
    ),
}


def figures_of(study: str) -> dict[str, FigureSpec]:
    """The figures of one study, or of one of PARTS, by name."""
    if study in PARTS:
        return {name: FIGURE_SPECS[name] for name in PARTS[study].figures}
    return {name: drawing for name, drawing in FIGURE_SPECS.items() if name.startswith(f"{study}_")}


def published_figure_specs(study: str) -> dict[str, FigureSpec]:
    """Those of its figures that are published."""
    return {name: drawing for name, drawing in figures_of(study).items() if drawing.published}


def shares_tables(run: str) -> bool:
    """Whether this is a part whose arms join its study's tables."""
    return run in PARTS and PARTS[run].shares_tables
