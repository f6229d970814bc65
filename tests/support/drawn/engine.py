"""These are the checks of the benchmark's figures."""

from support.drawn.marks import same_values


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
