"""These are the checks of SRNE's figures."""

import numpy as np
from numpy.testing import assert_allclose

from askfit.studies.srne.arms import PARETO, style_of
from support.drawn.marks import (
    bars,
    cells,
    dots,
    interval,
    lines,
    pairs,
    same_values,
    whiskers,
)


def curve(history, metric, arm):
    rows = history[(history.arm == arm) & (history.metric == metric)].replace(np.inf, np.nan)
    return pairs(rows, "generation", "value")


def curve_of(axes, history, arm):
    count = history[history.arm == arm]["n"].max()
    (line,) = lines(axes, f"{style_of(arm).label} ({count} trial{'s' * int(count > 1)})")
    return line


def validity(axes, history, arm):
    for line, metric in zip(lines(axes), ["pareto_ever", "invalid"], strict=False):
        assert_allclose(line, curve(history[history.generation <= 50], metric, arm))


def srne_figure2(figure, history):
    validity(figure.axes[0], history, "srne_pareto")


def srne_literal(figure, history):
    validity(figure.axes[0], history, "srne")
    assert_allclose(curve_of(figure.axes[1], history, "srne"), curve(history, "ce", "srne"))


def loss_curves(metric, reported):
    def check(figure, history):
        for arm in set(history.arm):
            assert_allclose(curve_of(figure.axes[0], history, arm), curve(history, metric, arm))
        (stars,) = lines(figure.axes[0], "The paper's value, with the leak")
        assert list(stars[:, 1]) == reported

    return check


def srne_figure5(figure, fronts, summary):
    longest_first = list(fronts.groupby("generation"))[::-1]
    for axes, (_, rows) in zip(figure.axes[::2], longest_first, strict=True):
        drawn = np.concatenate([dots(axes), *lines(axes, "A trial's front")])
        same_values(drawn[:, 0], rows["ce"])
    ted = summary.query("arm == 'nesymres' and test_set == 'unseen' and metric == 'ted'")
    marks = [line[0, 0] for line in lines(figure.axes[1], "NeSymReS")]
    same_values(marks, ted.query("versus.isna()")["value"])


def srne_figure6(figure, failures):
    cases = failures.groupby(["test_set", "target"], sort=False)
    for axes, (_, rows) in zip(figure.axes, cases, strict=True):
        assert_allclose(*lines(axes, "Target"), pairs(rows, "x", "y"))
        assert_allclose(*lines(axes, "Predicted"), pairs(rows, "x", "predicted_y"))


def srne_figure7(figure, stages):
    rows = [row for row in cells(figure)[1:] if not row[0].startswith("Target")]
    verdicts = np.select([stages["exact"], stages["valid"]], ["exact", "wrong"], "invalid")
    assert sorted((row[0], row[2]) for row in rows) == sorted(
        zip(stages.stage, verdicts, strict=True)
    )


def srne_table1(table, summary, tests):
    scores = summary.query("test_set == 'unseen' and versus.isna()")
    ted, ce = (scores[scores.metric == metric] for metric in ("ted", "ce"))
    rows = {row[0]: row[1:] for row in cells(table)}
    cases = ted[ted.arm == "nesymres"]["n"].max()
    for generation, own in ted.query("arm == 'srne_pareto'").groupby("generation"):
        trials = own["n"].max() // cases
        shown = rows[f"SRNE, generation {generation:,.0f}, {trials} trial{'s' * int(trials > 1)}"]
        own_ce = ce[(ce.arm == "srne_pareto") & (ce.generation == generation)]
        assert shown[:2] == [interval(own_ce, ".3g"), interval(own, ".3g")]
    for test in tests.query("family == 'table1' and metric == 'ted'").itertuples():
        how = "no fitting" if test.protocol == "greedy" else "constants fitted"
        mark = "" if test.p_bonferroni >= 0.001 else " *" if test.effect < 0 else " †"
        own = ted[(ted.arm == test.versus) & (ted.protocol == test.protocol)]
        assert rows[f"{style_of(test.versus).label}, {how}"][1] == interval(own, ".3g") + mark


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


def srne_full_size(figure, pretraining, history, summary):
    validated = pretraining.dropna(subset="validation_loss")
    assert_allclose(*lines(figure.axes[0]), pairs(validated, "step", "validation_loss"))
    validation = curve(history, "validation_ce", "srne_full_size")
    assert_allclose(*lines(figure.axes[1], "Validation set"), validation)
    gain = summary.query("test_set == 'held_out' and metric == 'ce' and versus.notna()")
    assert whiskers(figure.axes[4], 0) == set(map(tuple, pairs(gain, "low", "high")))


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


srne_figure3 = loss_curves("ce", [8.44e-5, 2.06e-5])
srne_figure4 = loss_curves("mse", [2.829e-12, 2.819e-12])
PYSR = {"PySR": "arm == 'pysr'"}
srne_table2 = beside_pysr(PYSR | {"SRNE": "arm == 'srne_pareto'"})
srne_repair_table = beside_pysr(
    PYSR | {"Repaired, sampled": "arm == 'repaired' and protocol == 'sampled'"}
)
