"""Asymptotic discovery significances."""

import math

import pytest
from reference import BruteForce
from scipy import stats
from small_models import gaussian_search, run, search, two_bin_search


def counting_z(n, b):
    return math.sqrt(2 * (n * math.log(n / b) - n + b))


@pytest.mark.parametrize(("n", "s", "b"), [(25, 10, 12), (3, 2, 0.1), (1_004_000, 3000, 1e6)])
def test_a_known_background_has_its_closed_form(n, s, b):
    result = run("significance", search(n, s, b))
    expected = [counting_z(n, b), counting_z(s + b, b)]
    assert [result.z, result.z_expected] == pytest.approx(expected, rel=1e-6)
    assert [result.p, result.p_expected] == pytest.approx(stats.norm.sf(expected), rel=1e-4)


@pytest.mark.parametrize("bounds", [[0, None], [None, None]])
def test_a_deficit_is_no_discovery(bounds):
    result = run("significance", search(4, 5, 12, mu={"bounds": bounds}))
    assert (result.z, result.p) == (0, 0.5)


def test_a_far_tail_keeps_its_digits():
    result = run("significance", gaussian_search(30, 1, 1))
    assert result.p == pytest.approx(stats.norm.sf(30), rel=1e-5, abs=0)


@pytest.mark.parametrize("signal", [1, 2.5])
@pytest.mark.parametrize("minimizer", ["newton", "minuit"])
def test_nuisances_are_profiled_as_by_brute_force(minimizer, signal):
    native = two_bin_search([45, 30])
    result = run("significance", native, expected_at=signal, minimizer=minimizer)
    assert [result.z, result.z_expected] == pytest.approx(
        BruteForce(native, 20).significances(signal), rel=1e-4
    )


def test_an_event_without_background_is_infinitely_significant():
    result = run("significance", search(2, 3, 0))
    assert (result.z, result.p, result.z_expected, result.p_expected) == (None, 0, None, 0)
    assert "background" in result.reason
