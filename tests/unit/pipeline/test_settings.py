import re

import pytest

from askfit.errors import AskfitError
from askfit.pipeline.config import leaves
from askfit.pipeline.startup import external_test_file, find_preset, read_config_file, read_defaults
from support.configs import ROOT, load_config


@pytest.mark.parametrize("preset", ["paper", "laptop", "demo"])
def test_every_preset_measures_30_points(preset):
    config = load_config(preset)
    assert config.quosr.corpus.points == config.srne.corpus.points == 30


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("srne.trails", 3, "srne.trails: unknown key. Did you mean trials?"),
        ("SEED", 3, "SEED: unknown key. Did you mean seed?"),
        ("figures.zzz", 3, "figures.zzz: unknown key. The keys here are dpi."),
        ("srne.trials:3", None, "srne.trials:3: unknown key. Write a space after the colon."),
        ("srne", None, "srne: is empty"),
        ("quosr.designs", "query", "quosr.designs: should be a list"),
        ("srne.trials", "many", "srne.trials: should be a valid integer"),
        ("srne.trials", 2.5, "srne.trials: should be a valid integer"),
        ("srne.trials", True, "srne.trials: this key does not take true or false"),
        ("srne.trials", 0, "srne.trials: should be greater than 0 (got 0)"),
        ("srne.evolve", 5, "srne.evolve: should be a section"),
        ("srne.evolve.mutation_rate", 1.5, "srne.evolve.mutation_rate: should be less"),
        ("quosr.pretrain.learning_rate", "nan", "quosr.pretrain.learning_rate: should be a finite"),
        ("quosr.model.heads", 7, "quosr.model: width (512) must be a multiple of heads (7)"),
        ("quosr.corpus.points", 3, "corpus.points (3) must exceed query.points_per_step"),
        ("quosr.variants.mine.latnet", 3, "mine.latnet: unknown key. Did you mean latent?"),
        ("srne.pareto.variants.srne_pareto_long", {}, "the tables keep srne_pareto_long"),
        ("srne.pareto.variants.srne_pareto_a_founder", {}, "names that end in _founder"),
        ("quosr.ablations", ["mine"], "ablations: mine must be in variants"),
        ("quosr.model.context", 20, "model.context (20) must exceed"),
        ("srne.repaired.variants.repaired_few.heads", 7, "variants.repaired_few: width (384) must"),
        ("srne.repaired.ablations", ["repaired_mine"], "repaired_mine must be in variants"),
        ("srne.repaired.method.longest", 31, "longest (31) must not exceed corpus.max_tokens"),
        ("srne.repaired.variants.repaired_few.longest", 31, "variants.repaired_few.longest (31)"),
        ("srne.repaired.variants.mine", {}, "variants.mine: a name starts with repaired_"),
        ("quosr.variants.My arm", {}, "quosr.variants.My arm: a name starts with a letter"),
        ("srne.pretrain.betas", [0.9], "srne.pretrain.betas: has too few items"),
        ("srne.corpus.x_limit", 1e-6, "srne.corpus.x_limit: should be greater"),
        ("baselines.symformer.model.context", 8, "baselines.symformer.model.context (8) must"),
        ("run", "../demo", "run: a name has up to 60 letters"),
        ("predictions.mine", "a.csv", "predictions.mine: should be a valid dictionary"),
        ("predictions.mine.test", "a.csv", "predictions.mine.test: should be 'generated'"),
        ("quosr.designs", ["query"], "quosr.designs: must include uniform"),
        ("online.networks", ["query_expr"], "online.networks: query_expr reads formulas of one"),
        ("online.own_designs", ["mine"], "online.own_designs: mine must be in methods.designs"),
        ("online.focus_points", 17, "online: focus_points should be one of points"),
    ],
)
def test_a_fault_gets_one_line_that_names_its_key(key, value, message):
    with pytest.raises(AskfitError, match=re.escape(message)) as raised:
        load_config("paper", {key: value})
    assert len(str(raised.value).splitlines()) == 2


def test_numbers_that_arrive_as_text_are_the_same_numbers(paper):
    typed = {
        "quosr.pretrain.learning_rate": "6e-4",
        "srne.trials": "20",
        "srne.pretrain.clip": "null",
    }
    assert load_config("paper", typed) == paper


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("srne:\n  trials: 2\nseed: 1\nsrne:\n  seeds: 3\n", "line 4: the key srne is repeated"),
        ("seed: 1\nsrne:\n\ttrials: 2\n", "line 3 is not YAML"),
        ("- seed\n", "keys with values"),
    ],
)
def test_bad_yaml_is_explained(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(AskfitError, match=message):
        read_config_file(tmp_path / "c.yaml")


def test_a_preset_cannot_redirect_its_results_to_another(tmp_path):
    (tmp_path / "mine.yaml").write_text("preset: demo")
    with pytest.raises(AskfitError, match="remove the key preset"):
        find_preset(tmp_path, "mine")


def test_a_test_row_that_cannot_be_scored_is_refused(tmp_path):
    (tmp_path / "t").write_text('\n{"EQ": "x1**0.5", "Skeleton": "x1**C", "XT": [[-3], [-4]]}')
    with pytest.raises(AskfitError, match="line 2: EQ has no finite value"):
        external_test_file(load_config("paper", {"quosr.test.file": str(tmp_path / "t")}))


def test_every_value_of_the_papers_config_is_marked_with_its_source():
    lines = (ROOT / "config.yaml").read_text().splitlines()
    values = [line for line in lines if re.match(r" *\w+: [^#]", line)]
    assert len(values) > 100
    assert [line for line in values if not re.search(r" # \[(paper|code|ours)\]", line)] == []


def test_no_key_has_a_value_both_in_the_papers_config_and_in_the_defaults():
    papers, defaults = read_config_file(ROOT / "config.yaml"), read_defaults(ROOT)
    assert "engine" in defaults
    assert not dict(leaves(papers)).keys() & dict(leaves(defaults)).keys()
