"""The exact calculator against textbook answers and closed forms."""

import numpy as np
import pytest
from frequentist import LEVELS, Sum, gaussian_limits, infer, poisson_limit, textbook
from numpy.testing import assert_allclose
from scipy import stats
from small_models import channel, document, gaussian_search, limits_of, rate, sample, scale, search

from likespec import InputError, counting


def test_the_poisson_limits(shared):
    for row in textbook(shared, "poisson_upper_limit")["rows"]:
        result = infer("cls", counting(row["n"], row["b"]), cl=row["cl"])
        assert result.interval.upper == pytest.approx(row["upper"], abs=1e-3), row
        assert (result.calculator, result.mc_error, result.seed) == ("exact", None, None)
        assert "no nuisances" in result.why


@pytest.mark.parametrize("cl", [0.5, 0.68, 0.95, 0.9999])
@pytest.mark.parametrize(("count", "background"), [(2, 0.4), (4, 6.5), (0, 40), (1030, 1000)])
def test_expected_limits_are_those_of_the_backgrounds_quantiles(count, background, cl):
    counts = [count, *stats.poisson.ppf(LEVELS, background)]
    true = [poisson_limit(n, background, cl) for n in counts]
    assert_allclose(limits_of(infer("cls", counting(count, background), "exact", cl=cl)), true, rtol=1e-4)


@pytest.mark.parametrize("signal", [1e-6, 1e6])
def test_a_limit_scales_with_the_signal(signal):
    upper = infer("cls", counting(3, 2, signal=signal), "exact").interval.upper
    assert upper * signal == pytest.approx(poisson_limit(3, 2), rel=1e-4)


@pytest.mark.parametrize("observed", [-3, 0, 1.3, 6])
def test_gaussian_limits(observed):
    result = infer("cls", gaussian_search(2 * observed, 2, 2), "exact")
    assert_allclose(limits_of(result), gaussian_limits(observed), rtol=2e-3)


def test_the_poisson_p_value(shared):
    row = textbook(shared, "poisson_p_value")
    result = infer("significance", counting(row["n"], row["b"]))
    assert (result.p, result.z) == pytest.approx((row["p"], row["z"]), rel=1e-5)


def test_the_on_off_significance(shared):
    row = textbook(shared, "on_off_significance")
    on = channel("on", row["n_on"], sample("signal", 1, scale("mu")), sample("bkg", 1, scale("b")))
    off = channel("off", row["n_off"], sample("bkg", row["tau"], scale("b")))
    model = document(on, off, mu={"bounds": [0, None]}, b={"bounds": [0, None]})
    assert infer("significance", model, "asymptotic").z == pytest.approx(row["z"], rel=1e-5)


@pytest.mark.parametrize(("count", "background"), [(3, 0.01), (20, 4.5), (60, 3), (1200, 1000)])
def test_far_tails_and_the_expected_significance(count, background):
    result = infer("significance", counting(count, background), "exact", expected_at=12)
    counts = np.array([count, *stats.poisson.ppf(LEVELS, background + 12)])
    z = stats.norm.isf(stats.poisson.sf(counts - 1, background))
    assert_allclose([result.z, *result.z_expected_band], np.maximum(z, 0), rtol=1e-5)


def test_an_event_without_background_is_infinitely_significant():
    result = infer("significance", counting(1, 0), "exact")
    assert (result.p, result.z) == (0, None)
    assert "background alone cannot" in result.reason


def test_a_negative_signal_is_limited_by_the_upper_tail():
    result = infer("cls", search(6, -1, 8), "exact", at=4)
    assert_allclose([result.clsb, result.clb], stats.poisson.sf(5, [4, 8]), rtol=1e-6)


def test_three_bins_match_a_direct_sum():
    brute = Sum([1, 4, 0], [1.3, 0.7, 0.45], [0.8, 3.1, 0.15], most=22)
    result = infer("cls", brute.model, "exact", at=2)
    assert_allclose([result.clsb, result.clb], [brute.p("qtilde", 2, truth=mu) for mu in (2, 0)], rtol=1e-5)


def test_a_masked_channel_is_left_out():
    channels = (
        channel(name, n, sample("s", 1, scale("mu")), sample("b", 2)) for name, n in (("a", 3), ("b", 30))
    )
    result = infer("cls", document(*channels, mu={"bounds": [0, None]}), "exact", mask="b")
    assert result.interval.upper == pytest.approx(poisson_limit(3, 2), rel=1e-4)


def test_asimov_data_give_the_median_limit_or_a_warning():
    result = infer("cls", counting(3, 0.9), asimov="prefit")
    median = poisson_limit(stats.poisson.median(0.9), 0.9)
    assert result.warnings or result.interval.upper == pytest.approx(median, rel=0.1)


def test_nuisances_are_refused_unless_they_are_fixed():
    model = search(3, 1, 2, on_background=[rate("theta", 0.8, 1.25)])
    with pytest.raises(InputError, match="1 nuisance parameter; use toys"):
        infer("cls", model, "exact")
    result = infer("cls", model, "exact", fix={"theta": 1})
    assert result.interval.upper == pytest.approx(poisson_limit(3, 2.5), rel=1e-4)


def test_too_many_outcomes_are_refused():
    with pytest.raises(InputError, match="use toys"):
        infer("cls", search([50] * 8, [1] * 8, [50] * 8), "exact")
