"""Run the study `online` at a tiny size, from its laws to its figure."""

import pytest

from askfit.studies.common.statistics import COLUMNS
from support.project import Project, check_figure

pytestmark = pytest.mark.xdist_group("online")

CHANGES = {"methods.designs": {"corner": "mine.py:corner"}, "online.own_designs": ["corner"]}
CHANGES |= {"engine.test.several": "suites", "online.shards": 1}
MINE = "def corner(x, y, bounds, n, rng):\n    return bounds[None, :, 0]\n"
SUITE = """name,formula,sampling
plain,x1*x2,"[[""uniform"", 1, 2], [""uniform"", 1, 2]]"
ratio,x1/x2,"[[""uniform"", 1, 2], [""uniform"", 1, 2]]"
alone,x1*x2*x3,"[[""uniform"", 1, 2], [""uniform"", 1, 2], [""uniform"", 1, 2]]"
whole,x1*x2,"[[""int"", 1, 9], [""uniform"", 1, 2]]"
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("online"), CHANGES)
    (project.folder / "mine.py").write_text(MINE)
    (project.folder / "suites").mkdir()
    (project.folder / "suites/physics.csv").write_text(SUITE)
    project.run("online", "--cores", 1)
    return project


def test_the_summary_has_every_arm_and_every_law(study):
    summary = study.table("online_summary.csv")
    assert list(summary.columns) == COLUMNS and not summary.duplicated(COLUMNS[:10]).any()
    rates = summary.query("metric == 'recovered' and versus.isna() and points == 9")
    adaptive = {
        f"{arm}{end}"
        for arm in ("committee", "learned", "query", "corner")
        for end in ("", "_misled")
    }
    assert set(rates["arm"]) == {"uniform", "latin_hypercube", "best_fixed", *adaptive}
    sizes = {"generated": {6}, "physics": {2}} | {f"{n} variables": {2} for n in (2, 3, 4)}
    assert rates.groupby("subset")["n"].agg(set).to_dict() == sizes
    curves = summary.query("metric == 'recovered' and versus.isna() and points == 15")
    assert set(curves["arm"]) == {arm for arm in rates["arm"] if not arm.endswith("_misled")}
    on_product = curves.query("subset == 'physics'").set_index("arm")["value"]
    assert (on_product["committee"], on_product["corner"]) == (1, 0)
    check_figure(study, "online_recovery")


def test_editing_a_design_of_ones_own_reruns_no_other_arm(study, tmp_path):
    copy = study.copy(tmp_path / "copy")
    (copy.folder / "mine.py").write_text(MINE.replace("0]", "1]"))
    arms = {job["wildcards"].get("arm") for job in copy.plan("online")}
    assert arms == {"corner", "corner_misled", None}
