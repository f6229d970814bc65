"""These are the checks of SRNE's figures."""

from itertools import product

import numpy as np
from numpy.testing import assert_allclose

from askfit.studies.srne.arms import PARETO, main_variant, style_of, variants_in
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


PYSR = {"PySR": "arm == 'pysr'"}
srne_table2 = beside_pysr(PYSR | {"SRNE": "arm == 'srne_pareto'"})
srne_repair_table = beside_pysr(
    PYSR | {"Repaired, sampled": "arm == 'repaired' and protocol == 'sampled'"}
)
