"""This is the check of the figure of the study `online`."""

from support.drawn.marks import same_values


def online_recovery(figure, summary):
    rows = summary.query("subset == 'generated' and metric == 'recovered'")
    curves, gains = figure.axes
    (committee,) = (line for line in curves.lines if line.get_label() == "Committee")
    expected = rows.query("arm == 'committee' and versus.isna()")
    same_values(committee.get_xdata(), expected["points"])
    same_values(committee.get_ydata(), expected["value"])
    points = int(gains.get_title().split()[1])
    adaptive = rows[(rows.points == points) & (rows.arm != "latin_hypercube")]
    compared = adaptive[(adaptive.versus == "best_fixed") | adaptive.versus.str.endswith("_misled")]
    same_values([c.lines[0].get_xydata()[0, 0] for c in gains.containers], compared["value"])
