"""A named run beside the preset's, with a user's own formulas as an arm."""

import pandas as pd
import pytest

from askfit.expr.parser import parse
from askfit.expr.text import to_text
from askfit.expr.tree import with_constants
from askfit.pipeline.comparison import plot_runs
from askfit.studies.common.data.corpus import read_dataset
from askfit.studies.common.statistics import COLUMNS
from support.drawn.marks import lines
from support.project import check_figure

VARIANT = {"run": "wide", "srne.evolve.mutation_size": 0.2}
PREDICTIONS = {"predictions.mine": {"generated": "generated.csv", "benchmark": "benchmark.csv"}}

SUMMARIES = [f"results/tiny@wide/tables/{study}_summary.csv" for study in ("quosr", "srne")]


def modification_times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def write_truth(project, name, dataset):
    """Write the true formulas as predictions, except for a broken one for case 1, on line 3."""
    cases = read_dataset(project.results / "data" / dataset)
    pairs = zip(cases.form, cases.constants, strict=True)
    formulas = pd.Series([to_text(with_constants(parse(form), values)) for form, values in pairs])
    formulas[1] = "sin("
    formulas.rename_axis("case").rename("formula").to_csv(project.folder / f"{name}.csv")


@pytest.fixture(scope="module")
def named(finished, complete, tmp_path_factory):
    """Make the named run beside the finished one, and check that it leaves that one untouched."""
    project = finished.copy(tmp_path_factory.mktemp("runs") / "copy")
    write_truth(project, "generated", "quosr/expressions/generated-0.parquet")
    write_truth(project, "benchmark", "srne/expressions/benchmark-0.parquet")
    before = modification_times(project.results)
    project.configure(complete | VARIANT | PREDICTIONS)
    project.planned = project.stale()
    assert list(project.results.parent.iterdir()) == [project.results]
    project.output = project.run(*SUMMARIES, "test_points", "--cores", 1)
    project.planned_without_overrides = project.configure(complete | {"run": "wide"}).stale(
        "compare"
    )
    project.run("compare", "--cores", 1)
    project.configure(complete | VARIANT | PREDICTIONS)
    assert modification_times(project.results) == before
    project.results = project.results.with_name("tiny@wide")
    return project


def test_another_mutation_size_pretrains_nothing(named, finished):
    planned = {job.split()[0] for job in named.planned if not job.startswith("plot_")}
    assert planned == {
        *("evolve_srne", "evaluate_trial", "tabulate_stages"),
        *("score_predictions", "summarise_quosr", "summarise_srne", "compare_runs", "claims"),
    }
    ran = {
        path.stem if path.is_file() else path.name for path in (named.results / "logs").iterdir()
    }
    expected = (planned - {"tabulate_stages", "claims"}) | {"export_test_points"}
    assert {rule for rule in ran if not rule.startswith("plot_")} == expected
    shared, remade = (
        f"models/srne/{arm}/seed0.safetensors" for arm in ("pretrained", "srne_pareto")
    )
    assert (named.results / shared).samefile(named.folder / "results/tiny" / shared)
    assert (named.results / remade).read_bytes() != (finished.results / remade).read_bytes()
    left = ("plot_quosr", "plot_srne", "tabulate_", "claims")
    assert all(job.startswith(left) for job in named.stale())


def test_one_table_and_figure_compare_the_runs(named, finished):
    assert named.planned_without_overrides == {"compare", "compare_runs", "plot_runs"}
    table = named.table("runs.csv")
    assert set(table.query("run == 'tiny@wide'")["changes"].str.split("; ").explode()) == {
        "srne.evolve.mutation_size: 0.2",
        "predictions.mine.generated: generated.csv",
        "predictions.mine.benchmark: benchmark.csv",
    }
    selection = "test_set == 'evolution' and metric == 'ce' and versus.isna() and "
    evolved = selection + "arm == 'srne_pareto' and generation == 4"
    base, variant = (run.table("srne_summary.csv").query(evolved) for run in (finished, named))
    values = [base["value"].item(), variant["value"].item()]
    assert values[0] != values[1]
    expected = [*values, values[1] - values[0]]
    assert table.query(evolved)["value"].tolist() == pytest.approx(expected, abs=2e-5)
    unchanged = table.query(selection + "arm == 'pretrained' and versus_run == 'tiny'")
    assert unchanged[["value", "low", "high"]].to_numpy().tolist() == [[0, 0, 0]]

    axes = plot_runs(table).axes[3]
    row = [label.get_text() for label in axes.get_yticklabels()].index("SRNE")
    assert [x for ((x, y),) in lines(axes) if round(y) == row] == values


def test_own_formulas_are_an_arm_paired_with_the_others(named):
    assert "generated.csv: line 3: in 'sin(', it is not a formula" in named.output
    assert named.output[-800:].count("Scoring your formulas gave 2 warnings") == 2
    for study, metric, test_set, cases, other in [
        ("quosr", "solved", "generated", 8, "'query' and protocol == 'tuned'"),
        ("srne", "exact", "benchmark", 5, "'nesymres' and protocol == 'fitted'"),
    ]:
        summary = named.table(f"{study}_summary.csv")
        assert not summary.duplicated(COLUMNS[:10]).any()
        rows = summary[(summary.metric == metric) & (summary.test_set == test_set)]
        rows = rows[~rows["subset"].isin(["seen", "unseen"])]
        own = rows.query("arm == 'mine' and versus.isna()").squeeze()
        assert (own["value"], own["n"]) == ((cases - 1) / cases, cases)
        other_value = rows.query(f"arm == {other} and versus.isna()")["value"].item()
        paired = rows.query(f"arm == 'mine' and versus == {other}")["value"].item()
        assert paired == pytest.approx(own["value"] - other_value)


def test_the_papers_figures_leave_that_arm_out(named):
    for name in ["quosr_figure2", "quosr_table2", "srne_table1"]:
        check_figure(named, name)


def test_the_exported_points_are_exactly_those_that_uniform_gets(named):
    points = pd.read_csv(named.results / "test_points/generated.csv")
    cases = read_dataset(named.results / "data/quosr/uniform/seed0/generated.parquet")
    assert points.query("case == 3")["y"].tolist() == pytest.approx(cases.y[3], rel=1e-14)
