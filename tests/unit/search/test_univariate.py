"""The univariate search, from a table to its result."""

import numpy as np
import pytest

from askfit.dataset import Dataset
from askfit.error_models import RelativeNoise
from askfit.fit.fitting import fit
from askfit.fit.options import Options
from askfit.fit.postprocessing.candidates import to_model
from askfit.search.interface import SearchConfig
from askfit.search.univariate.proposals import Proposal, basic_forms
from askfit.search.univariate.proposer import load_proposer
from askfit.search.univariate.searcher import UnivariateSearcher
from support.tables import measured


def search(data, **options):
    return fit(data, Options(**options))


LAWS = {
    "root": (lambda x: 3 * np.sqrt(x + 2), 0, 9),
    "real exponent": (lambda x: 4e-19 * x**1.37, 1e10, 9e10),
    "ratio": (lambda x: (2 * x + 1) / (x**2 + 3), -2, 5),
    "long ratio": (lambda x: (x**4 - 2 * x + 3) / (x**3 + 5 * x**2 + x + 2), -2, 2),
    "narrow peak far from zero": (lambda x: 7e12 * np.exp(-(((x - 632.8) / 0.4) ** 2)), 630, 635),
    "sigmoid in years": (lambda x: 80 / (1 + np.exp(-0.45 * (x - 2004.3))), 1990, 2020),
    "damped wave": (lambda x: np.exp(-300 * x) * np.sin(2500 * x + 0.4), 0, 0.008),
    "decay in clock time": (lambda x: 20 + 60 * np.exp(-(x - 1.7e9) / 13), 1.7e9, 1.7e9 + 60),
    "log across zero": (lambda x: 2 * np.log(np.abs(x - 0.7)) + x, -3, 3),
}


@pytest.mark.parametrize("name", LAWS)
def test_a_clean_law_is_recovered_beyond_its_range(name):
    law, low, high = LAWS[name]
    points = measured(law, low, high)
    beyond = np.linspace(low, 2 * high - low, 41)
    predicted = search(points).chosen.predict(beyond[:, None])
    np.testing.assert_allclose(predicted, law(beyond), 1e-6, 1e-6 * points.y.std())


@pytest.mark.parametrize(
    ("law", "text"),
    [
        (lambda x: x**3 + x**2 - x, "x**3 + x**2 - x"),
        (lambda x: 2.5 * x**1.5, "2.5*x**(3/2)"),
        (lambda x: 4 * np.sin(2 * np.pi * x), "4*sin(2*pi*x)"),
        (lambda x: 12 * x / (x + 0.75), "12*x/(x + 0.75)"),
        (lambda x: 0 * x + 7.25, "7.25"),
        (lambda x: 0 * x, "0"),
        (np.log, "log(x)"),
    ],
)
def test_clean_data_gets_rounded_constants(law, text):
    assert search(measured(law, 0.1, 3)).chosen.text() == text


def test_a_measured_constant_keeps_its_value_and_gets_an_honest_error():
    points = measured(lambda x: 9.97 * x + 40, 0, 10, noise=0.05)
    slope, level = fit(points, Options(effort=0.2, errors="equal")).chosen.constants
    expected, covariance = np.polyfit(points.x, points.y, 1, cov=True)
    assert not slope.tidied
    np.testing.assert_allclose([slope.value, level.value], expected, 1e-3)
    np.testing.assert_allclose([slope.stderr, level.stderr], np.sqrt(np.diag(covariance)), 1e-3)


def test_candidates_run_from_simple_to_accurate():
    result = search(measured(lambda x: np.exp(-x) * np.cos(4 * x), 0, 4, noise=0.03), effort=0.3)
    sizes, errors = zip(*[(len(f.constants), f.rss) for f in result.candidates], strict=True)
    assert len(sizes) > 2 and result.chosen in result.candidates
    assert list(sizes) == sorted(sizes) and list(errors) == sorted(errors, reverse=True)


def test_neither_the_order_of_rows_nor_an_earlier_fit_changes_the_answer():
    points = measured(np.tanh, -1, 3, noise=0.05)
    first = search(points, effort=0.1)
    search(measured(np.sin, 0, 9, noise=0.1), effort=0.1)
    assert (
        search(Dataset.of(points.x[::-1], points.y[::-1]), effort=0.1).to_json() == first.to_json()
    )


def test_a_long_table_is_refitted_on_every_row():
    points = measured(lambda x: 3.3 * np.exp(-0.77 * x), 0, 5, count=25_000, noise=0.2)
    chosen = search(points, effort=0.1).chosen
    assert chosen.text(with_numbers=False) == "c1*exp(c2*x)"
    assert chosen.rss == pytest.approx(np.sum((chosen.predict(points.X) - points.y) ** 2))
    assert abs(chosen.constants[1].value + 0.77) < 3 * chosen.constants[1].stderr < 0.01


def test_sigmas_let_an_outlier_count_for_nothing():
    x = np.arange(12.0)
    y, sigma = 2.1 * x + 0.93 + 0.01 * np.cos(9 * x * x), np.full(12, 0.01)
    y[5], sigma[5] = 90, 1e4
    chosen = search(Dataset.of(x, y, sigma), effort=0.2).chosen
    np.testing.assert_allclose(chosen.predict(x[:, None]), 2.1 * x + 0.93, atol=0.02)


