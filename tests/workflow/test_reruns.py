"""Exactly which jobs each change makes stale."""

import os
import shutil
from itertools import product

import pytest
import yaml

from support.configs import ROOT
from support.project import Project

DESIGNS = ["uniform", "query"]
MEASURED = [*DESIGNS, "query_expr"]
TEST_SETS = ["generated", "external"]
SUMMARY_PLOTS = ["figure2", "figure3", "figure6", "table1", "table2"]
SUMMARY_PLOTS += ["all_arms", "differences", "by_step"]


def each(rule, *wildcards):
    return {" ".join(map(str, [rule, *values])) for values in product(*wildcards)}


def plots(*names):
    return {f"plot_quosr_{name}" for name in names}


def generating(corpus, *splits):
    return each("generate_expressions", [corpus], splits, [0])


def scoring(rule, arms, sets=TEST_SETS, seed=0):
    jobs = each(f"evaluate_{rule}", arms, [seed], sets) - {
        "evaluate_symbolicgpt query_expr 0 external"
    }
    return jobs | SUMMARY


def scoring_symbolicgpt(arms, sets=TEST_SETS, seed=0):
    jobs = scoring("symbolicgpt", arms, sets, seed)
    if "generated" in sets:
        jobs |= each("evaluate_fewer_points", set(arms) & set(DESIGNS), [seed])
        jobs |= {"tabulate_cases", "plot_quosr_figure5"} if seed == 0 else set()
    return jobs


def remeasured(sets, designs=MEASURED, seed=0):
    """Measuring it under every design, and scoring every arm on it."""
    jobs = each("build_test_set", designs, [seed], sets) - {"build_test_set query_expr 0 external"}
    jobs |= scoring_symbolicgpt(["origin", *designs], sets, seed)
    return jobs | scoring("nesymres", ["origin", *DESIGNS], sets, seed)


SRNE_PLOTS = {f"plot_srne_figure{number}" for number in range(2, 7)}
SRNE_PLOTS |= {f"plot_srne_{name}" for name in ["table1", "table2", "leak"]}
SRNE_SUMMARY = {"summarise_srne", "claims"} | SRNE_PLOTS
STAGES = {"tabulate_stages", "plot_srne_figure7"}


def trial(seed):
    return each("evolve_srne", ["srne_pareto"], [seed]) | scoring_trial(seed)


def scoring_trial(seed):
    return each("evaluate_trial", ["srne_pareto"], [seed]) | SRNE_SUMMARY


def rivals(*arms):
    return each("evaluate_rival", arms) | SRNE_SUMMARY


TRIAL = trial(0) | STAGES
SRNE_SCORING = each("evaluate_srne", ["pretrained"], [0, 1]) | {"run_leaky 0"} | scoring_trial(0)
PRETRAINING = {"pretrain_srne 0", "pretrain_srne 1"} | SRNE_SCORING | TRIAL
PYSR = {"run_pysr 0", "evaluate_pysr"} | SRNE_SUMMARY
BENCHMARK = generating("srne", "benchmark") | {"export_pysr_cases"} | PYSR | SRNE_SCORING
BENCHMARK |= STAGES | rivals("symbolicgpt", "nesymres", "symformer")
SRNE = generating("srne", "train", "validation", "evolution", "held_out", "novel")
SRNE |= BENCHMARK | PRETRAINING | {"tabulate_overlap"}
SYMFORMER = {"pretrain_symformer"} | rivals("symformer")

SUMMARY = {"summarise_quosr", "claims"} | plots(*SUMMARY_PLOTS)
QUERY_PICTURE = {"tabulate_queries"} | plots("queries")
LATENT = {"tabulate_latent"} | plots("figure4", "figure7", "by_step")
ASKERS = ["query", "query_expr"]
QUERY = (
    each("train_quosr", ASKERS, [0])
    | each("build_dataset", ASKERS, [0])
    | each("build_test_set", ASKERS, [0], ["generated"])
    | {"build_test_set query 0 external", "finetune_nesymres query 0"}
    | each("finetune_symbolicgpt", ASKERS, [0])
    | scoring_symbolicgpt(ASKERS)
    | scoring("nesymres", ["query"])
    | QUERY_PICTURE
    | LATENT
)
EXPR = {f"{rule} query_expr 0" for rule in ["train_quosr", "build_dataset", "finetune_symbolicgpt"]}
EXPR |= {"build_test_set query_expr 0 generated"} | scoring("symbolicgpt", ["query_expr"]) | LATENT
SCORING = scoring_symbolicgpt(["origin", *MEASURED])
TUNING = each("finetune_symbolicgpt", MEASURED, [0]) | scoring_symbolicgpt(MEASURED)
SYMBOLICGPT = {"pretrain_symbolicgpt"} | TUNING | SCORING | rivals("symbolicgpt")
NESYMRES_TUNING = each("finetune_nesymres", DESIGNS, [0]) | scoring("nesymres", DESIGNS)
NESYMRES = {"pretrain_nesymres"} | NESYMRES_TUNING | scoring("nesymres", ["origin"])
NESYMRES |= rivals("nesymres")
QUOSR = generating("quosr", "train", "validation", "generated") | remeasured(TEST_SETS)
QUOSR |= {"build_dataset uniform 0", "count_skeletons"} | QUERY | SYMBOLICGPT | NESYMRES
QUOSR |= SYMFORMER | {"tabulate_overlap"}
SECOND_SEED = {"train_quosr query 1"} | remeasured(TEST_SETS, DESIGNS, seed=1) | LATENT
for rule in ["build_dataset", "finetune_symbolicgpt", "finetune_nesymres"]:
    SECOND_SEED |= each(rule, DESIGNS, [1])

