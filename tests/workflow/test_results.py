import re
import shutil
from itertools import product

import pandas as pd
import pytest

from askfit.pipeline.catalogue import FIGURE_SPECS, STUDIES
from askfit.pipeline.publishing import Published
from askfit.studies.common.statistics import COLUMNS
from support.project import Project, assert_same_results, check_figure

FIGURES = [*STUDIES["quosr"].figures, *STUDIES["srne"].figures]
EXTRAS = ["quosr_extras", "srne_extras", "srne_full_size"]


def test_a_second_run_does_nothing(copied):
    assert "Nothing to be done" in copied.run("--cores", 1)


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_shows_this_runs_numbers(finished, name):
    assert (finished.results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    check_figure(finished, name)
    if FIGURE_SPECS[name].is_table:
        assert len(pd.read_csv(finished.results / f"figures/{name}.csv")) > 1
        assert r"\bottomrule" in (finished.results / f"figures/{name}.tex").read_text()


def test_the_run_opens_with_a_figure_and_ends_by_saying_where_they_are(finished):
    progress = re.findall(
        r"Progress: (\d+) of (\d+) jobs and (\d+) of \d+ figures", finished.output
    )
    done, jobs, _ = next(line for line in progress if line[2] == "1")
    assert int(done) < int(jobs) / 3 and progress[-1] == (jobs, jobs, str(len(FIGURES)))
    assert "Figure ready: results/tiny/figures/quosr_queries.png" in finished.output
    assert "The figures are in results/tiny/figures" in finished.output[-400:]


def test_the_quosr_summary_has_every_arm_and_every_case(finished):
    summary = finished.table("quosr_summary.csv")
    assert list(summary.columns) == COLUMNS
    scores = {"solved", "r2", "isclose", "skeleton_match", "distinct_x"}
    assert set(summary["metric"]) == scores | {"later_solved_gain", "later_r2_gain"}
    assert summary.groupby("regressor")["arm"].agg(set).to_dict() == {
        "symbolicgpt": {"origin", "uniform", "query", "query_expr"},
        "nesymres": {"origin", "uniform", "query"},
    }
    assert not summary.duplicated(COLUMNS[:10]).any()
    whole = summary[summary["subset"] == "all"]
    assert whole.groupby("test_set")["n"].agg(set).to_dict() == {"external": {3}, "generated": {8}}
    assert (summary["low"] <= summary["high"]).all()


@pytest.fixture(scope="module")
def extended(finished, tmp_path_factory):
    """The finished run, with both studies' extras."""
    project = finished.copy(tmp_path_factory.mktemp("extended") / "copy")
    project.run(*EXTRAS, "--cores", 1)
    return project


def test_the_extras_leave_the_papers_results_as_they_were(finished, extended):
    assert extended.stale() == set() and extended.stale(*EXTRAS) == set()
    assert_same_results(finished, extended)


@pytest.mark.parametrize("study", ["quosr", "srne"])
def test_no_row_stands_in_the_summaries_of_two_targets(extended, study):
    both = pd.concat(map(pd.read_csv, extended.results.glob(f"tables/{study}*_summary.csv")))
    assert not both.duplicated(COLUMNS[:10]).any()


def test_quosrs_extras_are_paired_with_the_papers_arms(extended):
    names = ["extras", "noise", "features"]
    summary = pd.concat(extended.table(f"quosr_{name}_summary.csv") for name in names)

    def baselines(rows):
        return set(summary.query(rows)["versus"].dropna())

    improved = baselines("arm == 'query_improved' and points == 9")
    assert improved == {"uniform", "query", "best_fixed", "query_improved_misled"}
    assert baselines("arm == 'uniform' and regressor == 'symbolicgpt'") == {"uniform_shuffled"}
    assert baselines("arm == 'grid' and regressor == 'symbolicgpt'") == {"uniform"}
    assert baselines("arm == 'query' and regressor == 'commonest'") == {"uniform"}
    for test_set, arm in product(["generated", "features"], ["bayes", "query_adaptive"]):
        assert {"best_fixed", f"{arm}_misled"} <= baselines(
            f"test_set == '{test_set}' and arm == '{arm}'"
        )


def test_srnes_extras_have_every_control_and_the_repaired_method(extended):
    summary = extended.table("srne_extras_summary.csv")
    scores = summary.query("versus.isna() and not arm.str.contains('repaired|srne_pareto')")
    controls = ["ce_only", "more_sgd", "ce_pareto_control", "sgd_pareto_control"]
    generations = scores.dropna(subset="generation").groupby("arm")["generation"].agg(set)
    assert generations.to_dict() == {"srne": {2, 4}} | {arm: {2} for arm in controls}
    assert set(summary.query("arm == 'srne_pareto'")["versus"]) == set(controls[2:])
    summary = extended.table("srne_repair_summary.csv")
    repaired = summary.query("arm == 'repaired_form_only' and versus == 'repaired'")
    assert set(repaired["protocol"]) == {"greedy", "greedy_unmasked", "sampled", "sampled_no_data"}


@pytest.mark.parametrize("name", [name for study in EXTRAS for name in STUDIES[study].figures])
def test_each_figure_of_the_extras_shows_this_runs_numbers(extended, name):
    check_figure(extended, name)


@pytest.mark.parametrize(
    ("changes", "trials"),
    [
        ({"srne.evolve.generations": 5}, {"srne 0", "srne_pareto 0"}),
        (
            {"srne.literal": {"trials": 2, "generations": 1, "controls": False}},
            {"srne 0", "srne 1"},
        ),
        ({"srne.seeds": 3}, {"srne 0", "ce_only 0", "more_sgd 0"}),
        (
            {"srne.pareto.trials": 2, "srne.pareto.gradient_trials": 1},
            {"srne_pareto 1", "ce_pareto_control 1"},
        ),
        ({"srne.pareto.variants.srne_pareto_fresh.mutation_size": 0.1}, {"srne_pareto_fresh 0"}),
    ],
)
def test_a_config_change_reruns_the_trials_it_touches(
    extended, tmp_path, complete, changes, trials
):
    jobs = extended.copy(tmp_path / "copy").configure(complete | changes).stale("srne_extras")
    rules = ("evolve_srne", "train_more_sgd")
    assert {job.partition(" ")[2] for job in jobs if job.startswith(rules)} == trials


def test_the_default_target_judges_both_papers_claims(finished):
    claims = finished.table("claims.csv")
    assert claims["paper"].value_counts().between(10, 20).tolist() == [True, True]
    assert claims.query("verdict in ['not tested', 'inconclusive']")["reason"].notna().all()


def test_each_study_is_published_whole(extended, tmp_path):
    copied = extended.copy(tmp_path / "copy")
    copied.run("publish_quosr", "publish_srne", "--cores", 1)
    copied.run(*(f"publish_{study}" for study in EXTRAS), "claims_with_extras", "--cores", 1)
    published = Published(copied.folder / "results/published")
    claims = pd.read_csv(published.folder / "claims.csv")
    pd.testing.assert_frame_equal(claims, copied.table("claims_with_extras.csv"))
    assert published.record("srne")["rules"]["run_pysr"]["jobs"] == 1
    assert not {"train_quosr", "train_repaired"} & set(published.record("srne")["rules"])
    for path in published.folder.glob("*.csv"):
        assert "0.5*x1" not in path.read_text()  # from the test file
    figures = list(published.folder.glob("figures/*"))
    drawn = {name for study in ["quosr", "srne", *EXTRAS] for name in STUDIES[study].figures}
    assert {path.stem for path in figures} == drawn
    for path in figures:
        assert path.read_bytes() == (copied.results / "figures" / path.name).read_bytes(), path


def test_the_srne_summary_has_every_arm_and_the_real_pysr(finished):
    summary = finished.table("srne_summary.csv")
    assert not summary.duplicated(COLUMNS[:10]).any()
    mechanism = summary.query(
        "arm == 'srne_pareto' and metric in ['pareto_share', 'children_surviving']"
    )
    assert mechanism["n"].tolist() == [1, 1]
    summary = summary.query("versus.isna()")
    benchmarks = {"benchmark", "unseen"}
    everything = {"evolution", "held_out", "novel"} | benchmarks
    own = ["pretrained", "founder", "srne_pareto", "leaky"]
    others = ["pysr", "symbolicgpt", "nesymres", "symformer"]
    assert summary.groupby("arm")["test_set"].agg(set).to_dict() == (
        dict.fromkeys(own, everything) | dict.fromkeys(others, benchmarks)
    )
    generations = summary.dropna(subset="generation").groupby("arm")["generation"].agg(set)
    assert generations.to_dict() == {"srne_pareto": {2, 4}}
    assert summary.query("arm == 'pysr' and metric == 'one_minus_r2'")["value"].min() < 0.5


def test_no_corpus_that_a_network_learned_from_has_a_benchmark(finished):
    overlap = finished.table("srne_overlap.csv")
    assert len(overlap) == 25 and (overlap["rows"] > 0).all() and not overlap["equal"].any()


def test_the_final_score_agrees_with_the_fitness_that_evolution_saw(finished):
    scores = finished.table("srne_summary.csv").query(
        "arm in ['founder', 'srne_pareto'] and test_set == 'evolution' and versus.isna()"
    )
    seen = finished.table("curves/srne/srne_pareto/seed0.csv")["ce"][[0, 2, 4]].tolist()
    assert scores.query("metric == 'ce'")["value"].tolist() == pytest.approx(seen, rel=1e-4)


def test_long_jobs_log_their_device_progress_and_loss(finished):
    log = (finished.results / "logs/pretrain_symbolicgpt.log").read_text()
    assert "Computing on the CPU" in log and re.search(r"step \d+/\d+, [\d:]+ left", log)
    losses = finished.table("curves/symbolicgpt/origin.csv")["loss"]
    assert losses.iloc[-1] < losses.iloc[0]


def test_only_evolution_keeps_its_resume_state(copied, complete):
    copied.configure(complete | {"compute.checkpoint_seconds": 0})
    copied.run("--cores", 1, "--force", "results/tiny/models/srne/pretrained/seed0.safetensors")
    kept = [path.name for path in (copied.results / "resume").rglob("*") if path.is_file()]
    assert sorted(kept) == ["srne_pareto-seed0.safetensors"]


def test_the_report_has_every_figure_and_summary_with_its_caption(copied):
    copied.run("--report", "report.html")
    page = (copied.folder / "report.html").read_text()
    for name in [*(f"{name}.png" for name in FIGURES), "quosr_summary.csv", "srne_summary.csv"]:
        assert name in page
    opening = re.search(r"var workflow_desc = (.*)", page)[1]
    assert "Findings with the preset tiny" in opening and "System Message" not in opening
    assert opening.count("<li>") == 2 + len(copied.table("claims.csv"))


def test_pysr_resumes_and_finds_the_same_formulas_again(finished):
    paths = [finished.results / f"data/pysr/formulas-0.json{end}" for end in ("", ".again")]
    first, again = map(pd.read_json, paths)
    assert first["formula"].tolist() == again["formula"].tolist() and len(first) == 5
    assert (first["seconds"] == again["seconds"]).tolist() == [True, True, False, False, False]


def test_another_fresh_run_on_one_core_gives_identical_results(finished, tmp_path, complete):
    again = Project.create(tmp_path / "again", complete)
    shutil.copy(finished.folder / "my test.jsonl", again.folder)
    for pattern in ["**/*pysr*/*", "**/export_pysr_cases.json", "**/*benchmark-0.*"]:
        for path in finished.results.glob(pattern):  # PySR's search is tested above
            (copy := again.results / path.relative_to(finished.results)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, copy)
    tables = finished.results / "tables"
    names = [str(path.relative_to(tables)) for path in tables.rglob("*.*")]
    again.run("--cores", 1, *(f"results/tiny/tables/{name}" for name in names))
    assert len(names) > 20
    assert_same_results(finished, again)
