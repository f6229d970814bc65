"""Run the fitting tool's benchmark at a tiny size, from its corpus to its figures."""

import json
import shutil

import pytest

from askfit.search.univariate.proposer import WEIGHTS
from askfit.studies.benchmark.training import checksum_of
from askfit.studies.common.statistics import COLUMNS
from support.configs import ROOT
from support.project import Project, check_figure

pytestmark = pytest.mark.xdist_group("engine")

PUBLIC_DATA = {"engine.test.measured": "my tables"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("engine"), PUBLIC_DATA)
    (project.folder / "my tables").mkdir()
    (project.folder / "my tables/squares.csv").write_text("1,3\n2,12\n3,27\n4,48\n5,75")
    shipped = {path: path.stat().st_mtime for path in WEIGHTS.iterdir()}
    project.run("engine", "--cores", 1)
    assert shipped == {path: path.stat().st_mtime for path in WEIGHTS.iterdir()}
    return project


def test_the_summary_names_its_weights_and_has_every_case(study):
    summary = study.table("engine_summary.csv")
    name = checksum_of(study.results / "models/engine/proposer.safetensors")
    assert list(summary.columns) == COLUMNS and not summary.duplicated(COLUMNS[:10]).any()
    assert set(summary.query("arm == 'engine'")["regressor"]) == {f"proposer-{name}"}
    sizes = {"rows": {4}, "contest": {2}, "discover": {2}, "measured": {1}}
    sizes |= {"several": {2}, "boxes": {4}}
    assert (
        summary.query("subset in ['all', 'squares']").groupby("test_set")["n"].agg(set).to_dict()
        == sizes
    )
    compared_with = summary.query("test_set == 'contest'")["versus"].dropna()
    assert set(compared_with) == {"no_network", "operon", "operon_accurate"}
    assert summary.query("metric == 'power'")["value"].tolist() == [2]
    for name in ["engine_time", "engine_several", "engine_designs"]:
        check_figure(study, name)


@pytest.mark.parametrize(
    ("key", "value", "rules"),
    [
        ("engine.operon.evaluations", 3000, {"run_operon", "evaluate_peer"}),
        ("engine.several.operon.evaluations", 3000, {"run_away_operon", "evaluate_away_peer"}),
        ("engine.policy.hidden", 9, {"train_engine_policy", "evaluate_discover"}),
        (
            "engine.test.weights",
            "shipped",
            {
                "evaluate_engine",
                "evaluate_discover",
                "evaluate_outside",
                "evaluate_real_noise",
                "evaluate_bands",
            },
        ),
    ],
)
def test_a_config_change_reruns_what_it_touches(study, tmp_path, key, value, rules):
    copy = study.copy(tmp_path / "copy").configure(PUBLIC_DATA | {key: value})
    downstream = {"summarise_engine", "plot_engine_time", "plot_engine_designs", "engine"}
    downstream |= {"plot_engine_several"}
    assert {job["rule"] for job in copy.plan("engine")} == rules | downstream


def test_publishing_copies_the_summary_but_no_formula(study):
    study.run("publish_engine", "--cores", 1)
    folder = study.folder / "results/published"
    assert {str(path.relative_to(folder)) for path in folder.rglob("*.*")} == {
        "engine_summary.csv",
        "figures/engine_designs.png",
        "figures/engine_several.png",
        "figures/engine_time.png",
        "runs/engine_config.yaml",
        "runs/engine_record.json",
    }
    record = json.loads((folder / "runs/engine_record.json").read_text())
    assert record["commit"] is None and list(record["outside_sha256"]) == ["measured"]
    assert record["rules"]["evaluate_discover"]["jobs"] == 4


def test_export_weights_writes_them_into_the_package(study, tmp_path):
    copy = study.copy(tmp_path / "copy")
    shutil.copytree(ROOT / "src/askfit", tmp_path / "src/askfit")
    copy.environment["PYTHONPATH"] = str(tmp_path / "src")
    copy.run("export_weights", "--cores", 1)
    sources = {
        "proposer.safetensors": "engine/proposer.safetensors",
        "policy.safetensors": "engine/policy.safetensors",
        "adaptive.safetensors": "adaptive/query_adaptive/seed0.safetensors",
        "error_policy.safetensors": "online/learned/seed0.safetensors",
    }
    assert set(sources) == {path.name for path in WEIGHTS.iterdir()}
    for name, source in sources.items():
        trained = (copy.results / "models" / source).read_bytes()
        assert (tmp_path / "src/askfit/weights" / name).read_bytes() == trained
