"""Asymptotic CLs at a point, and its limits."""

import numpy as np
import pyhf
import pytest
import reference
from numpy.testing import assert_allclose
from random_models import Pyhf
from reference import BANDS, BruteForce
from scipy import stats
from small_models import gaussian_search, limits_of, rate, run, search, two_bin_search

import likespec

OBSERVATIONS = {"excess": [45, 30], "as-expected": [31, 11], "deficit": [20, 4]}


@pytest.fixture(params=OBSERVATIONS)
def native(request):
    return two_bin_search(OBSERVATIONS[request.param])


@pytest.fixture(params=["qtilde", "q"])
def statistic(request):
    return request.param


@pytest.fixture
def brute(native, statistic):
    return BruteForce(native, 20, low=0 if statistic == "qtilde" else -1.3)


@pytest.mark.parametrize("cl", [0.68, 0.95, 0.999])
@pytest.mark.parametrize("observed", [-4, -0.5, 0, 1, 6])
def test_gaussian_limits_have_their_closed_form(observed, cl, statistic):
    def limit(pull):
        return 0.5 * (pull + stats.norm.isf((1 - cl) * stats.norm.cdf(pull)))

    result = run("cls", gaussian_search(observed, 4, 2), cl=cl, test_statistic=statistic)
    assert_allclose(limits_of(result), limit(np.array([observed / 2, *BANDS])), rtol=1e-4)
    assert (result.interval.cl, result.calculator, result.test_statistic) == (cl, "asymptotic", statistic)


@pytest.mark.parametrize("at", [0.3, 1, 4])
def test_cls_at_a_point_matches_brute_force(native, statistic, brute, at):
    result = run("cls", native, at=at, test_statistic=statistic)
    q, q_asimov = brute.statistics(at)
    tails = np.exp(reference.log_tails(q, q_asimov, statistic == "qtilde"))
    assert_allclose([result.clsb, result.clb, result.cls], [*tails, brute.cls(at)], rtol=1e-4)
    assert_allclose(result.cls_expected, reference.expected_cls(q_asimov), rtol=1e-4)


@pytest.mark.parametrize("cl", [0.9, 0.95])
def test_limits_match_brute_force(native, statistic, brute, cl):
    result = run("cls", native, cl=cl, test_statistic=statistic)
    assert_allclose(limits_of(result), brute.limits(cl), rtol=1e-4)


def test_minuit_gives_the_same_limits(native):
    assert_allclose(
        limits_of(run("cls", native, minimizer="minuit")), BruteForce(native, 20).limits(), rtol=1e-4
    )


def test_cls_matches_pyhf():
    model = pyhf.simplemodels.uncorrelated_background([12, 11], [50, 52], [3, 7])
    workspace = pyhf.Workspace.build(model, [51, 48, *model.config.auxdata])
    peer = Pyhf(workspace)
    observed, expected = pyhf.infer.hypotest(1.0, peer.data, peer.model, return_expected_set=True)
    result = run("cls", workspace, at=1)
    assert_allclose([result.cls, *result.cls_expected], [observed, *expected], rtol=5e-4)


def test_no_signal_is_never_excluded(native, statistic):
    result = run("cls", native, at=0, test_statistic=statistic)
    assert [result.cls, *result.cls_expected] == pytest.approx([1] * 6)


@pytest.mark.parametrize("bounds", [[None, None], [-2, None], [0, 1000]])
def test_the_statistic_and_not_the_bounds_decides_about_negative_signals(statistic, bounds):
    native = search(3, 2, 8, mu={"bounds": bounds})
    brute = BruteForce(native, 20, low=0 if statistic == "qtilde" else -4)
    assert_allclose(limits_of(run("cls", native, test_statistic=statistic)), brute.limits(), rtol=1e-4)


def test_a_counting_model_with_a_log_normal_background():
    equivalent = search(7, 1, 5, on_background=[rate("theta", 1 / 1.3, 1.3, "exponential")])
    result = run("cls", likespec.counting(7, "5+-1.5"))
    assert_allclose(limits_of(result), BruteForce(equivalent, 50).limits(), rtol=1e-4)


@pytest.mark.parametrize(
    "options", [{"cl": 95}, {"cl": 0}, {"at": -1}, {"test_statistic": "q0"}, {"level": 0.9}]
)
def test_bad_options_are_named(options):
    with pytest.raises(likespec.InputError, match=next(iter(options)).replace("_", ".")):
        run("cls", search(3, 2, 8), **options)
