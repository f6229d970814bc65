"""The tracked results, and the pages that quote them."""

import io
import os
import re
import shutil
import subprocess

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from askfit.pipeline.catalogue import STUDIES
from askfit.pipeline.config import leaves
from askfit.pipeline.publishing import MAX_BYTES, PATH_KEYS, Published
from askfit.pipeline.reproduction import ROW_KEYS
from askfit.search.univariate.proposer import WEIGHTS
from askfit.studies.benchmark.training import checksum_of
from support.configs import load_config
from tables.pages import PAGES, PUBLISHED, ROOT, TABLE, current

FILES = [path for path in PUBLISHED.folder.rglob("*") if path.is_file()]
DOCS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@pytest.fixture
def copy(tmp_path):
    return Published(shutil.copytree(PUBLISHED.folder, tmp_path / "published"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_tables_are_those_of_the_published_files(page, copy):
    text = page.read_text(encoding="utf-8")
    assert text == current(page), "Run `make redraw`, and then reread the prose."

    last_digit = 0.001 if re.search(r"\[-?\d\.\d{3},", text) else 0.01
    for path in copy.folder.glob("*_summary.csv"):
        summary = pd.read_csv(path)
        summary.assign(low=summary["low"] - last_digit).to_csv(path, index=False)
    assert text != current(page, copy)


@pytest.mark.parametrize("page", ["findings", "quosr", "srne"])
def test_the_prose_of_the_results_has_no_score_that_its_tables_lack(page):
    text = (ROOT / f"docs/studies/{page}.md").read_text(encoding="utf-8")
    tables = " ".join(match[0] for match in TABLE.finditer(text))
    scores = r"(?<![\w.])\d+\.\d{3}(?!\.?\d)|\d+\.\d%|\d+ of \d+"
    assert re.findall(scores, tables)
    known = set(re.findall(scores, tables)) | {"43.3%"}  # SymbolicGPT's authors score that.
    known |= {f"{float(score):.1%}" for score in re.findall(r"\b0\.\d{3}\b", tables)}
    assert set(re.findall(scores, TABLE.sub("", text))) <= known


def test_the_folder_is_small_and_names_no_path():
    assert sum(path.stat().st_size for path in FILES) <= MAX_BYTES
    assert {path.suffix for path in FILES} == {".csv", ".png", ".tex", ".yaml", ".json"}
    for path in FILES:
        if path.suffix != ".png":
            assert not re.search(r"(^|[\s\"',])[/~]\w+/", path.read_text(encoding="utf-8")), path


def test_every_published_table_belongs_to_exactly_one_study():
    names = [name for study in PUBLISHED.studies for name in STUDIES[study].tables]
    assert sorted([*names, "claims"]) == sorted(p.stem for p in PUBLISHED.folder.glob("*.csv"))


@pytest.mark.parametrize(
    ("pattern", "keys"),
    [
        *((f"{paper}*_summary.csv", ROW_KEYS) for paper in ["quosr", "srne", "engine"]),
        ("quosr*_variance.csv", ["arm", "metric", "step"]),
        ("srne*_history.csv", ["arm", "generation", "metric"]),
        ("srne*_tests.csv", ["arm", "family", "test_set", "versus", "protocol", "metric"]),
    ],
)
def test_no_row_has_two_values(pattern, keys):
    rows = PUBLISHED.table(*(path.stem for path in PUBLISHED.folder.glob(pattern)))
    assert len(rows) and not rows.duplicated(keys).any()


@pytest.mark.parametrize("study", PUBLISHED.studies)
def test_a_published_config_is_that_of_the_preset(study):
    published, preset = (
        dict(leaves(c)) for c in (PUBLISHED.config(study), load_config("published"))
    )
    # The benchmark also scores public data, which are not in the repository.
    files = {f"{name}.test.{key}" for name in ("engine", "srbench") for key in PATH_KEYS[name]}
    keys = {key for key in published | preset if key.startswith(("seed", *STUDIES[study].sections))}
    assert {key for key in keys - files if published.get(key) != preset.get(key)} == set()


def test_both_papers_are_published_from_one_commit():
    records = [PUBLISHED.record(paper) for paper in ("quosr", "srne")]
    assert records[0]["commit"] and records[0]["commit"] == records[1]["commit"]
    assert not any(record["uncommitted_changes"] for record in records)


def test_the_claims_are_those_of_the_published_tables():
    path, claims = PUBLISHED.folder / "claims.csv", PUBLISHED.claims()
    assert path.exists() == bool(len(claims))
    if len(claims):
        again = pd.read_csv(io.StringIO(claims.to_csv(index=False)))
        pd.testing.assert_frame_equal(pd.read_csv(path), again, rtol=1e-5, atol=0)


def redraw(published):
    """Redraw as `make redraw` does, in its own small environment."""
    python = ROOT / ".envs/redraw/bin/python"
    command = [python, "-m", "askfit.pipeline.publishing", published.folder]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    return subprocess.run(command, capture_output=True, text=True, check=False, env=environment)


def test_a_redraw_names_the_table_that_is_missing(copy):
    for path in [copy.folder / "engine_summary.csv", *copy.folder.glob("runs/[qs]*")]:
        path.unlink()
    done = redraw(copy)
    assert done.returncode == 1
    assert done.stderr == "engine_summary.csv is not published. Run the target publish_engine.\n"


def test_every_figure_is_redrawn_from_the_tables(copy):
    shutil.rmtree(copy.folder / "figures")
    (copy.folder / "claims.csv").unlink()
    assert redraw(copy).returncode == 0
    assert (copy.folder / "claims.csv").exists()
    for name in [path.stem for path in PUBLISHED.folder.glob("figures/*.png")]:
        tracked, again = (plt.imread(p.folder / f"figures/{name}.png") for p in (PUBLISHED, copy))
        assert looks_the_same(tracked, again), name
    for path in PUBLISHED.folder.glob("figures/*.[ct]*"):
        assert path.read_bytes() == (copy.folder / "figures" / path.name).read_bytes()


def looks_the_same(first, second):
    """Allow for antialiasing, but not for a changed digit, which alters dozens of pixels."""
    return first.shape == second.shape and (abs(first - second).max(axis=-1) > 0.25).sum() < 10


def test_one_changed_value_is_seen_in_its_figure(copy):
    path = copy.folder / "srne_summary.csv"
    summary = pd.read_csv(path)
    changed = (summary["arm"] == "pretrained") & (summary["metric"] == "exact")
    summary.loc[changed & (summary["test_set"] == "held_out"), "value"] -= 0.01
    summary.to_csv(path, index=False)
    copy.redraw("srne_leak")
    tracked, again = (plt.imread(p.folder / "figures/srne_leak.png") for p in (PUBLISHED, copy))
    assert not looks_the_same(tracked, again)


def test_the_engines_results_are_those_of_the_shipped_weights():
    proposer, policy = (checksum_of(WEIGHTS / f"{n}.safetensors") for n in ("proposer", "policy"))
    named = set(PUBLISHED.table("engine_summary")["regressor"].dropna())
    assert named == {f"proposer-{proposer}", f"proposer-{proposer}+policy-{policy}"}


@pytest.mark.parametrize("page", DOCS, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
