"""Feldman-Cousins intervals. Numbers from "the paper" are those of Phys. Rev. D 57, 3873."""

import numpy as np
import pytest
from frequentist import Sum, assert_within_errors, infer, textbook, unified_interval, unified_p
from numpy.testing import assert_allclose
from scipy import stats
from small_models import ends_of, gaussian_search, search

from likespec import InputError, counting


def test_the_poisson_table(shared):
    for row in textbook(shared, "feldman_cousins_poisson")["rows"]:
        result = infer("fc", counting(row["n"], row["b"]), cl=row["cl"])
        assert ends_of(result) == pytest.approx(row["interval"], abs=0.002), row
        assert result.calculator == "exact"


@pytest.mark.parametrize("calculator", ["exact", "asymptotic", "toys"])
def test_the_gaussian_table(shared, calculator):
    for row in textbook(shared, "feldman_cousins_gaussian")["rows"]:
        result = infer("fc", gaussian_search(row["x"], 1, 1), calculator, cl=row["cl"])
        slack = 0 if result.end_errors else 0.003
        assert_within_errors(ends_of(result), result.end_errors or 0, row["interval"], slack)


@pytest.mark.parametrize("cl", [0.5, 0.6827, 0.9999])
@pytest.mark.parametrize(("count", "background"), [(0, 0.7), (2, 6.5), (9, 2.2)])
def test_other_levels_match_a_scan(count, background, cl):
    result = infer("fc", counting(count, background), cl=cl)
    assert_allclose(ends_of(result), unified_interval(count, background, cl), atol=0.003)


@pytest.mark.parametrize(("calculator", "tolerance"), [("exact", 0.01), ("toys", 0.04)])
def test_the_interval_reaches_past_a_gap(calculator, tolerance):
    result = infer("fc", counting(0, 3), calculator, cl=0.95)
    assert_allclose(ends_of(result), [0, 1.62], atol=tolerance)
    assert_allclose(result.gaps, [[1.28, 1.46]], atol=2 * tolerance)


@pytest.mark.parametrize("at", [0, 1.2, 1.35, 1.5, 1.7])
def test_one_value_is_tested(at):
    result, p = infer("fc", counting(0, 3), cl=0.95, at=at), unified_p(0, at, 3).item()
    assert (result.p, result.accepted, result.interval) == (pytest.approx(p), p > 0.05, None)


@pytest.mark.parametrize(
    ("count", "background", "upper"),
    [(0, 0, 2.44), (0, 2, 1.26), (0, 3, 1.08), (0, 5, 0.98), (1, 4, 1.39), (1, 5, 1.22), (6, 3, 8.47)],
)
def test_monotonic_gives_the_papers_upper_ends(count, background, upper):
    result = infer("fc", counting(count, background, signal=2), monotonic=True)
    assert 2 * result.interval.upper == pytest.approx(upper, abs=0.01)


def test_monotonic_is_refused_for_several_bins():
    with pytest.raises(InputError, match="monotonic"):
        infer("fc", search([1, 2], [1, 1], [1, 2]), monotonic=True)


def test_the_belt_of_a_count():
    belt = infer("fc", counting(4, 3), belt=True).belt
    p = unified_p(np.arange(40), [point.value for point in belt], 3)
    assert [point.data for point in belt] == [tuple(np.flatnonzero(column > 0.1)[[0, -1]]) for column in p.T]
    assert_allclose([point.p for point in belt], p[4], rtol=1e-5)
    assert belt[0].value == 0
    assert belt[-1].value > unified_interval(4, 3)[1]


def test_the_belt_of_a_gaussian_holds_the_confidence_level():
    for point in infer("fc", gaussian_search(1, 1, 1), belt=True).belt[5::10]:
        low, high = np.array(point.data)
        assert np.diff(stats.norm.cdf([low, high], point.value)) == pytest.approx(0.9, abs=1e-3)
        assert (high - point.value) ** 2 == pytest.approx(
            (low - point.value) ** 2 - min(low, 0) ** 2, abs=0.02
        )


def test_the_belt_from_toys_has_the_chi_square_quantile_far_from_the_bound():
    belt = infer("fc", gaussian_search(8, 1, 1), "toys", belt=True).belt
    assert_allclose(
        [point.statistic[1] for point in belt if point.value > 2], stats.chi2.ppf(0.9, 1), rtol=0.12
    )


@pytest.mark.parametrize(("background", "mean"), [(0, 2.44), (1, 3.28), (3, 4.42)])
def test_the_papers_sensitivities(background, mean):
    assert infer("fc", counting(1, background), sensitivity=True).sensitivity == pytest.approx(
        mean, abs=0.015
    )


def test_the_sensitivity_from_toys():
    result = infer("fc", counting(1, 1), "toys", sensitivity=True, precision=0.02)
    assert_within_errors(result.sensitivity, result.sensitivity_error, 3.28, slack=0.005)


@pytest.mark.parametrize("calculator", ["exact", "asymptotic", "toys"])
def test_the_sensitivity_of_a_gaussian(calculator):
    # Each accepted range has its lower edge as far below as makes the coverage 90%.
    mu, root = np.linspace(1e-4, 8, 800)[:, None], np.linspace(1.2, 1.7, 2000)
    lower = np.where(root < mu, mu - root, (mu**2 - root**2) / (2 * mu))
    covers = stats.norm.cdf(root) - stats.norm.cdf(lower - mu) >= 0.9
    mean = np.trapezoid(stats.norm.sf(lower[np.arange(800), covers.argmax(axis=1)]), mu[:, 0])
    result = infer("fc", gaussian_search(1, 1, 1), calculator, sensitivity=True, precision=0.03)
    assert_within_errors(result.sensitivity, result.sensitivity_error or 0, mean, slack=0.01)


def test_two_bins_match_a_scan():
    brute = Sum([4, 9], [2.1, 0.9], [1.7, 4.3])
    values = np.arange(0, 4.5, 0.01)
    ends = values[[brute.p("ttilde", mu) > 0.1 for mu in values]][[0, -1]]
    assert_allclose(ends_of(infer("fc", brute.model, "exact")), ends, atol=0.011)


@pytest.mark.parametrize("calculator", ["exact", "asymptotic"])
def test_an_unbounded_gaussian_gives_the_central_interval(calculator):
    result = infer("fc", gaussian_search(-1, 1, 1, mu={}), calculator)
    assert_allclose(ends_of(result), stats.norm.interval(0.9, -1), atol=0.003)


@pytest.mark.parametrize("calculator", ["exact", "asymptotic", "toys"])
def test_an_upper_bound_mirrors_a_lower_one(shared, calculator):
    row = textbook(shared, "feldman_cousins_gaussian")["rows"][1]
    result = infer("fc", gaussian_search(-row["x"], 1, 1, mu={"bounds": [None, 0]}), calculator)
    assert_within_errors(ends_of(result), result.end_errors or 0, -np.flip(row["interval"]), slack=0.003)
    assert result.interval.upper_at_bound


def test_a_tiny_nuisance_breaks_the_ties_and_the_result_says_so():
    result, plain = infer("fc", counting(3, "1.2+-0.01")), unified_interval(3, 1.2)
    assert plain[0] == 0 < result.interval.lower
    assert_allclose([result.without_nuisances.lower, result.without_nuisances.upper], plain, atol=0.003)
    assert any("ties" in warning for warning in result.warnings)


def test_hybrid_toys_keep_the_ties():
    result = infer("fc", counting(3, "1.2+-0.01"), "hybrid", precision=0.02)
    assert_within_errors(ends_of(result), result.end_errors, unified_interval(3, 1.2), slack=0.01)