CONFIG_CHANGES = [
    ("seed", 1, QUOSR | SRNE),
    (
        "figures.dpi",
        60,
        plots(*SUMMARY_PLOTS, "figure4", "figure5", "figure7", "queries")
        | SRNE_PLOTS
        | {"plot_srne_figure7"},
    ),
    ("compute", {"device": "auto", "threads": 2, "checkpoint_seconds": 5}, set()),
    ("quosr.corpus.constant_draws", 5, QUOSR),
    ("quosr.query.temperature", 2, QUERY),
    ("quosr.variants.query_expr.temperature", 2, EXPR),
    ("quosr.model.blocks", 2, SYMBOLICGPT),
    ("quosr.pretrain.epochs", 9, SYMBOLICGPT | NESYMRES | SYMFORMER),
    ("quosr.finetune.epochs", 2, TUNING | NESYMRES_TUNING),
    ("quosr.nesymres.budget", 1, NESYMRES),
    ("quosr.controls.starts", 3, set()),
    ("quosr.extra_designs", ["chebyshev"], set()),
    ("quosr.budgets.cases", 5, set()),
    ("quosr.test.fewer_points", [5], each("evaluate_fewer_points", DESIGNS, [0]) | SUMMARY),
    ("quosr.test.nucleus", 0.5, SCORING),
    (
        "quosr.test.cases",
        9,
        generating("quosr", "generated") | remeasured(["generated"]) | QUERY_PICTURE | LATENT,
    ),
    ("quosr.test.file", None, SUMMARY),
    ("quosr.seeds", 2, SECOND_SEED),
    ("quosr.ablations", [], SUMMARY),
    ("srne.corpus.train", 65, SRNE),
    ("srne.model.blocks", 2, PRETRAINING),
    ("srne.pretrain.epochs", 9, PRETRAINING),
    ("srne.evolve.generations", 5, TRIAL),
    ("srne.evolve.control_generations", 3, TRIAL),
    ("srne.evolve.mutation_size", 0.02, TRIAL),
    (
        "srne.evolve.equations",
        9,
        generating("srne", "evolution", "novel") | SRNE_SCORING | TRIAL | {"tabulate_overlap"},
    ),
    ("srne.trials", 2, trial(1)),
    ("srne.seeds", 3, {"pretrain_srne 2", "evaluate_srne pretrained 2"} | SRNE_SUMMARY),
    ("srne.pareto.trials", 2, trial(1)),
    ("srne.pareto.variant_trials", 2, set()),
    ("srne.leaky_seeds", 2, {"run_leaky 1"} | SRNE_SUMMARY),
    ("srne.repaired.method.epochs", 1, set()),
    ("srne.test.novel", 5, generating("srne", "novel") | SRNE_SCORING | SRNE_SUMMARY),
    ("srne.test.benchmark", 2, BENCHMARK),
    ("baselines.pysr.iterations", 3, PYSR),
    ("baselines.pysr.enabled", False, SRNE_SUMMARY),
    ("baselines.symformer.budget", 1, SYMFORMER),
]

