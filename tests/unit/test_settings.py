import re

import pytest

from askfit.errors import AskfitError
from askfit.pipeline.startup import read_config_file
from support.configs import load_config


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
        ("srne.trials", "many", "srne.trials: should be a valid integer"),
        ("srne.trials", 2.5, "srne.trials: should be a valid integer"),
        ("srne.trials", True, "srne.trials: this key does not take true or false"),
        ("srne.trials", 0, "srne.trials: should be greater than 0 (got 0)"),
        ("srne.evolve", 5, "srne.evolve: should be a section"),
        ("srne.evolve.mutation_rate", 1.5, "srne.evolve.mutation_rate: should be less"),
        ("quosr.pretrain.learning_rate", "nan", "quosr.pretrain.learning_rate: should be a finite"),
        ("quosr.model.heads", 7, "quosr.model: width (512) must be a multiple of heads (7)"),
        ("quosr.corpus.points", 31, "corpus.points (31) must be a multiple"),
        ("quosr.model.context", 20, "model.context (20) must exceed"),
        ("quosr.designs", ["query"], "quosr.designs: must include uniform"),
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
        "srne.pretrain.clip": None,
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
