"""A fitted estimator reports, plots, inverts and exports its formula, as the commands do."""

import ctypes
import json
import pickle
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import torch
from matplotlib.figure import Figure
from scipy import special, stats
from typer.testing import CliRunner

import askfit
from askfit import FitWarning, SymbolicRegressor
from askfit.cli.main import app
from askfit.errors import InputError
from support.configs import ROOT

EXAMPLES = ROOT / "examples"


def example(name):
    return pd.read_csv(EXAMPLES / f"{name}.csv", comment="#")


def command(*args):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def enzyme():
    table = example("enzyme")
    x, y = (table[name] for name in table.columns.drop("condition"))
    model = SymbolicRegressor(law="mm", shared=["Km"], effort=0.05)
    return model.fit(x, y, groups=table["condition"])


@pytest.fixture(scope="module")
def line():
    x = np.linspace(1, 10, 12)
    y = np.random.default_rng(0).normal(1 + 2 * x, 0.3)
    model = SymbolicRegressor("a + b*conc", errors="equal", effort=0.05)
    return model.fit(pd.Series(x, name="conc"), pd.Series(y, name="signal"))


@pytest.mark.parametrize(
    ("name", "x", "y", "settings", "columns"),
    [
        ("bioassay", "dose", "dead", {"law": "2pl"}, {"trials": "exposed", "groups": "compound"}),
        ("plasma", "time", "conc", {"law": "bateman"}, {"subject": "volunteer"}),
        ("lead", "lead", "absorbance", {"law": "linear"}, {"x_sigma": "lead_sd"}),
        (
            "lead",
            "lead",
            "absorbance",
            {"law": "power", "errors": "lognormal"},
            {"where": "lead > 5"},
        ),
        ("raman", "shift", "intensity", {"peaks": 2}, {"where": "shift > 1500"}),
    ],
)
def test_python_the_command_and_the_saved_fit_agree(name, x, y, settings, columns, tmp_path):
    table = example(name)
    arrays = {key: value if key == "where" else table[value] for key, value in columns.items()}
    model = SymbolicRegressor(effort=0.05, **settings).fit(table[x], table[y], **arrays)
    options = {"x": x, "y": y, "effort": 0.05} | settings | columns
    flags = [f"--{key.replace('groups', 'by').replace('_', '-')}={v}" for key, v in options.items()]
    (tmp_path / "fit.json").write_text(command("fit", EXAMPLES / f"{name}.csv", *flags, "--json"))
    loaded = askfit.load(tmp_path / "fit.json")
    assert loaded.summary().split("\nNote")[0] == model.summary().split("\nNote")[0]
    for kind in ("confidence", "prediction"):
        np.testing.assert_allclose(*(one.interval(table, kind=kind) for one in (loaded, model)))


def test_constants_come_by_name_and_as_a_table(line):
    reference = sm.OLS(line.y_, sm.add_constant(line.x_)).fit()
    expected = np.column_stack([reference.params, reference.bse, reference.conf_int()])
    table = line.to_frame()
    np.testing.assert_allclose(table.loc[["a", "b"], ["value", "stderr", "low", "high"]], expected)
    assert line.params_["b"].stderr == table.loc["b", "stderr"]
    assert line.statistics_["r2"] == pytest.approx(reference.rsquared)


def test_the_report_and_latex_have_the_series_names_and_the_same_digits(line):
    equation = line.summary().splitlines()[0]
    assert equation.startswith("signal = ") and "conc" in equation and "conc" in line.latex()
    assert {*re.findall(r"\d[\d.]*", line.latex())} == {*re.findall(r"\d[\d.]*", equation)}


def test_a_notebook_typesets_the_formula_and_keeps_labels_as_text():
    labels = np.repeat(["<b>$a$|", "*b*"], 5)
    model = SymbolicRegressor("a*x", effort=0.05)
    assert "text/html" in model._repr_mimebundle_()
    shown = model.fit(np.arange(10), np.arange(10) ** 1.1, groups=labels)._repr_mimebundle_()
    assert set(shown) == {"text/plain", "text/markdown"}
    assert "$$y = " in shown["text/markdown"] and "| Standard error |" in shown["text/markdown"]
    assert not re.search(r"<b>|\$a\$|[^*]\*b\*", shown["text/markdown"])


def test_fixed_values_are_folded_into_the_printed_formula():
    table = example("dose")
    model = SymbolicRegressor(law="4pl", fix={"bottom": 0, "top": 1}, effort=0.05)
    model.fit(table.iloc[:, 0], table.iloc[:, 1] / table.iloc[:, 1].max())
    assert not re.search(r"[-+] 0(?![.\d])|(?<![.\d])(0 \+|1\*)", model.summary().splitlines()[0])