BASELINE_SCORING = rivals("symbolicgpt", "nesymres", "symformer") | {"tabulate_overlap"}
CODE_CHANGES = [
    ("studies/srne/figures.py", SRNE_PLOTS | {"plot_srne_figure7"}),
    ("studies/quosr/query_training.py", QUERY | {"evaluate_fewer_points uniform 0"}),
    ("nets/equations/set_transformer.py", NESYMRES | SYMFORMER | SCORING | BASELINE_SCORING),
    ("studies/srne/evolution/population.py", TRIAL),
    ("studies/srne/leaky.py", {"run_leaky 0"} | SRNE_SUMMARY),
    ("studies/srne/symformer.py", SYMFORMER | BASELINE_SCORING),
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
    # The claims quote the scale of both studies, and so depend on all their settings.
    claims = {"claims"} if key.startswith(("seed", "quosr", "srne", "baselines")) else set()
    assert copied.configure(complete | {key: value}).stale() == jobs | claims


@pytest.mark.parametrize(("module", "jobs"), CODE_CHANGES, ids=[c[0] for c in CODE_CHANGES])
def test_an_edit_to_the_library_reruns_the_stages_that_use_it(copied, library, module, jobs):
    with (library / module).open("a") as file:
        file.write("EDITED = True\n")
    assert copied.stale() | {"claims"} == jobs | {"claims"}


def test_an_edit_to_code_in_a_settings_module_reruns_the_stages_that_use_it(copied, library):
    path = library / "studies/srne/settings.py"
    path.write_text(path.read_text().replace("always_pareto=True", "always_pareto=False"))
    assert copied.stale() >= TRIAL


def test_a_design_added_as_the_docs_show_runs_only_its_own_jobs(copied, library, complete):
    example = (ROOT / "CONTRIBUTING.md").read_text().split("```python")[1].split("```")[0]
    with (library / "studies/common/data/designs.py").open("a") as file:
        file.write(example)
    copied.configure(complete | {"quosr.designs": [*DESIGNS, "jittered"]})
    assert {job for job in copied.stale() if "jittered" not in job} == SUMMARY | QUERY_PICTURE
    copied.run("--cores", 1, "results/tiny/figures/quosr_queries.png")

    path = library / "studies/common/data/designs.py"
    path.write_text(path.read_text().replace("rng.random((rows, points))", "0.5"))
    assert "build_test_set jittered 0 generated" in copied.stale()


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
    rules.write_text("# A comment.\n" + rules.read_text().replace("mem_mb=", "mem_mb=2 * "))
    assert copied.stale("--set-resources", "train_quosr:runtime=5") == set()


def test_the_text_of_messages_reruns_nothing(copied, library):
    for path, old, new in [
        (library / "nets/device.py", "Computing on", "Working on"),
        (library / "nets/training.py", "Training diverged", "It diverged"),
    ]:
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    assert copied.stale() == set()


def test_a_fresh_clone_over_kept_results_reruns_only_what_differs(finished, tmp_path, complete):
    clone = Project.create(tmp_path, complete)
    shutil.copy(finished.folder / "my test.jsonl", tmp_path)
    shutil.copytree(finished.results, clone.results, copy_function=shutil.copyfile)
    for age, path in enumerate(sorted(clone.results.rglob("*"))):  # data is now newer than tables
        os.utime(path, (1e9 - age, 1e9 - age))
    assert clone.stale() == clone.stale("--profile", "slurm") == set()
    assert clone.configure(complete | {"baselines.pysr.iterations": 3}).stale() == PYSR


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("envs/pysr.yaml", "dependencies:", "dependencies:\n  - zlib"),
        ("workflow/scripts/common/run_pysr.py", "precision=64", "precision=32"),
        ("workflow/scripts/common/launch_pysr.py", "run_pysr.py", "other.py"),
    ],
)
def test_an_edit_to_what_pysr_runs_in_reruns_pysr(copied, name, old, new):
    path = copied.folder / name
    path.write_text(path.read_text().replace(old, new))
    assert copied.stale() - {"install_pysr"} == PYSR


def test_a_rule_of_ones_own_still_goes_by_dates(copied):
    with (copied.folder / "Snakefile").open("a") as file:
        file.write('\nrule mine:\n  input: rules.summarise_srne.output.summary\n  output: "mine"\n')
        file.write('  shell: "touch mine"\n')
    (copied.folder / "mine").touch()
    os.utime(copied.folder / "mine", (1, 1))
    assert copied.stale("mine") == {"mine"}


def test_a_test_file_replaced_by_an_older_one_is_scored_again(copied):
    path = copied.folder / "my test.jsonl"
    path.write_text(path.read_text().replace("1.5", "2.5"))
    os.utime(path, (1, 1))
    assert copied.stale() == {"import_test_file"} | remeasured(["external"])


def test_touch_accepts_changed_code_and_refuses_changed_settings(copied, library, complete):
    with (library / "nets/training.py").open("a") as file:
        file.write("EDITED = True\n")
    copied.configure(complete | {"srne.evolve.mutation_size": 0.02})
    output = copied.run("--touch", "--cores", 1)
    assert "breeding.mutation_size was 0.01 and is 0.02" in output
    assert "--touch accepts changed code only" in output
    recorded = yaml.safe_load((copied.results / "srne_config.yaml").read_text())
    assert recorded["srne"]["evolve"]["mutation_size"] == 0.01
    assert copied.stale() == TRIAL


def test_rerun_triggers_cannot_hide_a_changed_setting(copied, complete):
    copied.configure(complete | {"srne.evolve.mutation_size": 0.02})
    assert copied.stale("--rerun-triggers", "mtime") == TRIAL