@pytest.mark.parametrize(
    ("points", "code", "words"),
    [
        (
            measured(lambda x: 1 / (x - 1.25), 0, 3),
            "pole",
            "pole within the data's range, at x = 1.25",
        ),
        (measured(lambda x: x, 0, 1, count=60, noise=1e3), "constant", "better than chance"),
        (measured(lambda x: x, 0, 1, count=200, noise=2), "poor_fit", "Nothing fits"),
        (
            measured(lambda x: x**1.2, 1, 2, count=6, noise=0.05),
            "rivals",
            "alternatives fit equally well",
        ),
        (measured(lambda x: x**2 + 1, 1, 3, count=3), "few_points", "only 3 points"),
        (
            measured(lambda x: x + 30 * (x == 11), 0, 24, count=25, noise=0.01),
            "set_aside",
            "row 12 (x = 11",
        ),
        (Dataset.of(np.ones(4), np.arange(4.0)), "same_x", "same x"),
    ],
)
def test_a_note_says_what_to_beware_of(points, code, words):
    assert words in dict(search(points, effort=0.3).notes)[code]


@pytest.mark.parametrize(("law", "low"), [(lambda x: np.sin(3 * x) / x, -4), (np.cbrt, 0)])
def test_a_removable_singularity_or_a_root_is_no_pole(law, low):
    assert search(measured(law, low, 4)).notes == ()


def test_a_round_offset_is_not_rounded_at_the_cost_of_the_slope():
    points = measured(lambda x: 1e6 + 0.1 + 0.5 * x, 1, 12, count=12, noise=0.1)
    slope, level = search(points, effort=0.1).chosen.constants
    assert not level.tidied
    assert slope.value == pytest.approx(np.polyfit(points.x, points.y, 1)[0], 1e-2)


def test_two_points_get_their_line():
    assert search(measured(lambda x: 2 * x + 3, 1, 2, count=2)).chosen.text() == "2*x + 3"


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_y_may_be_too_large_or_small_to_square(unit):
    points = Dataset.of(np.arange(1.0, 9), unit * np.arange(1.0, 9) ** 2)
    assert search(points).chosen.predict(np.array([[10.0]])) / unit == pytest.approx(100)


def test_proportional_errors_do_not_bias_the_amplitude():
    x, errors = np.linspace(0, 5, 3000), np.random.default_rng(0).normal(1, 0.1, 3000)
    result = search(Dataset.of(x, 100 * np.exp(-0.8 * x) * errors), effort=0.05)
    amplitude = result.chosen.constants[0]
    assert (
        isinstance(result.data.noise, RelativeNoise)
        and abs(amplitude.value - 100) < 3 * amplitude.stderr
    )


@pytest.mark.parametrize("proportional", [True, False])
def test_errors_that_grow_with_y_are_noticed(proportional):
    x = np.geomspace(1, 300, 30)
    errors = np.random.default_rng(0).normal(0, 0.03, 30) * (x**1.27 if proportional else 3)
    result = search(Dataset.of(x, x**1.27 + errors), effort=0.3)
    assert result.chosen.text(with_numbers=False) == "c1*x**c2"
    assert getattr(result.data.noise, "fraction", None) == (
        pytest.approx(0.03, 0.3) if proportional else None
    )


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e-30, 1e30), (1e80, 1e-80)])
def test_any_candidate_becomes_a_finite_model_or_none(x_unit, y_unit):
    rng = np.random.default_rng(0)
    points = Dataset.of(x_unit * rng.uniform(0, 1, 12), y_unit * rng.lognormal(0, 2, 12))
    searcher = UnivariateSearcher(SearchConfig(effort=0.1), points.ends, load_proposer())
    models = [to_model(c, points, 0) for c in searcher.search(points).candidates[:120]]
    assert sum(map(bool, models)) > 60
    assert all(np.isfinite(model.rss) for model in models if model)


def test_a_new_source_of_proposals_plugs_in():
    data = measured(lambda x: np.sin(40 * x * x + 1) + x, 0, 1, count=200)

    def chirps(scaled):
        assert scaled.X.shape == (200, 1) and scaled.y.std() == pytest.approx(1)
        return [Proposal("C*sin(C*x**2+C)+C*x", guesses=[1, 39.9, 1, 1])]

    without, helped = (
        search(data, effort=1e-6, sources=sources).chosen.text()
        for sources in ([basic_forms], [basic_forms, chirps])
    )
    assert helped == "sin(40*x**2 + 1) + x" != without


@pytest.mark.parametrize(
    ("proposal", "message"),
    [
        (Proposal("C*x**1.5"), r"C\*x\*\*1.5 is not a form: it may have whole powers only"),
        (Proposal("C*x/(C+x)", guesses=np.ones(2)), r"write C\*x/\(C\+x\) as C\*x\*\(C\*x\+C\)"),
        (Proposal("C*x9+C"), "needs 9 variables"),
    ],
)
def test_a_bad_proposal_is_named_and_never_misread(proposal, message):
    with pytest.raises(ValueError, match=message):
        search(measured(np.exp, 0, 1), effort=1e-6, sources=[lambda data: [proposal]])


def test_a_search_that_fits_nothing_says_so():
    with pytest.raises(ValueError, match="No formula can be fitted"):
        search(measured(np.exp, 0, 1), effort=1e-6, sources=[])


@pytest.mark.parametrize(
    ("rows", "wiggle", "ends_early"), [(30, 0, True), (16, 0, False), (60, 1, False)]
)
def test_a_search_ends_early_only_if_enough_residuals_look_like_noise(rows, wiggle, ends_early):
    rng, x, spent = np.random.default_rng(0), np.linspace(1, 9, rows), []
    drift = wiggle * rng.standard_normal(rows).cumsum()  # No short formula follows a random walk.
    data = Dataset.of(x, 2 * x + 0.05 * (drift if wiggle else rng.standard_normal(rows)))
    config = SearchConfig(effort=0.6, banned={"sin", "cos"}, report_progress=spent.append)
    UnivariateSearcher(config, data.ends, load_proposer()).search(data)
    assert (max(spent) < 0.6) == ends_early
