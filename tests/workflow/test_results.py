import re
import shutil
from itertools import product

import pandas as pd
import pytest

from askfit.pipeline.catalogue import FIGURE_SPECS
from askfit.pipeline.publishing import Published
from askfit.studies.common.statistics import COLUMNS
from askfit.studies.srne.arms import PARETO
from support.project import Project, assert_same_results, check_figure

FIGURES = [f"quosr_figure{number}" for number in range(2, 8)]
FIGURES += [f"quosr_{name}" for name in ["table1", "table2", "differences", "queries"]]
FIGURES += [f"srne_figure{number}" for number in range(2, 8)]
FIGURES += [f"srne_{name}" for name in ["table1", "table2", "leak"]]


def test_a_second_run_does_nothing(copied):
    assert "Nothing to be done" in copied.run("--cores", 1)


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_shows_this_runs_numbers(finished, name):
    assert (finished.results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    check_figure(finished, name)


def test_the_run_opens_with_a_figure_and_ends_by_saying_where_they_are(finished):
    progress = re.findall(r"Progress: (\d+) of (\d+) jobs and (\d+) of 19 figures", finished.output)
    done, jobs, _ = next(line for line in progress if line[2] == "1")
    assert int(done) < int(jobs) / 3 and progress[-1] == (jobs, jobs, "19")
    assert "Figure ready: results/tiny/figures/quosr_queries.png" in finished.output
    assert "The figures are in results/tiny/figures" in finished.output[-400:]


def test_the_quosr_summary_has_every_arm_and_every_case(finished):
    summary = finished.table("quosr_summary.csv")
    assert list(summary.columns) == COLUMNS
    assert set(summary["metric"]) == {"solved", "r2", "isclose", "skeleton_match", "distinct_x"}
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
    project.run("quosr_extras", "srne_extras", "--cores", 1)
    return project


def test_the_extras_leave_the_papers_results_as_they_were(finished, extended):
    assert extended.stale() == set() and extended.stale("quosr_extras", "srne_extras") == set()
    assert_same_results(finished, extended)


@pytest.mark.parametrize("study", ["quosr", "srne"])
def test_no_row_stands_in_the_summaries_of_two_targets(extended, study):
    both = pd.concat(extended.table(f"{name}_summary.csv") for name in (study, f"{study}_extras"))
    assert not both.duplicated(COLUMNS[:10]).any()


def test_quosrs_extras_are_paired_with_the_papers_arms(extended):
    summary = extended.table("quosr_extras_summary.csv")

    def baselines(rows):
        return set(summary.query(rows)["versus"].dropna())

    improved = baselines("arm == 'query_improved' and points == 9")
    assert improved == {"uniform", "query", "best_fixed", "query_improved_misled"}
    assert baselines("arm == 'uniform' and regressor == 'symbolicgpt'") == {"uniform_shuffled"}
    assert baselines("arm == 'grid' and regressor == 'nesymres'") == {"uniform"}
    assert baselines("arm == 'query' and regressor == 'commonest'") == {"uniform"}
    assert baselines("arm == 'query_expr_unguarded'") == {"uniform", "query", "query_unguarded"}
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
    repaired = summary.query("arm == 'repaired_form_only' and versus == 'repaired'")
    assert set(repaired["protocol"]) == {"greedy", "greedy_unmasked", "sampled", "sampled_no_data"}


@pytest.mark.parametrize("name", [name for name, drawing in FIGURE_SPECS.items() if drawing.extra])
def test_each_figure_of_the_extras_shows_this_runs_numbers(extended, name):
    check_figure(extended, name)


@pytest.mark.parametrize(
    ("changes", "trials"),
    [
        ({"srne.evolve.generations": 5}, {"srne 0", "srne_pareto 0"}),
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


def test_the_claims_need_no_extras_and_leave_open_what_only_those_measure(copied):
    assert copied.stale("claims") == {"claims"}
    copied.run("claims", "--cores", 1)
    measured = copied.table("claims.csv").set_index("claim")["measured"]
    assert measured["Table 2: mean tree edit distance of PySR"] >= 0
    assert measured.filter(regex="without the guard|minus CE only|Figure 2: share of").isna().all()


def test_a_study_is_published_with_its_extras(extended, tmp_path):
    copied = extended.copy(tmp_path / "copy")
    for how in ("--cores=1", "--dry-run"):
        refusal = copied.run("publish_srne_pareto", how, succeeds=False)
        assert "Use publish_srne" in refusal and "summarise_pareto:" not in refusal
    copied.run("publish_quosr", "publish_srne", "claims_with_extras", "--cores", 1)
    published = Published(copied.folder / "results/published")
    claims = pd.read_csv(published.folder / "claims.csv")
    pd.testing.assert_frame_equal(claims, copied.table("claims_with_extras.csv"))
    measured = claims.set_index("claim")["measured"]
    assert 0 <= measured["Table 1: mean R² with expr for data, without the guard"] <= 1
    assert measured["Table 2: mean tree edit distance of PySR"] >= 0
    assert published.record("srne")["rules"]["run_pysr"]["jobs"] == 1
    assert "train_quosr" not in published.record("srne")["rules"]
    for path in published.folder.glob("*.csv"):
        assert "0.5*x1" not in path.read_text()  # from the test file
    drawn = {path: path.read_bytes() for path in published.folder.glob("figures/*.png")}
    shutil.rmtree(published.folder / "figures")
    for name, study in published.drawings().items():
        published.redraw(study, name)
    assert len(drawn) == 28 and all(path.read_bytes() == image for path, image in drawn.items())
    with_extras = copied.results / "figures/srne_figure3_with_extras.png"
    assert drawn[published.folder / "figures/srne_figure3.png"] == with_extras.read_bytes()

    # Run alone, the Pareto arms score as they do in the study, and lose only their pairing with it.
    whole = published.tables("srne")["srne_summary"]
    copied.run("publish_srne_pareto", "--cores", 1)
    apart = whole["arm"].isin(PARETO) != whole["versus"].isin(PARETO)
    pd.testing.assert_frame_equal(
        *(
            table.sort_values(COLUMNS[:10], ignore_index=True)
            for table in (
                whole[~(apart & whole["versus"].notna())],
                published.tables("srne")["srne_summary"],
            )
        )
    )
    assert not {"run_pysr", "run_leaky"} & set(published.record("srne_pareto")["rules"])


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
    assert "take no part in selection" in page.replace("\\n", " ")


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
