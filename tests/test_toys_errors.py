"""The stated Monte Carlo errors, against the scatter of many seeds about the true answer."""

import numpy as np
import pytest
from frequentist import LEVELS, Sum, gaussian_limits, poisson_limit, textbook, unified_interval
from scipy import stats
from small_models import ends_of, gaussian_search, limits_of

import likespec
from likespec import counting

both_ways = pytest.mark.parametrize("importance", [True, False], ids=["weighted", "plain"])


def over_seeds(seeds, recipe, model, **options):
    model = likespec.compile(model)
    options |= {"calculator": "toys", "workers": 1, "progress": False}
    return [likespec.run(recipe, model, seed=seed, **options) for seed in range(seeds)]


def assert_unit_pulls(found, errors, true, jumps=False):
    """For each column. Where the p-value `jumps`, an error may be too large, but not too small."""
    pulls = (np.array(found) - true) / np.array(errors)
    means, widths, noise = pulls.mean(axis=0), pulls.std(axis=0, ddof=1), 3.3 / np.sqrt(len(pulls))
    report = f"means {means.round(2)}, widths {widths.round(2)}"
    assert np.all(np.hypot(means, widths) < 1 + noise / np.sqrt(2)), report
    if not jumps:
        assert np.all(np.abs(means) < noise), report
        assert np.all(widths > 1 - noise / np.sqrt(2)), report


@both_ways
def test_cls_of_a_gaussian(importance):
    results = over_seeds(100, "cls", gaussian_search(0.3, 1, 1), at=1.5, toys=4000, importance=importance)
    x = np.array([0.3, -1, 0, 1])
    assert_unit_pulls(
        [[result.cls, *result.cls_expected[1:4]] for result in results],
        [[result.mc_error, *result.expected_errors[1:4]] for result in results],
        stats.norm.cdf(x - 1.5) / stats.norm.cdf(x),
    )


@both_ways
def test_cls_of_two_counts(importance):
    brute = Sum([2, 3], [2.1, 0.9], [1.7, 4.3])
    results = over_seeds(100, "cls", brute.model, at=1.2, toys=2000, importance=importance)
    true = brute.p("qtilde", 1.2) / brute.p("qtilde", 1.2, truth=0)
    assert_unit_pulls([result.cls for result in results], [result.mc_error for result in results], true)


@both_ways
@pytest.mark.parametrize("background", [None, 3, 3.3], ids=["gaussian", "poisson", "on-an-edge"])
def test_observed_and_expected_limits(background, importance):
    """With a background of 3.3, toys cannot tell whether the count at -1 sigma is 1 or 2."""
    model, true = gaussian_search(0.5, 1, 1), gaussian_limits(0.5)
    if background:
        counts = [5, *stats.poisson.ppf(LEVELS, background)]
        model, true = counting(5, background), [poisson_limit(n, background) for n in counts]
    results = over_seeds(30, "cls", model, precision=0.02, importance=importance)
    errors = [[result.mc_error, *result.expected_errors] for result in results]
    assert_unit_pulls([limits_of(result) for result in results], errors, true, jumps=bool(background))


@pytest.mark.parametrize(
    ("model", "p", "importance"),
    [
        (gaussian_search(5, 1, 1), stats.norm.sf(5), True),
        (counting(19, 4.5), stats.poisson.sf(18, 4.5), True),
        (counting(9, 4.5), stats.poisson.sf(8, 4.5), False),
    ],
    ids=["gaussian-5-sigma", "poisson-5-sigma", "plain"],
)
def test_significance(model, p, importance):
    results = over_seeds(80, "significance", model, toys=2000, importance=importance)
    errors = np.array([[result.mc_error, result.p_error] for result in results])
    assert_unit_pulls([[result.z, result.p] for result in results], errors, [stats.norm.isf(p), p])
    assert errors[:, 1].max() < 0.15 * p


def test_fc_ends_of_a_gaussian(shared):
    row = textbook(shared, "feldman_cousins_gaussian")["rows"][-1]
    results = over_seeds(30, "fc", gaussian_search(row["x"], 1, 1), cl=row["cl"])
    assert_unit_pulls([ends_of(r) for r in results], [r.end_errors for r in results], row["interval"])


def test_fc_ends_of_a_count():
    results = over_seeds(20, "fc", counting(8, 3), precision=0.02)
    ends, errors = [ends_of(r) for r in results], [r.end_errors for r in results]
    assert_unit_pulls(ends, errors, unified_interval(8, 3), jumps=True)
