"""For each figure, a check that its marks and its text are the numbers of its tables.

Each check is named after its figure. It takes the drawing and then its tables, and picks the
expected rows by itself.
"""

from support.drawn import engine, online, quosr, srne


def check_drawing(name, drawing, tables):
    checks = {"engine": engine, "online": online, "quosr": quosr, "srne": srne}
    getattr(checks[name.partition("_")[0]], name)(drawing, *tables)
