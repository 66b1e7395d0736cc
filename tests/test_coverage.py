"""Coverage against direct sums and known policies."""

import runpy

import numpy as np
import pytest
from frequentist import (
    assert_within_errors,
    garwood,
    gaussian_with_offset,
    infer,
    registry_with,
    unified_interval,
    unified_p,
)
from numpy.testing import assert_allclose
from pydantic import BaseModel
from scipy import stats
from small_models import gaussian_search

import likespec
from likespec import ComputationError, InputError, counting

COUNTS = np.arange(30)


def column(curve, name):
    return np.array([getattr(point, name) for point in curve])


class Quoted(likespec.Result):
    interval: likespec.Interval


class Width(BaseModel):
    sigmas: float = 1.0


def root_n(options, context):
    """n ± √n, which fails without events."""
    count = context.model.data[0]
    if not count:
        raise ComputationError("no events")
    half = options.sigmas * count**0.5
    return Quoted(method="√n", interval=likespec.Interval(lower=count - half, upper=count + half, cl=0.68))


ROOT_N = registry_with(recipes=[likespec.Recipe("root_n", "n ± √n.", Width, root_n)])


@pytest.mark.parametrize("values", [[0, 1.35, 4], [0, 0.5, 1.35, 2.5, 4]], ids=["tests", "intervals"])
def test_the_coverage_of_fc_is_a_direct_sum(values):
    result = infer("coverage", counting(0, 3), cl=0.95, values=values)
    weights = stats.poisson.pmf(COUNTS[:, None], np.add(values, 3))
    true = (weights * (unified_p(COUNTS, values, 3) > 0.05)).sum(axis=0)
    curve = result.curves["fc"]
    assert np.all(np.abs(column(curve, "coverage") - true) <= column(curve, "error") + 1e-9)
    assert column(curve, "error").max() < 1e-3
    assert (result.toys, result.mc_error) == (None, None)


def test_lengths_are_found_only_if_asked_for():
    [tested], [measured] = (
        infer("coverage", counting(0, 1), values=[0.5], lengths=asked).curves["fc"] for asked in (False, True)
    )
    lengths = [np.ptp(unified_interval(n, 1)) for n in range(10)]
    assert tested.mean_length is None
    assert measured.mean_length == pytest.approx(stats.poisson.pmf(range(10), 1.5) @ lengths, abs=0.005)
    assert measured.coverage == pytest.approx(tested.coverage)


def test_recipes_take_their_own_options_and_empty_intervals_are_counted():
    recipes = ["neyman", "neyman:ordering=upper", ("neyman", {"ordering": "lower"})]
    result = infer("coverage", counting(0, 3.5), recipes=recipes, values=[1], lengths=True)
    weights = stats.poisson.pmf(COUNTS, 4.5)
    (low, high), (lower, upper) = (np.transpose([garwood(n, tail) for n in COUNTS]) for tail in (0.05, 0.1))
    points = [point for [point] in result.curves.values()]
    covers = [(low <= 4.5) & (high >= 4.5), upper >= 4.5, lower <= 4.5]
    assert_allclose(column(points, "coverage"), covers @ weights, atol=1e-3)
    assert_allclose(
        column(points, "empty"), [weights[high < 3.5].sum(), weights[upper < 3.5].sum(), 0], atol=1e-3
    )
    assert points[1].mean_length == pytest.approx(weights @ np.maximum(upper - 3.5, 0), abs=0.01)
    assert points[2].mean_length is None


@pytest.mark.parametrize("summed", [True, False])
def test_a_plugins_recipe_whose_failures_do_not_cover(summed):
    options = {"recipes": ["root_n:sigmas=1.5"], "values": [2.2], "enumerate": summed, "toys": 2000}
    result = infer("coverage", counting(0, 0), registry=ROOT_N, **options)
    [[point]], weights = result.curves.values(), stats.poisson.pmf(COUNTS, 2.2)
    true = weights[np.abs(COUNTS - 2.2) <= 1.5 * np.sqrt(COUNTS)].sum()
    assert_within_errors([point.coverage, point.failed], point.error, [true, weights[0]])
    length = np.average(3 * np.sqrt(COUNTS[1:]), weights=weights[1:])
    assert_within_errors(point.mean_length, point.length_error or 1e-3, length)
    assert summed or point.error == pytest.approx(np.sqrt(true * (1 - true) / 2000), rel=0.1)
    assert any("failed" in warning for warning in result.warnings)


def test_recipes_see_the_same_data():
    recipes = ["profile", "fc:calculator=asymptotic", "neyman:calculator=asymptotic"]
    result = infer(
        "coverage", gaussian_search(0, 1, 1, mu={}), recipes=recipes, values=[0, 2], cl=0.5, toys=60
    )
    first, *others = (column(curve, "coverage") for curve in result.curves.values())
    assert_allclose(others, [first, first])
    assert_within_errors(first, 0.5 / 60**0.5, 0.5)


def test_true_nuisances_can_be_set():
    options = {"recipes": ["root_n"], "values": [1], "toys": 1000, "registry": ROOT_N}
    model = counting(0, "10+-10", uncertainty="gamma")
    [point] = infer("coverage", model, truth={"background": 40}, **options).curves["root_n"]
    assert_within_errors(
        point.mean_length, point.length_error or 0.005, 2 * stats.poisson(41).expect(np.sqrt)
    )


def test_fc_with_a_nuisance_covers_as_asked_on_a_gaussian_model():
    options = {"recipes": ["fc:calculator=toys:toys=200"], "values": [0.5], "truth": {"b": 3}, "cl": 0.68}
    [[point]] = infer("coverage", gaussian_with_offset(0), toys=700, **options).curves.values()
    assert point.coverage == pytest.approx(0.68, abs=3 * point.error)
    assert point.failed == 0


def test_fc_with_a_nuisance_does_not_undercover_on_a_counting_model():
    options = {"recipes": ["fc:calculator=toys:toys=200"], "values": [0.5, 3], "toys": 250}
    [curve] = infer("coverage", counting(0, "2+-0.6"), **options).curves.values()
    assert np.all(column(curve, "coverage") > 0.9 - 3 * column(curve, "error"))
    assert not column(curve, "failed").any()


def test_flip_flopping_covers_85_percent(examples):
    example = runpy.run_path(str(examples / "flip_flop.py"))
    options = {"recipes": ["flip_flop"], "values": [2.5], "toys": 2000, "registry": example["registry"]}
    [point] = infer("coverage", example["model"], **options).curves["flip_flop"]
    assert point.coverage == pytest.approx(0.85, abs=3 * point.error)
    assert point.coverage < 0.9 - 3 * point.error


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("fit", "no interval"),
        ("fc:cl=0.5", "cl cannot"),
        ("fc:order=1", "order"),
        ("fcc", "did you mean 'fc'"),
    ],
)
def test_bad_recipes_are_refused(recipe, message):
    with pytest.raises(InputError, match=message):
        infer("coverage", counting(0, 1), recipes=[recipe], values=[1])
