"""For each figure, a check that its marks and its text are the numbers of its tables.

Each check takes the figure and then its tables, and picks the expected rows by itself.
"""

from itertools import product

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from numpy.testing import assert_allclose

from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.srne import arms as srne_arms
from askfit.studies.srne.arms import PARETO, main_variant, variants_in


def style_of(arm):
    return (srne_arms if arm in srne_arms.BUILT_IN else quosr_arms).style_of(arm)


def pairs(rows, x, y):
    return rows[[x, y]].to_numpy(float)


def lines(axes, label=None):
    return [line.get_xydata() for line in axes.lines if label in (None, line.get_label())]


def dots(axes, label=None):
    scatters = [c for c in axes.collections if isinstance(c, PathCollection)]
    return np.concatenate([c.get_offsets() for c in scatters if label in (None, c.get_label())])


def whiskers(axes, along):
    """The two ends of every interval, along x (0) or y (1)."""
    bundles = [c for c in axes.collections if isinstance(c, LineCollection)]
    return {tuple(segment[:, along]) for c in bundles for segment in c.get_segments()}


def bars(axes, label):
    return [bar.get_height() for c in axes.containers if c.get_label() == label for bar in c]


def cells(figure):
    found = figure.axes[0].tables[0].get_celld()
    rows, columns = np.max(list(found), axis=0) + 1
    text = [[found[r, c].get_text().get_text() for c in range(columns)] for r in range(rows)]
    return [[cell.replace("\N{MINUS SIGN}", "-") for cell in row] for row in text]


def interval(rows, spec):
    ((value, low, high),) = rows[["value", "low", "high"]].to_numpy()
    return f"{value:{spec}} [{low:{spec}}, {high:{spec}}]"


def same_values(drawn, expected):
    assert len(expected), "nothing to check"
    assert_allclose(np.sort(np.ravel(drawn)), np.sort(np.ravel(expected)))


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


def ends(rows):
    assert len(rows), "nothing to check"
    return set(map(tuple, pairs(rows, "low", "high")))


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


def curve(history, metric, arm):
    rows = history[(history.arm == arm) & (history.metric == metric)].replace(np.inf, np.nan)
    return pairs(rows, "generation", "value")


def trials(history, arm):
    return f"{style_of(arm).label} ({history[history.arm == arm]['n'].max()} trials)"


def srne_figure2(figure, history):
    for axes, reading in zip(figure.axes[1::2], variants_in(history), strict=True):
        for line, metric in zip(lines(axes), ["invalid", "pareto_ever"], strict=True):
            assert_allclose(line, curve(history, metric, reading.arm))


def srne_figure3(figure, history):
    panels = product(variants_in(history), ["ce", "validation_ce"])
    for axes, (reading, metric) in zip(figure.axes, panels, strict=True):
        for arm in {reading.arm} | ({reading.ce_control} & set(history.arm)):
            assert_allclose(*lines(axes, trials(history, arm)), curve(history, metric, arm))


def srne_figure4(figure, history):
    for axes, metric in zip(figure.axes, ["mse", "pareto"], strict=True):
        for arm, *_ in variants_in(history):
            assert_allclose(*lines(axes, trials(history, arm)), curve(history, metric, arm))


def srne_figure5(figure, fronts, summary):
    fronts = fronts[fronts.arm == main_variant(summary).arm]
    drawn = np.concatenate([dots(figure.axes[0]), *lines(figure.axes[0], "A trial's front")])
    same_values(drawn[:, 0], fronts["ce"])
    ted = summary.query("arm == 'nesymres' and test_set == 'unseen' and metric == 'ted'")
    marks = [line[0, 0] for line in lines(figure.axes[1], "NeSymReS")]
    same_values(marks, ted.query("versus.isna()")["value"])


def srne_figure6(figure, failures):
    cases = failures.groupby(["test_set", "target"], sort=False)
    for axes, (_, rows) in zip(figure.axes, cases, strict=True):
        assert_allclose(*lines(axes, "Truth"), pairs(rows, "x", "y"))
        assert_allclose(*lines(axes, "Predicted"), pairs(rows, "x", "predicted_y"))


def srne_figure7(figure, stages):
    rows = [row for row in cells(figure)[1:] if not row[0].startswith("Truth")]
    verdicts = np.select([stages["exact"], stages["valid"]], ["exact", "wrong"], "invalid")
    assert sorted((row[0], row[2]) for row in rows) == sorted(
        zip(stages.stage, verdicts, strict=True)
    )


def srne_table1(figure, summary, tests):
    ted = summary.query("test_set == 'unseen' and metric == 'ted' and versus.isna()")
    own, rivals = cells(figure)[1:-6], cells(figure)[-6:]
    runs = [
        (generation, rows)
        for arm, *_ in variants_in(summary)
        for generation, rows in ted[ted.arm == arm].groupby("generation")
    ]
    cases = ted[ted.arm == "nesymres"]["n"].max()
    for row, (generation, rows) in zip(own, runs, strict=True):
        assert f"generation {generation:,.0f}, {rows['n'].max() // cases} trial" in row[0]
        assert row[2] == interval(rows, ".3g")
    for row in rivals:
        arm, protocol = row[0].split(",")[0].lower(), "greedy" if "greedy" in row[1] else "fitted"
        assert row[2].startswith(
            interval(ted[(ted.arm == arm) & (ted.protocol == protocol)], ".3g")
        )