def test_groups_predict_by_label_and_open_one_at_a_time(enzyme, tmp_path):
    top, half = enzyme.params_["Vmax[treated]"].value, enzyme.params_["Km"].value
    assert enzyme.groups_ == ["control", "treated"] and enzyme.difference_["differ"]
    assert enzyme.predict([half] * 2, groups=enzyme.groups_)[1] == pytest.approx(top / 2)
    enzyme.save(tmp_path / "fit.json")
    for treated in enzyme.group("treated"), askfit.load(tmp_path / "fit.json", "treated"):
        assert treated.params_["Vmax"].value == top and treated.covariance_.shape == (2, 2)
        assert treated.inverse(top / 2)[0]["x"] == pytest.approx(half)
    for use in (lambda: enzyme.predict([1]), enzyme.latex, lambda: enzyme.group("other")):
        with pytest.raises(InputError, match="control, treated"):
            use()


def test_pooled_readings_give_the_textbook_calibration_interval(line):
    readings, x = np.array([11.2, 10.7, 11.4]), line.x_
    slope, intercept = np.polyfit(x, line.y_, 1)
    dof = len(x) + len(readings) - 3
    variance = (line.rss_ + np.sum((readings - readings.mean()) ** 2)) / dof
    (found,) = line.inverse(readings, pool=True)
    assert found["x"] == pytest.approx((readings.mean() - intercept) / slope)
    for end in found["low"], found["high"]:
        share = 1 / 3 + 1 / len(x) + (end - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
        t = abs(readings.mean() - intercept - slope * end) / np.sqrt(variance * share)
        assert t == pytest.approx(stats.t.ppf(0.975, dof), rel=1e-4)


def test_one_input_is_solved_for_with_the_others_held(tmp_path):
    table = example("reactor")
    model = SymbolicRegressor("A*exp(-E/T)*P/(K+P)", effort=0.05)
    model.fit(table[["T", "P"]], table["rate"]).save(tmp_path / "fit.json")
    rate = model.predict([[340, 2]])[0]
    assert model.inverse(rate, at={"P": 2})[0]["x"] == pytest.approx(340)
    (found,) = model.inverse(rate, at={"T": 340})
    assert found["low"] < found["x"] == pytest.approx(2) and found["high"] > 2
    answer = command("predict", tmp_path / "fit.json", "--inverse", rate, "--at", "T=340", "--json")
    assert json.loads(answer)["low"] == pytest.approx([found["low"]])
    with pytest.raises(InputError, match="each of the others"):
        model.inverse(rate)


def test_a_y_that_the_curve_never_reaches_gets_a_warning(enzyme):
    with pytest.warns(FitWarning, match="no solution"):
        assert enzyme.group("control").inverse(1e4) == []


FORMULAS = [
    "a*exp(-x^2/b) - (-x)^2 + pi*sqrt(x)/(a - (b - x))",
    "a*log10(x) + b*log(x)*erf(x) + log2(x)*erfc(x) + x^(1/3)",
    "a*max(x, 2) + b*min(x, 1.5)*abs(x - 2) + step(x - 2) + sign(x - 1.2)",
    "a*tanh(x)*atan(x) + b*asinh(x)*cos(x)/tan(x/4) + asin(x/9)",
]
POINTS = np.array([0.6, 1.3, 2.0, 2.9])


@pytest.fixture(scope="module", params=FORMULAS)
def fitted(request):
    x = np.linspace(0.5, 3, 12)
    return SymbolicRegressor(request.param, errors="equal", effort=0.02).fit(x, 5 + np.sin(x))


def test_the_numpy_export_predicts_alike_and_can_be_pickled(fitted):
    function = pickle.loads(pickle.dumps(fitted.export("numpy")))
    np.testing.assert_allclose(function(POINTS), fitted.predict(POINTS), rtol=1e-12)


def test_the_torch_export_predicts_alike_and_has_gradients(fitted):
    module = fitted.export("torch")
    y = module(torch.tensor(POINTS))
    np.testing.assert_allclose(y.detach(), fitted.predict(POINTS), rtol=1e-12)
    y.sum().backward()
    assert module.names == ["a", "b"] and module.constants.grad.isfinite().all()


@pytest.mark.skipif(not shutil.which("cc"), reason="There is no C compiler.")
def test_the_c_export_compiles_and_predicts_alike(fitted, tmp_path):
    (tmp_path / "f.c").write_text(fitted.export("c"))
    compiler = ["cc", "-std=c99", "-Werror", "-shared", "-fPIC", "f.c", "-o", "f.so", "-lm"]
    subprocess.run(compiler, cwd=tmp_path, check=True)
    function = ctypes.CDLL(str(tmp_path / "f.so")).formula
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double]
    np.testing.assert_allclose([*map(function, POINTS)], fitted.predict(POINTS), rtol=1e-12)


