import re
import shutil

import pandas as pd
import pytest

from askfit.studies.common.metrics.summary import COLUMNS
from askfit.studies.pipeline.catalogue import DRAWINGS, drawings_of
from askfit.studies.pipeline.publishing.folder import Published
from askfit.studies.srne.arms import PARETO
from support.project import Project, assert_same_results, check_figure

FIGURES = [f"quosr_figure{number}" for number in range(2, 8)]
FIGURES += [f"quosr_{name}" for name in ["table1", "table2", "controls", "differences", "queries"]]
FIGURES += [f"srne_figure{number}" for number in range(2, 8)]
FIGURES += [f"srne_{name}" for name in ["table1", "table2", "controls", "leak"]]


def test_a_second_run_does_nothing(copied):
    assert "Nothing to be done" in copied.run("--cores", 1)


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_shows_this_runs_numbers(finished, name):
    assert (finished.results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    check_figure(finished, name)


def test_the_run_opens_with_a_figure_and_ends_by_saying_where_they_are(finished):
    progress = re.findall(r"Progress: (\d+) of (\d+) jobs and (\d+) of 21 figures", finished.output)
    done, jobs, _ = next(line for line in progress if line[2] == "1")
    assert int(done) < int(jobs) / 4 and progress[-1] == (jobs, jobs, "21")
    assert "Figure ready: results/tiny/figures/quosr_queries.png" in finished.output
    assert "The figures are in results/tiny/figures" in finished.output[-400:]


def test_the_quosr_summary_has_every_arm_and_every_case(finished):
    summary = finished.table("quosr_summary.csv")
    assert list(summary.columns) == COLUMNS
    assert set(summary["metric"]) == {"solved", "r2", "isclose", "skeleton_match", "distinct_x"}
    assert summary.groupby("regressor")["arm"].agg(set).to_dict() == {
        "symbolicgpt": {"origin", "uniform", "query", "query_expr", "uniform_shuffled"},
        "nesymres": {"origin", "uniform", "query"},
        "commonest": {"uniform", "query"},
        "true_skeleton": {"uniform", "query"},
    }
    assert not summary.duplicated(COLUMNS[:10]).any()
    whole = summary[summary["subset"] == "all"]
    assert whole.groupby("test_set")["n"].agg(set).to_dict() == {"external": {3}, "generated": {8}}
    assert (summary["low"] <= summary["high"]).all()


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("results/tiny/figures/srne_variants.png", "summarise_variants"),
        ("plot_srne_repair_table", "summarise_repair"),
    ],
)
def test_an_extra_figure_brings_its_own_arms_into_the_summary_and_no_others(copied, target, wanted):
    summaries = {job for job in copied.stale(target) if job.startswith("summarise")}
    assert summaries == {wanted, "summarise_srne"}


def test_extras_join_the_summary_once_asked_for_and_are_published(copied):
    copied.run("quosr_extras", "srne_extras", "figures", "--cores", 1)
    paired = copied.table("quosr_summary.csv").query("arm == 'query_improved' and points == 9")
    assert set(paired["versus"].dropna()) == {
        "uniform",
        "query",
        "best_fixed",
        "query_improved_misled",
    }
    repaired = copied.table("srne_summary.csv").query("arm == 'repaired_form_only'")
    protocols = {"greedy", "greedy_unmasked", "sampled", "sampled_no_data"}
    assert set(repaired.query("versus == 'repaired'")["protocol"]) == protocols
    for test_set in ["generated", "features"]:
        rows = copied.table("quosr_summary.csv").query(
            f"test_set == '{test_set}' and metric == 'r2'"
        )
        for arm in ["bayes", "query_adaptive"]:
            assert {"best_fixed", f"{arm}_misled"} <= set(rows.loc[rows["arm"] == arm, "versus"])
    for name, drawing in DRAWINGS.items():
        if drawing.extra:
            check_figure(copied, name)
    assert copied.stale() == set()

    for how in ("--cores=1", "--dry-run"):
        refusal = copied.run("publish_srne_pareto", how, succeeds=False)
        assert "Use publish_srne" in refusal and "summarise_pareto:" not in refusal
    copied.run("publish_quosr", "publish_srne", "claims", "--cores", 1)
    published = Published(copied.folder / "results/published")
    claims = pd.read_csv(published.folder / "claims.csv")
    pd.testing.assert_frame_equal(claims, copied.table("claims.csv"))
    measured = claims.set_index("claim")["measured"]
    assert 0 <= measured["Table 1: mean R² with expr for data, without the guard"] <= 1
    assert measured["Table 2: mean tree edit distance of PySR"] >= 0
    assert published.record("srne")["rules"]["run_pysr"]["jobs"] == 1
    assert "train_quosr" not in published.record("srne")["rules"]
    for path in published.folder.glob("*.csv"):
        assert "0.5*x1" not in path.read_text()  # from the test file
    shutil.rmtree(published.folder / "figures")
    for study in published.studies:
        for name in drawings_of(study):
            published.redraw(study, name)
    for path in copied.results.glob("figures/*.png"):
        assert path.read_bytes() == (published.folder / "figures" / path.name).read_bytes()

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
    assert not {"run_pysr", "evolve_srne"} & set(published.record("srne_pareto")["rules"])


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
    own = ["pretrained", "best_founder", "srne", "ce_only", "more_sgd", "leaky"]
    own += ["founder", "srne_pareto", "ce_pareto_control", "sgd_pareto_control"]
    others = ["pysr", "symbolicgpt", "nesymres", "symformer"]
    assert summary.groupby("arm")["test_set"].agg(set).to_dict() == (
        dict.fromkeys(own, everything) | dict.fromkeys(others, benchmarks)
    )
    generations = summary.dropna(subset="generation").groupby("arm")["generation"].agg(set)
    assert generations.to_dict() == {"srne": {2, 4}, "srne_pareto": {2, 4}} | {
        arm: {2} for arm in ["ce_only", "more_sgd", "ce_pareto_control", "sgd_pareto_control"]
    }
    assert summary.query("arm == 'pysr' and metric == 'one_minus_r2'")["value"].min() < 0.5


def test_no_corpus_that_a_network_learned_from_has_a_benchmark(finished):
    overlap = finished.table("srne_overlap.csv")
    assert len(overlap) == 25 and (overlap["rows"] > 0).all() and not overlap["equal"].any()


def test_the_final_score_agrees_with_the_fitness_that_evolution_saw(finished):
    scores = finished.table("srne_summary.csv").query(
        "arm in ['best_founder', 'srne'] and test_set == 'evolution' and versus.isna()"
    )
    seen = finished.table("curves/srne/srne/seed0.csv")["ce"][[0, 2, 4]].tolist()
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
    assert sorted(kept) == ["srne-seed0.safetensors", "srne_pareto-seed0.safetensors"]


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
