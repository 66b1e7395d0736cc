"""Each test statistic with each calculator that suits it."""

import numpy as np
import pytest
from frequentist import Sum, assert_within_errors, infer
from numpy.testing import assert_allclose
from scipy import stats
from small_models import gaussian_search

from likespec import InputError

LIMIT = ["t", "ttilde", "q", "qtilde", "lep", "tevatron"]
DISCOVERY = ["t", "ttilde", "q0", "lep", "tevatron"]
SUMMING = ["exact", "toys", "hybrid"]
DEFICIT, EXCESS = (Sum(observed, [2.1, 0.9], [1.7, 4.3]) for observed in ([1, 3], [4, 6]))


def suited(statistics):
    pairs = [(name, calculator) for name in statistics for calculator in [*SUMMING, "asymptotic"]]
    return [pair for pair in pairs if pair != ("lep", "asymptotic")]


def assert_agrees(found, error, true):
    """Within the Monte Carlo error, which must be small, or else within the cells of an integration."""
    assert (error or 0) < 0.02 * true
    assert_within_errors(found, error or 0, true, slack=0 if error else 3e-3 * true)


@pytest.mark.parametrize("calculator", SUMMING)
@pytest.mark.parametrize("name", LIMIT)
@pytest.mark.parametrize("brute", [DEFICIT, EXCESS], ids=["deficit", "excess"])
def test_cls_in_two_bins(brute, name, calculator):
    result = infer("cls", brute.model, calculator, test_statistic=name, at=2)
    assert_agrees(result.cls, result.mc_error, brute.p(name, 2) / brute.p(name, 2, truth=0))
    assert (result.test_statistic, result.calculator) == (name, calculator)


@pytest.mark.parametrize("name", LIMIT)
def test_expected_cls_in_two_bins(name):
    result = infer("cls", DEFICIT.model, "exact", test_statistic=name, at=2)
    assert_allclose(result.cls_expected, DEFICIT.expected_cls(name, 2), rtol=1e-5)


@pytest.mark.parametrize("calculator", SUMMING)
@pytest.mark.parametrize("name", DISCOVERY)
def test_significance_in_two_bins(name, calculator):
    result = infer("significance", EXCESS.model, calculator, test_statistic=name, expected_at=1.5)
    assert_agrees(result.p, result.p_error, EXCESS.p(name, 0, alternative=1.5))


@pytest.mark.parametrize("calculator", SUMMING)
@pytest.mark.parametrize("name", ["t", "ttilde"])
def test_fc_in_two_bins(name, calculator):
    result = infer("fc", DEFICIT.model, calculator, test_statistic=name, at=0.4, precision=0.01)
    assert_agrees(result.p, result.mc_error, DEFICIT.p(name, 0.4))


@pytest.mark.parametrize(("name", "calculator"), suited(LIMIT))
def test_cls_of_a_gaussian(name, calculator):
    x, mu = -0.4, 1.2
    # The two-sided statistics also reject an excess that is as unlikely.
    mirrored = {"t": 2 * mu - x, "ttilde": mu + np.sqrt(mu**2 - 2 * mu * x)}.get(name, np.inf)
    clsb, clb = stats.norm.cdf(x, [mu, 0]) + stats.norm.sf(mirrored, [mu, 0])
    result = infer("cls", gaussian_search(x, 1, 1), calculator, test_statistic=name, at=mu)
    assert_agrees(result.cls, result.mc_error, clsb / clb)


@pytest.mark.parametrize(("name", "calculator"), suited(DISCOVERY))
def test_significance_of_a_gaussian(name, calculator):
    result = infer("significance", gaussian_search(1.5, 1, 1), calculator, test_statistic=name)
    assert_agrees(result.p, result.p_error, stats.norm.sf(1.5) * (2 if name == "t" else 1))


@pytest.mark.parametrize("calculator", [*SUMMING, "asymptotic"])
def test_the_distributions_of_the_statistic(calculator):
    options = {"at": 2, "test_statistic": "q", "distributions": True}
    found = infer("cls", gaussian_search(0.5, 1, 1), calculator, **options).distributions
    assert (found.at, found.observed) == pytest.approx((2, 1.5**2))
    for histogram, distance in ((found.tested, 0), (found.alternative, 2)):
        below = stats.norm.cdf(np.sqrt(found.edges[1:-1]) - distance)
        assert_allclose(np.cumsum(histogram), [*below, 1], atol=0.02)


def test_the_lep_ratio_has_no_asymptotic_form():
    with pytest.raises(InputError, match="no asymptotic form"):
        infer("cls", DEFICIT.model, "asymptotic", test_statistic="lep")


@pytest.mark.parametrize(("recipe", "name"), [("significance", "qtilde"), ("fc", "q"), ("neyman", "t")])
def test_a_statistic_that_does_not_suit_is_refused(recipe, name):
    with pytest.raises(InputError, match="does not suit"):
        infer(recipe, DEFICIT.model, test_statistic=name)
