"""Profile-likelihood intervals and scans."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import BruteForce, deviance, lowest, root
from scipy import stats
from small_models import ends_of, gaussian_search, run, search, template, two_bin_search

import likespec


@pytest.mark.parametrize("cl", [0.682689, 0.9, 0.9999])
def test_a_gaussian_measurement_gives_a_parabola(cl):
    result = run("profile", gaussian_search(-3, 2, 0.5, mu={}), cl=cl)
    assert ends_of(result) == pytest.approx(stats.norm.interval(cl, -1.5, 0.25), abs=1e-5)
    assert result.value == pytest.approx(-1.5, abs=1e-5)
    assert result.twice_nll == pytest.approx(-2 * stats.norm.logpdf(0, 0, 0.5))
    assert_allclose(
        result.scan.delta_twice_nll, ((np.array(result.scan.values) + 1.5) / 0.25) ** 2, atol=1e-7
    )


@pytest.mark.parametrize("minimizer", ["newton", "minuit"])
@pytest.mark.parametrize("observed", [[45, 30], [31, 12], [20, 4]], ids=["excess", "as-expected", "deficit"])
def test_the_interval_and_the_scan_match_brute_force(observed, minimizer):
    native = two_bin_search(observed)
    result, brute = run("profile", native, points=7, minimizer=minimizer), BruteForce(native, 20)
    assert ends_of(result) == pytest.approx(brute.interval(), rel=1e-4)
    assert result.value == pytest.approx(brute.best, abs=1e-3)
    assert result.interval.lower_at_bound == (brute.interval()[0] == 0)
    assert len(result.scan.values) == 7
    assert_allclose(result.scan.delta_twice_nll, [brute.rise(mu) for mu in result.scan.values], atol=1e-5)


def test_a_single_event():
    def beyond(mu):
        return deviance([1], np.array([mu])) - 1

    result = run("profile", likespec.counting(1, 0), points=0)
    assert ends_of(result) == pytest.approx([root(beyond, 1e-3, 1), root(beyond, 1, 9)], rel=1e-4)
    assert result.scan is None


def test_without_events_an_unbounded_signal_stops_where_the_yield_is_zero():
    result = run("profile", search(0, 2, 3, mu={}))
    assert result.value == pytest.approx(-1.5, abs=1e-5)
    assert ends_of(result) == pytest.approx([-1.5, -1.25], abs=1e-4)


def test_bounds_cut_the_interval_and_say_so():
    result = run("profile", gaussian_search(1, 1, 2, mu={"bounds": [0, 1.5]}))
    assert ends_of(result) == [0, 1.5]
    assert (result.interval.lower_at_bound, result.interval.upper_at_bound) == (True, True)
    assert all(0 <= value <= 1.5 for value in result.scan.values)


def test_a_parameter_without_effect_has_an_infinite_interval():
    result = run("profile", search(5, 0, 4, mu={}))
    assert ends_of(result) == [None, None]
    assert "mu" in result.interval.reason


def test_the_interval_spans_both_of_two_equal_minima():
    native = search(140, 1, 100, on_background=[template("theta", 120, 120)])

    def beyond_one(theta):
        return deviance([140], 100 + 20 * np.asarray(theta)[..., None]) + theta**2

    best, height = lowest(beyond_one, 1, 4)
    end = root(lambda theta: beyond_one(theta) - height - 1, best, 4)
    result = run("profile", native, poi="theta", fix={"mu": 0})
    assert ends_of(result) == pytest.approx([-end, end], rel=1e-4)
    assert any("gap" in warning for warning in result.warnings)
