"""Toy CLs and significances: known answers, bounds, and the options that set the effort."""

import json

import numpy as np
import pytest
from frequentist import assert_within_errors, gaussian_limits, infer, poisson_limit, registry_with
from scipy import stats
from small_models import gaussian_search, limits_of, search

from likespec import InputError, counting
from likespec.hooks import Statistic

GAUSSIAN = gaussian_search(0.5, 1, 1)


def within_budget(most):
    """Options for q̃ that stop a search which ignores `max_toys`, before it fills the memory."""
    sizes = []

    def qtilde(fits):
        values = fits.ratio(0.0, fits.tested)
        sizes.append(len(values))
        assert sum(sizes) < 4 * most, "max_toys is ignored"
        return values

    registry = registry_with(statistics=[Statistic("counted", "q̃.", frozenset({"limit"}), qtilde)])
    return {"max_toys": most, "test_statistic": "counted", "registry": registry}


@pytest.mark.parametrize("importance", [True, False])
def test_ties_count_when_nothing_is_observed(shared, importance):
    cases = json.loads((shared / "awkward-expected.json").read_text())
    case = next(case for case in cases if case["question"] == "toy cls at mu=1")
    result = infer("cls", shared / "awkward" / case["file"], "toys", at=1, importance=importance)
    assert_within_errors(result.cls, result.mc_error, case["expected"]["cls"])
    assert result.model_dump(include={"cls", "clsb", "clb"}) == pytest.approx(case["expected"], rel=0.04)


def test_toy_cls_of_a_published_search(shared):
    result = infer("cls", shared / "histfactory" / "atlas_sbottom_A.json", "toys", at=1, precision=0.01)
    assert result.cls == pytest.approx(0.33, abs=0.01 + 2 * result.mc_error)
    assert result.failed_toys < 1e-3 * result.toys


@pytest.mark.parametrize(
    "model",
    [
        counting(0, 0),
        counting(0, 3),
        counting(0, "0.5+-0.2"),
        counting(0, "3+-0.5"),
        counting(0, "1+-0.5", uncertainty="gamma"),
        counting(0, "0+-0.3", uncertainty="normal"),
        counting(0, 0, efficiency="1+-0.1"),
        counting(0, "1.2+-0.4", efficiency="1+-0.1"),
        search([0] * 10, [0.1] * 10, [0.05] * 10),
    ],
)
def test_nothing_observed_excludes_about_three_events(model):
    result = infer("cls", model)
    assert result.interval.upper == pytest.approx(3, rel=0.1)
    assert result.calculator != "asymptotic"


def test_when_auto_picks_toys_it_gives_the_reason_and_the_asymptotic_limit():
    result = infer("cls", counting(0, 0, efficiency="1+-0.001"))
    assert (result.calculator, "asymptotic formulas need" in result.why) == ("toys", True)
    assert result.asymptotic == pytest.approx(stats.norm.isf(0.025) ** 2 / 2, rel=1e-3)


@pytest.mark.parametrize("cl", [0.5, 0.68, 0.9999])
@pytest.mark.parametrize("observed", [-5, 0.5, 8])
def test_limits_at_any_level_and_after_any_fluctuation(observed, cl):
    result = infer(
        "cls", gaussian_search(observed, 1, 1), "toys", cl=cl, precision=0.02, **within_budget(10**6)
    )
    errors = [result.mc_error, *result.expected_errors]
    assert_within_errors(limits_of(result), errors, gaussian_limits(observed, cl))
    assert result.mc_error <= 0.02 * result.interval.upper


def test_no_toy_beyond_the_data_gives_a_bound():
    result = infer("significance", counting(30, 3), "toys", toys=1000, importance=False)
    assert "p" in result.bounds
    assert (result.p, result.z) == pytest.approx((3e-3, stats.norm.isf(3e-3)), rel=0.01)
    assert "<" in str(result)


def test_no_toy_beyond_the_data_bounds_cls_and_the_p_value_of_fc():
    cls = infer("cls", counting(3, 3), "toys", at=40, toys=1000, importance=False)
    assert {"cls", "clsb"} <= set(cls.bounds)
    assert cls.cls == pytest.approx(3e-3 / stats.poisson.cdf(3, 3), rel=0.1)
    fc = infer("fc", counting(3, 3), "toys", at=40, toys=1000)
    assert (fc.p, fc.bounds, fc.accepted) == (pytest.approx(3e-3, rel=0.01), ["p"], False)


@pytest.mark.parametrize("precision", [0.03, 0.003])
def test_the_precision_is_reached_and_not_overdone(precision):
    options = {"precision": precision, "importance": precision < 0.01}
    point, limit = (infer("cls", GAUSSIAN, "toys", **options, **at) for at in ({"at": 3}, {}))
    assert precision / 3 < point.mc_error / point.cls <= precision
    assert precision / 4 < limit.mc_error / limit.interval.upper <= precision
    assert point.warnings == limit.warnings == []


def test_toys_go_near_the_limits():
    result = infer("cls", counting(3, 1.2), "toys")
    distances = np.log([[point.value / limit for limit in limits_of(result)] for point in result.scan])
    assert np.abs(distances).min(axis=0).max() < 0.11
    assert np.abs(distances).min(axis=1).max() < 0.7
    assert_within_errors(result.interval.upper, result.mc_error, poisson_limit(3, 1.2))


def test_toys_is_the_number_for_each_hypothesis():
    assert infer("cls", GAUSSIAN, "toys", at=1, toys=1234).toys == 2 * 1234
    assert infer("fc", GAUSSIAN, "toys", at=1, toys=1234).toys == 1234
    limit = infer("cls", GAUSSIAN, "toys", toys=1234)
    assert limit.toys == 2 * 1234 * len(limit.scan)


@pytest.mark.parametrize("most", [1000, 100_000])
def test_max_toys_is_used_and_not_exceeded(most):
    result = infer("cls", GAUSSIAN, "toys", at=2, precision=1e-4, max_toys=most)
    assert any("did not reach the precision" in warning for warning in result.warnings)
    assert most / 2 <= result.toys / 2 <= most


def test_limits_beyond_the_pois_bound_need_no_precision():
    result = infer("cls", search(3, 1, 2, mu={"bounds": [0, 2]}), "toys", max_toys=200_000)
    assert (limits_of(result), result.interval.upper_at_bound) == ([2] * 6, True)
    assert not any("precision" in warning for warning in result.warnings)


def test_without_a_signal_there_is_no_limit():
    result = infer("cls", search(3, 0, 2), "toys", toys=200)
    assert limits_of(result) == [None] * 6
    assert "exclude no value" in result.interval.reason


def test_no_toys_and_nothing_to_merge_is_refused():
    with pytest.raises(InputError, match="only for merging"):
        infer("cls", GAUSSIAN, "toys", toys=0)
