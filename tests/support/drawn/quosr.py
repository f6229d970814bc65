"""These are the checks of QUOSR's figures."""

import numpy as np
from numpy.testing import assert_allclose

from askfit.studies.quosr.arms import style_of
from support.drawn.marks import (
    cells,
    dots,
    ends,
    interval,
    lines,
    pairs,
    same_values,
    whiskers,
)

MODELS = ["origin", "uniform", "normal", "query"]


def line_of(axes, arm):
    label = style_of(arm).label
    (line,) = [*lines(axes, label), *lines(axes, f"{label} (our variant)")]
    return line


def main_rows(summary):
    return summary.query("points == 30 and subset == 'all' and regressor != 'library'")


def on_last_test_set(rows):
    return rows[rows.test_set == min(rows.test_set)]  # That is `external`, if the run has it.


def bars_of_the_four_models(*metrics):
    def check(figure, summary):
        rows = on_last_test_set(main_rows(summary).query("protocol == 'paper' and versus.isna()"))
        for axes, metric in zip(figure.axes, metrics, strict=True):
            scores = rows[rows.metric == metric].set_index("arm")
            expected = scores.loc[[arm for arm in MODELS if arm in scores.index]]
            assert [bar.get_height() for bar in axes.patches] == list(expected["value"])
            assert whiskers(axes, 1) == ends(expected)

    return check


def dots_of_every_arm(column, names, selection):
    """Check the first row of panels, which has the generated test set, for SymbolicGPT's scores."""

    def check(figure, summary):
        rows = summary.query(f"points == 30 and test_set == 'generated' and {selection}")
        for axes, name in zip(figure.axes, names, strict=False):
            own = rows[(rows[column] == name) & rows.arm.isin(["normal", "query"])]
            assert ends(own) <= whiskers(axes, 0) <= ends(rows[rows[column] == name])
            assert set(own["value"]) <= {x for line in lines(axes) for x in line[:, 0]}

    return check


def by_points(axes, rows, arms):
    for arm in arms:
        own = rows[rows.arm == arm].sort_values("points")
        line = line_of(axes, arm)
        assert_allclose(line[:, 1], own["value"])
        assert_allclose(line[:, 0], own["points"], atol=0.9)  # arms are drawn a little apart


def quosr_figure3(figure, summary):
    rows = summary.query(
        "protocol == 'paper' and test_set == 'generated' and subset == 'all' and versus.isna()"
    )
    for axes, metric in zip(figure.axes, ["solved", "r2"], strict=True):
        by_points(axes, rows[rows.metric == metric], ["uniform", "query"])


def quosr_by_step(figure, summary, variance):
    rows = summary.query(
        "protocol == 'paper' and test_set == 'generated' and subset == 'all' and versus.isna()"
    )
    by_points(figure.axes[1], rows[rows.metric == "r2"], ["uniform", "query"])
    for arm, changes in variance.query("metric == 'change'").groupby("arm"):
        assert_allclose(line_of(figure.axes[2], arm)[:, 1], changes["value"])


def quosr_noise(figure, summary):
    rows = summary.query("subset == 'all' and metric == 'r2'")
    sweep = rows.query("test_set == 'sweep' and versus.isna()")
    panels = figure.subfigs[0].axes
    for axes, (_, level) in zip(panels, sweep.groupby("noise"), strict=True):
        by_points(axes, level, ["uniform", "query_improved"])
    paired = rows.query("test_set == 'generated' and points == 9 and versus.notna()")
    baselines = ["uniform", "best_fixed", "query_improved_misled"]
    for axes, versus in zip(figure.subfigs[1].axes, baselines, strict=True):
        own = paired[(paired.arm == "query_improved") & (paired.versus == versus)]
        assert ends(own) <= whiskers(axes, 0) <= ends(paired)


def gains(panels, rows):
    for axes, versus in zip(panels, ["best_fixed", "bayes_misled"], strict=True):
        own = rows[(rows.arm == "bayes") & (rows.versus == versus)]
        assert ends(own) <= whiskers(axes, 0) <= ends(rows)
        assert own["value"].item() in [line[0, 0] for line in lines(axes) if len(line) == 1]


def quosr_room(figure, summary):
    budgets = summary.query("test_set == 'generated' and subset == 'all' and metric == 'r2'")
    for column, (_, rows) in enumerate(budgets := budgets.groupby("points")):
        gains(figure.axes[column :: len(budgets)], rows)


