"""The first release's interface and files, which it wrote into tests/support/release_1/files."""

import inspect
import json
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
import sympy
import torch
import typer
import yaml
from typer.testing import CliRunner

import askfit
from askfit.cli.main import app
from askfit.nets.equations.curve_net import CurveNet
from askfit.nets.equations.equation_net import EquationNet
from askfit.nets.equations.set_transformer import SetTransformerNet, SymformerNet
from askfit.nets.queries.policies import PolicyNet
from askfit.nets.queries.query_net import QueryNet
from askfit.pipeline.config import leaves, validate_config
from askfit.pipeline.startup import merged, read_defaults
from askfit.search.univariate.proposer import Proposer
from askfit.studies.common.data.corpus import read_dataset, read_table
from support.configs import ROOT

FILES = ROOT / "tests/support/release_1/files"
RELEASED = json.loads((FILES / "interface.json").read_text())
CPU, X = torch.device("cpu"), torch.linspace(-2, 3, 6)[None, :, None]


@pytest.mark.parametrize(("command", "flags"), RELEASED["commands"].items())
def test_every_command_keeps_its_flags(command, flags):
    options = typer.main.get_command(app).commands[command].params
    assert set(flags) <= {flag for option in options for flag in option.opts}


@pytest.mark.parametrize(("name", "parameters"), RELEASED["signatures"].items())
def test_every_function_keeps_its_arguments_and_their_defaults(name, parameters):
    now = [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(attrgetter(name)(askfit)).parameters.values()
    ]
    assert now[: len(parameters)] == parameters
    assert all(default for _, _, default in now[len(parameters) :])


def test_the_estimator_keeps_its_attributes():
    model = askfit.SymbolicRegressor().fit(pd.DataFrame({"t": [1, 2, 3.0]}), [2, 4, 6])
    assert set(RELEASED["attributes"]) <= set(vars(model))


def assert_same_shape(now, then):
    """Every key is still there, with a value of the same type."""
    assert type(now) is type(then)
    if isinstance(then, dict):
        for key, value in then.items():
            assert_same_shape(now[key], value)
    elif isinstance(then, list) and then:
        assert now
        assert_same_shape(now[0], then[0])


@pytest.mark.parametrize(("command", "then"), RELEASED["answers"].items())
def test_the_json_keeps_its_keys_and_their_meaning(command, then, monkeypatch):
    monkeypatch.chdir(FILES)
    # The changelog names these flags for the standard errors of earlier releases.
    stated = ["--absolute-sigma"] if "--sigma" in command else ["--errors", "equal"]
    words = command.split() + (stated if command.startswith("fit") else [])
    now = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert_same_shape(now, then)
    if "formula" in then:
        x = np.arange(1.0, 13)
        curves = [sympy.lambdify("x", answer["formula"])(x) for answer in (now, then)]
        np.testing.assert_allclose(*curves, 1e-4)
        tables = (
            pd.DataFrame(answer["constants"])[list(then["constants"][0])] for answer in (now, then)
        )
        pd.testing.assert_frame_equal(*tables, rtol=1e-3)
        assert now["rss"] == pytest.approx(then["rss"], 1e-3)


def test_every_key_of_its_config_is_read_with_its_value():
    config = yaml.safe_load((FILES.parent / "config.yaml").read_text())
    now = dict(leaves(validate_config(merged(read_defaults(ROOT), config)).model_dump(mode="json")))
    for key, value in leaves(config):
        assert now[key] == value or sorted(now[key]) == sorted(value), key


@pytest.mark.parametrize(
    ("name", "kind"),
    {
        "equation": EquationNet,
        "population": EquationNet,
        "set_transformer": SetTransformerNet,
        "symformer": SymformerNet,
        "curve": CurveNet,
    }.items(),
)
@torch.no_grad()
def test_an_equation_network_gives_the_same_logits(name, kind):
    network = kind.load(FILES / f"{name}.safetensors", CPU)
    summary = network.encode(torch.cat([X, X.sin()], dim=-1))
    logits, _ = network.step(summary, torch.zeros(network.members, 1, dtype=torch.long), [])
    np.testing.assert_allclose(logits.flatten()[:4], RELEASED["outputs"][name], atol=1e-4)


@torch.no_grad()
def test_the_other_networks_give_the_same_answers():
    def answer(x):
        return x[..., 0].sin()

    t, mass, _ = np.loadtxt(FILES / "table.csv", delimiter=",", skiprows=1).T
    query = QueryNet.load(FILES / "query.safetensors", CPU)
    policy = PolicyNet.load(FILES / "policy.safetensors", CPU)
    found = {
        "query": query.inquire(answer, X, 6).beliefs[0][0, :4],
        "policy": policy.inquire(answer, torch.zeros(1, 4)).x.flatten(),
        "proposer": Proposer.load(FILES / "proposer.safetensors").log_chances(t, mass),
    }
    for name, values in found.items():
        np.testing.assert_allclose(values, RELEASED["outputs"][name], atol=1e-3, err_msg=name)


def test_its_dataset_and_table_open_whole():
    cases, table = (
        read_dataset(FILES / "generated.parquet"),
        read_table(FILES / "quosr_cases.parquet"),
    )
    assert cases.x.shape == (8, 30, 1)
    np.testing.assert_allclose(cases.functions(cases.x), cases.y, 1e-9)
    found = {"columns": list(table), "rows": len(table), "r2": pytest.approx(table["r2"].sum())}
    assert RELEASED["table"] == found
