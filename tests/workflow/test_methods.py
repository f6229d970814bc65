"""The examples of docs/pipeline/methods.md, run as they are written but at tiny size."""

import doctest
import re
import runpy
import shlex

import numpy as np
import pandas as pd
import pytest
import sympy

import askfit
from askfit.pipeline.curve_figure import read_curves
from askfit.pipeline.method_comparison import plot_methods
from askfit.pipeline.sweep_scores import plot_sweep
from askfit.studies.benchmark.composite_laws import composite_law
from askfit.studies.common.claims import where
from askfit.studies.online.designs import Design
from askfit.studies.online.experiments import Experiments
from support.configs import ROOT
from support.drawn.marks import lines

TEXT = (ROOT / "docs/pipeline/methods.md").read_text("utf-8")
PAGE = re.sub(r"(preset=|results/)demo", r"\1tiny", TEXT)
OWN = ["--configfile", "mine.yaml"]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def arguments_for(target):
    commands = (shlex.split(line, comments=True) for line in "".join(blocks("sh")).splitlines())
    (command,) = (words for words in commands if words[1] == target)
    return command[1:]


@pytest.fixture
def project(copied):
    files = ["mine.py", "mine.yaml", "sweep.yaml", "equations.txt"]
    for name, text in zip(files, blocks("python") + blocks("yaml") + blocks("text"), strict=True):
        (copied.folder / name).write_text(text)
    return copied


def test_the_design_also_works_in_several_variables(project):
    arms = {job["wildcards"].get("arm") for job in project.plan(*arguments_for("online"))}
    assert {"steepest", "steepest_misled"} < arms
    design = Design(runpy.run_path(project.folder / "mine.py")["steepest"], lambda *_: 1)
    laws = [composite_law(case, seed=0) for case in range(4)]
    chosen = Experiments(laws, noise=0.02, seed=0).run(design, range(4), [8], design_seed=0)
    assert [len(set(row)) for row in chosen["fractions"]] == [8 * len(w.sampling) for w in laws]


def test_a_design_and_a_regressor_join_the_comparison_and_rerun_nothing_else(project):
    planned = project.stale(*OWN)
    others = {job for job in planned if not re.search("steepest|cubic", job)}
    assert others == {"compare_methods", "plot_methods"}
    project.run(*arguments_for("methods"))
    assert project.stale(*OWN) == project.stale() == set()

    table = project.table("methods_summary.csv")
    r2 = where(table, study="quosr", test_set="generated", metric="r2")
    scores = where(r2, versus_design=None, versus_regressor=None)
    means = scores.set_index(["design", "regressor"])["value"]
    assert set(scores["design"]) == {"uniform", "query", "steepest"} and len(means) == 9
    gain = where(r2, design="steepest", regressor="cubic", versus_design="uniform")["value"].item()
    assert gain == pytest.approx(means["steepest", "cubic"] - means["uniform", "cubic"], abs=1e-5)
    lead = where(r2, design="query", versus_regressor="symbolicgpt_tuned")["value"].item()
    difference = means["query", "cubic"] - means["query", "symbolicgpt_tuned"]
    assert lead == pytest.approx(difference, abs=1e-5)
    on_srne = where(table, study="srne", regressor="cubic", test_set="benchmark")
    assert {"pysr", "srne_pareto"} < set(on_srne["versus_regressor"].dropna())
    assert "ted" not in set(on_srne["metric"]) and "leaky" not in set(table["regressor"])
    figure = plot_methods(table.query("test_set != 'external'"), ["steepest", "cubic"], "")
    (drawn,) = lines(figure.axes[1], "cubic")
    assert list(drawn[:, 0]) == list(where(scores, regressor="cubic")["value"])

    with (project.folder / "mine.py").open("a") as file:
        file.write("EDITED = True\n")
    assert project.stale(*OWN) == planned


def test_a_case_on_which_a_design_fails_scores_zero_and_has_its_traceback(project):
    (project.folder / "mine.py").write_text(
        "def steepest(x, y, bounds, n, rng):\n"
        "    if len(y) == n and rng.random() < 0.5:\n"
        "        raise KeyError('my own fault')\n"
        "    return rng.uniform(-3, 3, n)\n"
        "cubic = None\n"
    )
    scores = "cases/quosr/symbolicgpt/steepest/seed0-generated.parquet"
    project.run(f"results/tiny/tables/{scores}", "--cores", 1, *OWN)
    log = (project.results / "logs/build_test_set/steepest-seed0-generated.log").read_text()
    failed = list(map(int, re.findall(r"failed on case (\d+)", log)))
    assert 0 < len(failed) < 8 and log.count('File "mine.py", line 3, in steepest') == len(failed)
    rows = project.table(scores).query("case in @failed")
    assert len(rows) == 2 * len(failed) and not rows[["r2", "solved", "predicted"]].any(axis=None)


def test_own_equations_are_scored_and_only_then_given_to_pysr(project, complete):
    arguments = arguments_for("srne")
    own = {"import_equations", "export_equations", "summarise_equations", "srne"}
    assert project.stale(*arguments) == own | {"run_pysr_on_equations 0"}
    project.configure(complete | {"baselines.pysr.enabled": False})
    project.run("results/tiny/tables/srne_equations_summary.csv", *arguments[1:])
    exact = where(project.table("srne_equations_summary.csv"), metric="exact", versus=None)
    assert set(exact["arm"]) == {"pretrained", "srne_pareto"} and exact["subset"].nunique() == 3


def test_a_sweep_shares_the_pretraining_and_draws_each_runs_scores(project):
    output = project.run(*arguments_for("sweep"))
    assert output.count("rule evolve_srne:") == 2 and "rule pretrain_" not in output
    table = project.table("sweep.csv")
    panels = plot_sweep(table.astype({"setting": str}), "tiny").axes
    for index, size in enumerate([0.003, 0.03]):
        tables = project.folder / f"results/tiny@srne.evolve.mutation_size-{size}/tables"
        validation = pd.read_csv(tables / "curves/srne/srne_pareto/seed0.csv")["validation_ce"]
        summary = where(pd.read_csv(tables / "srne_summary.csv"), arm="srne_pareto", versus=None)
        test = where(summary, test_set="held_out", metric="ce", generation=4)["value"].item()
        for axes, score in zip(panels, [validation.iloc[-1], test], strict=False):
            assert list(lines(axes, "SRNE")[0][index]) == pytest.approx([size, score])


def test_the_curves_that_were_written_on_the_way_are_the_finished_ones(project):
    project.run(*arguments_for("curves"))
    assert (project.results / "figures/curves.png").exists()
    finished = read_curves(project.results)
    (project.results / "tables/curves").rename(project.results / "elsewhere")
    live = read_curves(project.results)
    assert live.keys() == finished.keys() and len(live) > 10
    for name, curve in finished.items():
        np.testing.assert_allclose(live[name][curve.columns], curve.astype(float), rtol=1e-5)


def test_every_checkpoint_opens(finished, monkeypatch):
    monkeypatch.chdir(finished.folder)
    example = doctest.DocTestParser().get_doctest(*blocks("pycon"), {}, "methods.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
    x = np.linspace(-3, 3, 12)
    paths = sorted(finished.results.glob("models/**/*.safetensors"))
    assert len(paths) > 10
    for path in paths:
        network = askfit.load_network(path, 1 if path.stem.endswith("kept") else None)
        if "models/query/" in path.as_posix():
            assert (abs(network.suggest(x, x**2, n=5)) <= 3).sum() == 5
        else:
            assert isinstance(network.formula(x, x**2), sympy.Expr | None)