def quosr_features(figure, summary):
    gains(figure.axes, summary.query("subset == 'all' and metric == 'r2'"))


def quosr_closing_in(figure, table):
    step = table.query("kind == 'point' and family == 'step'")
    assert_allclose(lines(figure.axes[0])[1], pairs(step, "x", "y"))
    assert_allclose(*lines(figure.axes[4]), pairs(step, "x", "step"))
    distances = table.query("kind == 'distance' and arm == 'query_adaptive'")
    assert_allclose(*lines(figure.axes[-1], "Adaptive"), pairs(distances, "step", "y"))


def quosr_figure4(figure, table):
    for axes, kind in zip(figure.axes[:2], ["data", "form"], strict=True):
        same_values(dots(axes), pairs(table[table.kind == kind], "x", "y"))


def quosr_figure5(figure, table):
    for axes, (_, rows) in zip(figure.axes, table.groupby("case", sort=False), strict=False):
        for design in ["uniform", "query"]:
            (fit,) = lines(axes, f"Fit to {design} points")
            own = rows[rows.design == design]
            is_shown = ~np.isnan(fit[:, 1])  # Poles and fast oscillations are left out.
            expected = pairs(own[own.kind == "fit"], "x", "y")
            assert_allclose(fit[is_shown], expected[is_shown])
        same_values(dots(axes)[:, 0], rows[rows.kind == "point"].x)


def quosr_figure7(figure, table):
    levels = table.query("metric == 'level' and arm == 'query'")
    assert_allclose(line_of(figure.axes[0], "query"), pairs(levels, "step", "value"))


def quosr_queries(figure, table):
    density = pairs(table.query("kind == 'density' and design == 'query'"), "x", "y")
    assert any(np.array_equal(line, density) for line in lines(figure.axes[0]))
    marks = table.query("kind == 'point' and design == 'query'").groupby("case", sort=False)
    for axes, (case, _) in zip(figure.axes[2::2], marks, strict=True):
        same_values(dots(axes)[:, 0], table[(table.case == case) & (table.kind == "point")].x)


def quosr_table1(table, summary):
    header, *rows = cells(table)
    scores = main_rows(summary).query("protocol == 'paper' and metric == 'r2' and versus.isna()")
    scores = scores[scores.test_set == min(scores[scores.arm == "query_expr"].test_set)]
    shown = {tuple(row[:4]): row[header.index("R², ours")] for row in rows}
    for arm, representation in {"query": "data", "query_expr": "expr"}.items():
        expected = interval(scores[scores.arm == arm], ".3f")
        assert shown["attention", "KL", representation, "QBD"] == expected


def quosr_table2(table, summary):
    scores = main_rows(summary).query("regressor == 'nesymres' and versus.isna()")
    scores = on_last_test_set(scores).query("metric == 'r2'")
    (shown,) = (row[1:] for row in cells(table) if row[0] == "R², ours")
    for arm, cell in zip(MODELS, shown, strict=True):
        rows = scores[scores.arm == arm]
        assert cell == (interval(rows, ".3f") if len(rows) else "\N{EN DASH}")


SCORES = "versus.isna() and subset == 'all'"
NETWORKS = "regressor in ['symbolicgpt', 'nesymres']"
quosr_figure2 = bars_of_the_four_models("solved", "r2")
quosr_figure6 = bars_of_the_four_models("skeleton_match")
quosr_all_arms = dots_of_every_arm("metric", ["solved", "r2"], f"{SCORES} and {NETWORKS}")
quosr_extras_by_step = quosr_by_step
quosr_differences = dots_of_every_arm(
    "protocol", ["paper", "tuned"], "metric == 'r2' and versus == 'uniform'"
)


def quosr_controls(figure, summary):
    rows = main_rows(summary).query("versus.isna() and test_set == 'generated'")
    for axes, metric in zip(figure.axes, ["solved", "r2"], strict=False):
        scores = rows[rows.metric == metric]
        bounds = scores.query("arm == 'query' and regressor in ['commonest', 'true_skeleton']")
        assert ends(bounds) <= whiskers(axes, 0) <= ends(scores)
        assert set(bounds["value"]) <= {x for line in lines(axes) for x in line[:, 0]}
