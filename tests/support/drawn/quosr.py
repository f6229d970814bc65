"""These are the checks of QUOSR's figures."""

import numpy as np
from numpy.testing import assert_allclose

from askfit.studies.quosr.arms import style_of
from support.drawn.marks import (
    bars,
    cells,
    dots,
    ends,
    interval,
    lines,
    pairs,
    same_values,
    whiskers,
)


def main_rows(summary):
    return summary.query("points == 30 and subset == 'all' and regressor != 'library'")


def quosr_bars(metrics, groups):
    def check(figure, summary):
        rows = main_rows(summary).query("versus.isna()")
        panels = [(name, m) for name in sorted(set(rows["test_set"]))[::-1] for m in metrics]
        for axes, (test_set, metric) in zip(figure.axes, panels, strict=True):
            assert axes.get_title().startswith(test_set)
            for arm in ["uniform", "query"]:
                own = rows[
                    (rows.test_set == test_set) & (rows.metric == metric) & (rows.arm == arm)
                ]
                expected = [own.query(group).squeeze() for group in groups]
                assert bars(axes, style_of(arm).label) == [row["value"] for row in expected]
                assert {(row["low"], row["high"]) for row in expected} <= whiskers(axes, 1)

    return check


def quosr_differences(figure, summary):
    rows = summary.query(
        "arm == 'query' and versus == 'uniform' and metric == 'r2' and points == 30"
    )
    for axes in figure.axes:
        test_set, protocol = (axes.get_title().split()[place] for place in (0, -2))
        own = rows[(rows.test_set == test_set) & (rows.protocol == protocol)]
        same_values([line[0, 1] for line in lines(axes, "Query")], own["value"])


def by_points(axes, rows, arms):
    for arm in arms:
        own = rows[rows.arm == arm].sort_values("points")
        (line,) = lines(axes, style_of(arm).label)
        assert_allclose(line[:, 1], own["value"])
        assert_allclose(line[:, 0], own["points"], atol=0.9)  # arms are drawn a little apart


def quosr_figure3(figure, summary):
    rows = summary.query(
        "protocol == 'paper' and test_set == 'generated' and subset == 'all' and versus.isna()"
    )
    for axes, metric in zip(figure.axes, ["solved", "r2"], strict=True):
        by_points(axes, rows[rows.metric == metric], ["uniform", "query"])


def quosr_noise(figure, summary):
    rows = summary.query("subset == 'all' and metric == 'r2'")
    sweep = rows.query("test_set == 'sweep' and versus.isna()")
    for axes, (_, level) in zip(figure.axes[:-1], sweep.groupby("noise"), strict=True):
        by_points(axes, level, ["uniform", "query_improved"])
    paired = rows.query("test_set == 'generated' and points == 9 and versus.notna()")
    own = paired.query("arm == 'query_improved' and versus != 'best_fixed'")
    assert ends(own) <= whiskers(figure.axes[-1], 0) <= ends(paired)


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
            (fit,) = lines(axes, f"{style_of(design).label} fit")
            own = rows[rows.design == design]
            assert_allclose(fit, pairs(own[own.kind == "fit"], "x", "y"))
            same_values(
                dots(axes, f"{style_of(design).label} points")[:, 0], own[own.kind == "point"].x
            )


def quosr_figure7(figure, table):
    for arm, rows in table.query("metric == 'level'").groupby("arm"):
        assert_allclose(*lines(figure.axes[0], style_of(arm).label), pairs(rows, "step", "value"))


def quosr_queries(figure, table):
    density = pairs(table.query("kind == 'density' and design == 'query'"), "x", "y")
    assert any(np.array_equal(line, density) for line in lines(figure.axes[0]))
    marks = table.query("kind == 'point' and design == 'query'").groupby("case", sort=False)
    for axes, (_, rows) in zip(figure.axes[1:], marks, strict=True):
        same_values(dots(axes, "Query")[:, 0], rows["x"])


def quosr_table1(figure, summary):
    header, *rows = cells(figure)
    scores = main_rows(summary).query("protocol == 'paper' and metric == 'r2' and versus.isna()")
    for row in rows:
        arm, _, test_set = row[0].rstrip(")").partition(" (")
        own = scores[(scores.arm == arm) & (scores.test_set == (test_set or "generated"))]
        assert row[header.index("Mean R²")] == interval(own, ".3f")
    assert {"query", "query_expr"} <= {row[0].split()[0] for row in rows}


def quosr_table2(figure, summary):
    scores = main_rows(summary).query("regressor == 'nesymres' and versus.isna()")
    expected = {
        (style_of(arm).label, test_set, interval(own, ".3f"))
        for (arm, test_set), own in scores.query("metric == 'solved'").groupby(["arm", "test_set"])
    }
    assert {tuple(row[:3]) for row in cells(figure)[1:]} == expected


PROTOCOLS = ["protocol == 'paper'", "protocol == 'tuned'"]
CONTROLS = ["regressor == 'commonest'", "protocol == 'tuned'", "regressor == 'true_skeleton'"]
quosr_figure2 = quosr_bars(["solved", "r2"], PROTOCOLS)
quosr_figure6 = quosr_bars(["skeleton_match"], PROTOCOLS)
quosr_controls = quosr_bars(["solved", "r2"], CONTROLS)
