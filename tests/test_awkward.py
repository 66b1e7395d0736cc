"""Ordinary models of the kinds that trip statistical tools."""

import json

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from reference import BruteForce
from small_models import (
    channel,
    document,
    ends_of,
    limits_of,
    rate,
    run,
    sample,
    scale,
    search,
    template,
    values_of,
)

import likespec

TEN_PERCENT = [rate("theta", 0.9, 1.1)]

# Each with a strength that lies above all its limits.
KINDS = {
    "template-goes-negative": (
        search([9, 1], [3, 2], [10, 1], on_background=[template("theta", [12, 0.1], [8, 2.5])]),
        20,
    ),
    "negative-with-an-empty-bin": (
        search([16, 0], [3, 2], [10, 1], on_background=[template("theta", [13, -0.5], [7, 2.5])]),
        20,
    ),
    "interference-goes-negative": (search([22, 30], [5, -4], [20, 32]), 7.9),
    "negative-background-sample": (
        search([12, 3], [2, 4], [11, 0.5], on_background=[template("theta", [11, -1], [11, 2])]),
        20,
    ),
    "million": (search(1.02e6, 1e5, 1e6, on_background=TEN_PERCENT), 20),
    "billion": (search(0.97e9, 1e8, 1e9, on_background=TEN_PERCENT), 20),
    "billion-in-two-bins": (
        search([1.05e9, 2.1e8 + 3e4], [1e4, 3e4], [1e9, 2e8], on_background=TEN_PERCENT),
        20,
    ),
    "deficit-of-40-sigma": (search(6000, 100, 1e4), 20),
    "deficit-with-a-systematic": (search(6.7e5, 1e4, 1e6, on_background=[rate("theta", 0.99, 1.01)]), 20),
    "excess-of-40-sigma": (search(14_000, 100, 1e4), 100),
    "excess-with-a-systematic": (search(1.4e6, 1e4, 1e6, on_background=[rate("theta", 0.99, 1.01)]), 100),
    "signal-of-a-millionth": (search(58, 1e-6, 50, on_background=TEN_PERCENT), 1e8),
    "signal-of-a-million": (search(58, 1e6, 50, on_background=TEN_PERCENT), 1e-4),
    "nothing-observed": (search([0, 0], [2, 1], [3, 0.5], on_background=TEN_PERCENT), 20),
    "nothing-observed-or-expected": (search(0, 2, 0, on_signal=TEN_PERCENT), 20),
    "same-sign-variations": (
        search([135, 100], [2, 9], [100, 100], on_background=[template("theta", [130, 125], [125, 100])]),
        20,
    ),
    "second-valley-opens-at-large-signals": (
        search(
            [175, 276, 141],
            [16, 13.6, 8.5],
            [181, 272, 139],
            on_background=[template("theta", [237, 429, 93], [248, 372, 223]), rate("theta", 1.61, 0.64)],
        ),
        20,
    ),
    "second-valley-at-the-observed-limit": (
        search(
            [17, 29, 22],
            [5.37, 1.78, 5.01],
            [8.81, 35.21, 27.94],
            on_signal=[rate("theta", 0.91, 1.09)],
            on_background=[
                template("theta", [14.65, 52.38, 30.58], [4.47, 49.21, 18], "quadratic"),
                rate("theta", 0.67, 0.8, "log_polynomial"),
            ],
        ),
        20,
    ),
    "second-valley-beside-a-kink": (
        search(
            38,
            4.5,
            27.4,
            on_background=[
                template("theta", 42.5, 43, "linear"),
                rate("theta", 0.82, 0.56, "log_polynomial"),
            ],
        ),
        20,
    ),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    native, high = KINDS[request.param]
    return likespec.compile(native), BruteForce(native, high)


def test_limits(case):
    model, brute = case
    assert_allclose(limits_of(run("cls", model)), brute.limits(), rtol=2e-4)


def test_fit_and_interval(case):
    model, brute = case
    fit, interval = run("fit", model), brute.interval()
    assert fit.converged
    assert values_of(fit)["mu"] == pytest.approx(brute.best, abs=1e-3 * np.ptp(interval))
    assert_allclose(ends_of(run("profile", model)), interval, rtol=2e-4)


def test_significance(case):
    model, brute = case
    assert run("significance", model).z == pytest.approx(brute.rise(0.0) ** 0.5, abs=1e-4)


@pytest.mark.parametrize(
    "kind", ["deficit-of-40-sigma", "excess-of-40-sigma", "signal-of-a-millionth", "billion"]
)
def test_cls_at_the_nominal_signal(kind):
    native, high = KINDS[kind]
    assert_allclose(run("cls", native, at=1).cls, BruteForce(native, high).cls(1.0), rtol=1e-5)


def test_without_signal_there_is_no_limit():
    native = search(12, 0, 10, on_background=TEN_PERCENT)
    result = run("cls", native)
    assert limits_of(result) == [None] * 6
    assert "mu" in result.interval.reason
    assert run("cls", native, at=1).cls == pytest.approx(1)
    assert run("significance", native).z == pytest.approx(0, abs=1e-4)


def test_events_without_background():
    # The Asimov data are empty, so their statistic is twice the signal.
    def cls(mu):
        return reference.cls_value(reference.deviance([3], np.array([2 * mu])), 4 * mu)

    expected = [
        reference.root(lambda mu: cls(mu) - 0.05, 1.5, 20),
        *reference.expected_sensitivities() ** 2 / 4,
    ]
    assert_allclose(limits_of(run("cls", search(3, 2, 0))), expected, rtol=1e-4)


def test_q_without_events_goes_down_to_a_yield_of_zero():
    native = search(0, 2, 3)
    expected = reference.cls_value(2 * (2 + 3), reference.deviance([3], np.array([5.0])), tilde=False)
    assert run("cls", native, at=1, test_statistic="q").cls == pytest.approx(expected, rel=1e-5)


def test_a_native_bound_that_is_reached_is_said_to_be():
    native = search(12, 5, 10, mu={"bounds": [0, 1.4]})
    result = run("cls", native)
    assert_allclose(limits_of(result), np.minimum(BruteForce(native, 20).limits(), 1.4), rtol=1e-4)
    assert result.interval.upper_at_bound
    assert any("bound" in warning for warning in result.warnings)


def test_a_limit_below_the_native_lower_bound_is_said_to_be():
    result = run("cls", search(3, 2, 8, mu={"bounds": [2, None]}))
    assert result.interval.upper >= 2 or any("bound" in warning for warning in result.warnings)


def test_a_free_background_that_absorbs_any_signal_leaves_no_limit():
    samples = sample("signal", 1, scale("mu")), sample("bkg", 3, scale("norm"))
    result = run("cls", document(channel("sr", 5, *samples), mu={}, norm={}))
    assert limits_of(result) == [None] * 6


def test_an_efficiency_that_can_vanish_makes_the_limit_infinite():
    # An efficiency of 0 hides any signal at a cost of 1/0.6 sigma, which only the two low bands exclude.
    result = run("cls", likespec.counting(10, 10, efficiency=(1, 0.6), uncertainty="normal"))
    brute = BruteForce(search(10, 1, 10, on_signal=[template("theta", 0.4, 1.6)]), 100)
    sensitivities = [brute.statistics(limit)[1] ** 0.5 for limit in result.expected[:2]]
    assert_allclose(sensitivities, reference.expected_sensitivities()[:2], rtol=1e-4)
    assert [result.interval.upper, *result.expected[2:]] == [None] * 4
    assert result.interval.reason


@pytest.fixture
def awkward(shared):
    def case_of(name):
        cases = json.loads((shared / "awkward-expected.json").read_text())
        return shared / "awkward" / f"{name}.json", next(c for c in cases if c["file"] == f"{name}.json")

    return case_of


@pytest.mark.parametrize("name", ["empty-bin-staterror", "tiny-signal"])
def test_reference_cls(awkward, name):
    path, case = awkward(name)
    assert run("cls", path, at=1).cls == pytest.approx(case["expected"]["cls"], rel=case["tolerance"])


@pytest.mark.parametrize(("name", "cl"), [("limit-90-percent", 0.9), ("limit-beyond-default-bound", 0.95)])
def test_reference_limits(awkward, name, cl):
    path, case = awkward(name)
    result = run("cls", path, cl=cl)
    found = {"observed": result.interval.upper, "expected_median": result.expected[2]}
    assert found == pytest.approx(case["expected"], rel=case["tolerance"])


def test_reference_minimum_on_the_bound(awkward):
    path, case = awkward("poi-at-bound")
    result = run("fit", path)
    assert values_of(result) == pytest.approx(case["expected"], abs=case["tolerance"])
    assert result.at_bound == ["mu"]


@pytest.mark.parametrize(
    "name",
    [
        "data-in-unpredicted-bin",
        "normsys-lo-zero",
        "same-modifier-twice",
        "observation-length",
        "lumi-without-settings",
    ],
)
def test_reference_faults(awkward, name):
    path, case = awkward(name)
    with pytest.raises(likespec.InputError) as caught:
        run("fit", path)
    assert [part for part in case["error_must_name"] if part not in str(caught.value)] == []