def beside_pysr(columns):
    def check(figure, summary, *_):
        exact = summary.query("test_set == 'benchmark' and metric == 'exact' and versus.isna()")
        header, *_, last = cells(figure)
        assert last[0] == "Fraction exact"
        for heading, pick in columns.items():
            own = exact.query(pick).sort_values("generation").tail(1)
            assert last[header.index(heading)] == interval(own, ".3g")

    return check


def srne_controls(figure, summary, history):
    rows = summary.query("test_set == 'held_out' and metric == 'exact'")
    rows = rows[rows.versus.isin(["founder", "best_founder"])]
    marks = [line[0, 0] for line in lines(figure.axes[2]) if len(line) == 1]
    same_values(marks, rows["value"])
    assert whiskers(figure.axes[2], 0) == set(map(tuple, pairs(rows, "low", "high")))


def srne_variants(figure, summary):
    rows = summary.query("test_set == 'held_out' and metric == 'ce' and versus.notna()")
    rows = rows[rows.versus.str.endswith(PARETO.initial) & rows.arm.str.startswith(PARETO.arm)]
    marks = [line[0, 0] for line in lines(figure.axes[1]) if len(line) == 1]
    same_values(marks, rows[rows.generation == rows.generation.min()]["value"])
    assert len(marks) == 3


def srne_leak(figure, summary):
    rows = summary.query("test_set == 'held_out' and metric == 'exact' and versus.isna()")
    leaky = rows.query("arm == 'leaky'").set_index("protocol")["value"]
    assert bars(figure.axes[1], "Leaky (INVALID)") == list(
        leaky[["leaked", "leaked_noise", "greedy"]]
    )
    assert bars(figure.axes[1], "Pretrained") == list(rows.query("arm == 'pretrained'")["value"])


def srne_repair(figure, summary, times):
    rows = summary.query("metric == 'exact' and test_set == 'novel' and protocol == 'greedy'")
    for axes, own in [(1, rows.query("versus.isna()")), (5, rows.query("versus == 'repaired'"))]:
        same_values(
            [line[0, 0] for line in lines(figure.axes[axes]) if len(line) == 1], own["value"]
        )


def engine_time(figure, summary):
    rows = summary.query("test_set == 'contest' and subset == 'all' and versus.isna()")
    for axes, (_, level) in zip(
        figure.axes, rows.query("arm == 'engine'").groupby("noise"), strict=True
    ):
        (drawn,) = (c.lines[0].get_xydata() for c in axes.containers if c.get_label() == "askfit")
        for place, metric in enumerate(["seconds", "r2"]):
            same_values(drawn[:, place], level[level.metric == metric]["value"])


def engine_several(figure, summary):
    rows = summary.query("test_set == 'several' and arm == 'engine' and versus.isna()")
    rows = rows[rows.subset == ("pysr" if "pysr" in set(rows.subset) else "all")]
    levels = rows[rows.points == rows.points.max()].groupby("noise")
    for axes, (_, level) in zip(figure.axes, levels, strict=True):
        (drawn,) = (c.lines[0].get_xydata() for c in axes.containers if c.get_label() == "askfit")
        for place, metric in enumerate(["seconds", "recovered"]):
            same_values(drawn[:, place], level[level.metric == metric]["value"])


def engine_designs(figure, summary):
    rows = summary.query("test_set == 'discover' and versus == 'uniform'")
    for axes, metric in zip(figure.axes, ["r2", "r2_inside"], strict=True):
        marks = [c.lines[0].get_xydata()[0, 0] for c in axes.containers]
        same_values(marks, rows[rows.metric == metric]["value"])


PROTOCOLS = ["protocol == 'paper'", "protocol == 'tuned'"]
CONTROLS = ["regressor == 'commonest'", "protocol == 'tuned'", "regressor == 'true_skeleton'"]
PYSR = {"PySR": "arm == 'pysr'"}
SHARED_CHECKS = {
    "quosr_figure2": quosr_bars(["solved", "r2"], PROTOCOLS),
    "quosr_figure6": quosr_bars(["skeleton_match"], PROTOCOLS),
    "quosr_controls": quosr_bars(["solved", "r2"], CONTROLS),
    "srne_table2": beside_pysr(PYSR | {"SRNE": "arm == 'srne_pareto'"}),
    "srne_repair_table": beside_pysr(
        PYSR | {"Repaired, sampled": "arm == 'repaired' and protocol == 'sampled'"}
    ),
}


def check_drawing(name, figure, tables):
    name = name.removesuffix("_with_extras")
    (SHARED_CHECKS.get(name) or globals()[name])(figure, *tables)