def test_the_spreadsheet_export_uses_a_spreadsheets_functions(fitted):
    alike = ["exp", "sqrt", "abs", "log10", "sign", "cos", "tan", "tanh", "atan", "asin", "asinh"]
    functions = {name.upper(): getattr(np, name) for name in alike}
    functions |= {"LN": np.log, "POWER": np.power, "MAX": np.maximum, "MIN": np.minimum}
    functions |= {"ERF": special.erf, "ERFC": special.erfc, "IF": np.where, "PI": lambda: np.pi}
    text = fitted.export("spreadsheet")
    assert text.startswith("=") and "^" not in text and "**" not in text
    values = eval(text[1:], functions | {"A2": POINTS})
    np.testing.assert_allclose(values, fitted.predict(POINTS), rtol=1e-12)


def test_plot_draws_into_the_users_axes(line):
    axes = Figure().subplots()
    assert line.plot(axes) is axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("conc", "signal")
    assert axes.get_title().startswith("$") and not axes.containers[0].has_yerr


def test_plot_has_a_panel_for_each_of_many_groups():
    table = example("plasma")
    model = SymbolicRegressor(law="bateman", errors="equal", effort=0.02)
    figure = model.fit(table["time"], table["conc"], groups=table["volunteer"]).plot()
    assert len([axes for axes in figure.axes if axes.lines]) == table["volunteer"].nunique()


def test_plot_has_log_axes_for_data_that_span_decades():
    x = np.geomspace(0.01, 100, 13)
    model = SymbolicRegressor(law="power", effort=0.02).fit(x, x**0.8 * (1 + 0.1 * np.sin(x**-2)))
    axes = model.plot(Figure().subplots())
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert model.plot(Figure().subplots(), log="none").get_xscale() == "linear"


def test_rows_outside_the_condition_are_drawn_but_not_fitted():
    x = np.arange(10.0)
    y = np.where(x < 7, 2 * x, [*[0] * 8, np.nan, 0])
    model = SymbolicRegressor("a*x", effort=0.02).fit(x, y, where="x < 7")
    assert model.params_["a"].value == pytest.approx(2) and len(model.x_) == 7
    labels = model.plot(Figure().subplots()).get_legend_handles_labels()[1]
    assert "Not fitted" in labels


def test_a_column_of_text_as_an_input_points_to_groups():
    result = CliRunner().invoke(
        app, ["fit", str(EXAMPLES / "enzyme.csv"), "--x=condition", "--y=rate"]
    )
    assert result.exit_code and "--by" in result.output
    with pytest.raises(InputError, match="groups"):
        SymbolicRegressor().fit(["a", "b", "a"], [1, 2, 3])


def test_pandas_rows_in_another_order_are_refused():
    table = example("lead")
    with pytest.raises(InputError, match="X and y have their rows in different orders"):
        SymbolicRegressor(law="linear").fit(table["lead"], table["absorbance"][::-1])


def test_errors_in_x_are_matched_by_name():
    table, model = example("reactor"), SymbolicRegressor("a*T + b*P", errors="equal", effort=0.02)
    frames = [
        model.fit(table[["T", "P"]], table["rate"], x_sigma=errors).to_frame()
        for errors in ([3, 0], {"T": 3}, pd.DataFrame({"P": 0, "T": 3}, table.index), [0, 3])
    ]
    assert [frames[0].equals(frame) for frame in frames[1:]] == [True, True, False]


def test_errors_in_percent_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("x,y,e\n1,2,5%\n2,4,5%\n3,7,5%")
    for flag in "--sigma", "--x-sigma":
        result = CliRunner().invoke(app, ["fit", str(tmp_path / "t.csv"), flag, "e"])
        assert result.exit_code and "is in percent" in result.output


def test_the_report_says_when_standard_errors_were_widened():
    x = np.arange(60.0)
    y = x + np.random.default_rng(0).standard_normal(60).cumsum()
    default, plain = (SymbolicRegressor("a + b*x", errors=e).fit(x, y) for e in (None, "equal"))
    factor = max(default.to_frame()["stderr"] / plain.to_frame()["stderr"])
    assert f"up to {factor:.2g} times" in default.summary() and "times" not in plain.summary()


def test_a_spreadsheet_can_evaluate_a_dose_of_zero():
    model = SymbolicRegressor(law="2pl", effort=0.02).fit([0, 1, 2, 4], [0, 2, 5, 8], trials=10)
    assert model.export("spreadsheet").startswith("=IF(A2=0,0,1/")


def test_fits_that_share_axes_differ_in_colour(line):
    axes = Figure().subplots()
    for label in "first", "second":
        line.plot(axes, label=label)
    assert len({points[0].get_color() for points in axes.containers}) == 2 and not axes.get_title()
