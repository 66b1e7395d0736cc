"""Bias and pulls against closed forms."""

import numpy as np
import pytest
from frequentist import assert_within_errors, gaussian_with_offset, infer
from scipy import stats
from small_models import gaussian_search

from likespec import InputError, counting

TOYS = 10_000


def test_a_gaussian_fit_has_no_bias_and_unit_pulls():
    result = infer("bias", gaussian_search(0, 2, 3, mu={}), values=[-1, 4], toys=TOYS)
    assert ([point.true for point in result.points], result.toys, result.failed_toys) == (
        [-1, 4],
        2 * TOYS,
        0,
    )
    for point in result.points:
        errors = [point.bias_error, point.pull_mean_error, point.pull_width_error]
        assert_within_errors([point.bias, point.pull_mean, point.pull_width], errors, [0, 0, 1])
        assert errors == pytest.approx(np.array([1.5, 1, 0.5**0.5]) / TOYS**0.5, rel=0.08)
        assert (point.spread, point.mean_error) == pytest.approx((1.5, 1.5), rel=0.03)
        assert point.median == pytest.approx(point.true, abs=0.08)
        below = [*stats.norm.cdf(result.pull_edges[1:-1]), 1]
        assert np.cumsum(point.pull_counts) / TOYS == pytest.approx(below, abs=0.02)


def test_a_bound_biases_the_fit_and_is_reported():
    result = infer("bias", gaussian_search(0, 1, 1), values=[0], toys=TOYS)
    [point] = result.points
    assert_within_errors(point.bias, point.bias_error, stats.norm.pdf(0))
    assert_within_errors(point.at_bound, TOYS**0.5 / 2, TOYS / 2)
    assert any("bound" in warning for warning in result.warnings)


def test_the_pulls_of_a_count_are_skewed():
    [point] = infer("bias", counting(1, 0), values=[15], toys=TOYS).points
    n = np.arange(1, 80)
    weights, pulls = stats.poisson.pmf(n, 15), (n - 15) / np.sqrt(n)
    mean = weights @ pulls
    assert_within_errors(
        [point.bias, point.pull_mean, point.pull_width],
        [point.bias_error, point.pull_mean_error, point.pull_width_error],
        [0, mean, np.sqrt(weights @ (pulls - mean) ** 2)],
    )


def test_a_nuisance_is_measured_anew_around_its_true_value():
    model = gaussian_with_offset(0, mu={})
    mu, offset = infer("bias", model, values=[1], truth={"b": 3}, parameters=["b"], toys=TOYS).points
    assert [(point.parameter, point.true) for point in (mu, offset)] == [("mu", 1), ("b", 3)]
    for point, spread in ((mu, 1), (offset, 0.8)):
        assert_within_errors(
            [point.bias, point.pull_width], [point.bias_error, point.pull_width_error], [0, 1]
        )
        assert point.spread == pytest.approx(spread, rel=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": {"mu": 1}}, "values"),
        ({"values": [-1]}, "mu"),
        ({"parameters": ["b"]}, "unknown"),
        ({"toys": 1}, "toys"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        infer("bias", counting(3, 1), **options)
