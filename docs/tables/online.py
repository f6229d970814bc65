"""The tables of docs/studies/online.md. Each function yields a header, and then the rows."""

from askfit.pipeline.publishing import Published
from askfit.studies.online.figures import style_of
from askfit.studies.online.settings import CONTROL_SUFFIX
from tables.cells import Cells, Rows

FIXED = ["uniform", "latin_hypercube", "best_fixed"]


def _at_focus(published: Published, subset: str = "generated") -> Cells:
    points = published.config("online").online.focus_points
    return Cells(published.table("online_summary"), subset=subset, points=points)


def recovery(published: Published) -> Rows:
    settings, rows = published.config("online").online, _at_focus(published)
    yield ["Design", "Recovered", "Minus uniform", "Worth so many uniform points"]
    for arm in [*FIXED, *settings.adaptive_arms]:
        gains = ["", ""]
        if arm != "uniform":
            gains[0] = rows.interval("recovered", 2, arm=arm, versus="uniform")
            gains[1] = rows.interval("uniform_worth", 0, arm=arm)
            if rows.row("uniform_worth", arm=arm)["value"] <= (fewest := min(settings.points)):
                gains[1] = f"{fewest} or fewer"
        yield [style_of(arm).label, rows.interval("recovered", 2, arm=arm), *gains]


def adapting(published: Published) -> Rows:
    settings, rows = published.config("online").online, _at_focus(published)
    times = Cells(published.table("online_summary"), subset="generated")
    yield [
        "Design",
        "Minus the best fixed",
        "Minus its control",
        "Minus the committee",
        "Milliseconds a point",
    ]
    for arm in settings.adaptive_arms:
        gaps = [
            rows.interval("recovered", 2, arm=arm, versus=versus) if versus != arm else ""
            for versus in ("best_fixed", arm + CONTROL_SUFFIX, "committee")
        ]
        milliseconds = 1000 * times.row("query_seconds", arm=arm)["value"]
        yield [style_of(arm).label, *gaps, f"{milliseconds:.1f}"]


def subsets(published: Published) -> Rows:
    summary, settings = published.table("online_summary"), published.config("online").online
    few, many = settings.focus_points, max(settings.points)
    columns = [("uniform", few), ("best_fixed", few), ("committee", few), ("learned", few)]
    columns += [("uniform", many), ("best_fixed", many), ("committee", many)]
    yield ["Laws", "Number", *(f"{style_of(arm).label}, {points}" for arm, points in columns)]
    for subset in sorted(set(summary["subset"]) - {"generated"}):
        rows = Cells(summary, subset=subset)
        rates = (rows.value("recovered", 2, arm=arm, points=points) for arm, points in columns)
        yield [
            subset.capitalize(),
            str(rows.row("recovered", arm="uniform", points=few)["n"]),
            *rates,
        ]
