"""Exactly which jobs each change makes stale."""

import os
import shutil

import pytest
import yaml

from support.configs import ROOT

DESIGNS = ["uniform", "normal", "query"]
TEST_SETS = ["generated", "external"]
ON_UNIFORM_POINTS = ["origin", "uniform", "uniform_shuffled"]
ARMS = [*ON_UNIFORM_POINTS, "normal", "query"]


def finetuning(designs=DESIGNS, seed=0):
    return {f"finetune_symbolicgpt {design} {seed}" for design in designs}


def datasets(designs=DESIGNS, seed=0):
    return {f"build_dataset {design} {seed}" for design in designs}


def measured(designs=DESIGNS, sets=TEST_SETS, seed=0):
    return {f"build_test_set {design} {seed} {name}" for design in designs for name in sets}


def scoring(arms=ARMS, sets=TEST_SETS, seed=0):
    jobs = {f"evaluate_symbolicgpt {arm} {seed} {name}" for arm in arms for name in sets}
    return jobs | {"summarise_quosr", "plot_quosr_figure2"}


def generating(corpus, *splits):
    return {f"generate_expressions {corpus} {split} 0" for split in splits}


QUERY_PICTURE = {"tabulate_queries", "plot_quosr_queries"}
QUERY = (
    {"train_quosr 0"}
    | datasets(["query"])
    | measured(["query"])
    | finetuning(["query"])
    | scoring(["query"])
    | QUERY_PICTURE
)
SYMBOLICGPT = {"pretrain_symbolicgpt"} | finetuning() | scoring()
QUOSR = generating("quosr", "train", "validation", "generated") | datasets() | measured()
QUOSR |= QUERY | SYMBOLICGPT

SRNE_PLOTS = {"plot_srne_figure3", "plot_srne_figure4", "plot_srne_table2"}
SRNE_SUMMARY = {"summarise_srne"} | SRNE_PLOTS
SRNE_SCORING = {"evaluate_srne pretrained 0", "evaluate_srne pretrained 1", "evaluate_srne srne 0"}
EVOLUTION = {"evolve_srne 0", "evaluate_srne srne 0"} | SRNE_SUMMARY
PRETRAINING = {"pretrain_srne 0", "pretrain_srne 1"} | SRNE_SCORING | EVOLUTION
PYSR = {"run_pysr 0", "evaluate_pysr"} | SRNE_SUMMARY
BENCHMARK = generating("srne", "benchmark") | {"export_pysr_cases"} | PYSR | SRNE_SCORING
SRNE = generating("srne", "train", "validation", "evolution", "held_out", "novel")
SRNE |= BENCHMARK | PRETRAINING

CONFIG_CHANGES = [
    ("seed", 1, QUOSR | SRNE),
    ("figures.dpi", 60, {"plot_quosr_figure2", "plot_quosr_queries"} | SRNE_PLOTS),
    ("compute", {"device": "auto", "threads": 2, "checkpoint_seconds": 5}, set()),
    ("quosr.corpus.constant_draws", 5, QUOSR),
    ("quosr.query.temperature", 2, QUERY),
    ("quosr.model.blocks", 2, SYMBOLICGPT),
    ("quosr.pretrain.epochs", 9, SYMBOLICGPT),
    ("quosr.finetune.epochs", 2, finetuning() | scoring([*DESIGNS, "uniform_shuffled"])),
    ("quosr.test.starts", 3, scoring()),
    (
        "quosr.test.cases",
        9,
        generating("quosr", "generated")
        | measured(sets=["generated"])
        | scoring(sets=["generated"])
        | QUERY_PICTURE,
    ),
    ("quosr.test.file", None, scoring([])),
    (
        "quosr.seeds",
        2,
        {"train_quosr 1"}
        | datasets(seed=1)
        | measured(seed=1)
        | finetuning(seed=1)
        | scoring(seed=1),
    ),
    ("quosr.designs", ["query", "uniform"], scoring([]) | QUERY_PICTURE),
    ("srne.corpus.train", 65, SRNE),
    ("srne.model.blocks", 2, PRETRAINING),
    ("srne.pretrain.epochs", 9, PRETRAINING),
    ("srne.evolve.generations", 5, EVOLUTION),
    ("srne.evolve.mutation_size", 0.02, EVOLUTION),
    (
        "srne.evolve.equations",
        9,
        generating("srne", "evolution", "novel") | SRNE_SCORING | EVOLUTION,
    ),
    ("srne.trials", 2, {"evolve_srne 1", "evaluate_srne srne 1"} | SRNE_SUMMARY),
    ("srne.seeds", 3, {"pretrain_srne 2", "evaluate_srne pretrained 2"} | EVOLUTION),
    ("srne.test.novel", 5, generating("srne", "novel") | SRNE_SCORING | SRNE_SUMMARY),
    ("srne.test.benchmark", 2, BENCHMARK),
    ("baselines.pysr.iterations", 3, PYSR),
    ("baselines.pysr.enabled", False, SRNE_SUMMARY),
]

CODE_CHANGES = [
    ("figures/srne_table.py", {"plot_srne_table2"}),
    ("quosr/query_net.py", QUERY),
    ("regress/marquardt.py", scoring()),
    ("srne/selection.py", EVOLUTION),
    ("nets/transformer.py", SYMBOLICGPT | PRETRAINING),
]


@pytest.fixture
def library(copied, tmp_path):
    """A copy of the package, which `copied` imports."""
    shutil.copytree(ROOT / "src/askfit", tmp_path / "src/askfit")
    copied.environment["PYTHONPATH"] = str(tmp_path / "src")
    return tmp_path / "src/askfit"


@pytest.mark.parametrize(
    ("key", "value", "jobs"), CONFIG_CHANGES, ids=[c[0] for c in CONFIG_CHANGES]
)
def test_a_config_change_reruns_what_it_touches(copied, complete, key, value, jobs):
    assert copied.configure(complete | {key: value}).stale() == jobs


@pytest.mark.parametrize(("module", "jobs"), CODE_CHANGES, ids=[c[0] for c in CODE_CHANGES])
def test_an_edit_to_the_library_reruns_the_stages_that_use_it(copied, library, module, jobs):
    with (library / module).open("a") as file:
        file.write("EDITED = True\n")
    assert copied.stale() == jobs


def test_comments_order_spelling_and_resources_rerun_nothing(copied, library):
    for module in library.rglob("*.py"):
        module.write_text("# A comment.\n" + module.read_text().replace('"""', '"""Reworded. ', 1))
    config = yaml.safe_load((copied.folder / "config.yaml").read_text())
    config["quosr"]["designs"].reverse()
    config["srne"]["evolve"]["mutation_size"] = "1e-2"
    (copied.folder / "config.yaml").write_text(
        "# A comment.\n" + yaml.safe_dump(config, sort_keys=True)
    )
    rules = copied.folder / "rules/srne.smk"
    rules.write_text(
        "# A comment.\n" + rules.read_text().replace("per_attempt(", "per_attempt(2 * ")
    )
    assert copied.stale("--set-resources", "train_quosr:runtime=5") == set()


def test_a_test_file_replaced_by_an_older_one_is_scored_again(copied):
    path = copied.folder / "my test.jsonl"
    path.write_text(path.read_text().replace("1.5", "2.5"))
    os.utime(path, (1, 1))
    external = ["external"]
    assert copied.stale() == {"import_test_file"} | measured(sets=external) | scoring(sets=external)
