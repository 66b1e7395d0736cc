"""What every run may ask for: Asimov data, blinding, masks, fixed values, ranges and another POI."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import BruteForce, log_poisson
from scipy import stats
from small_models import (
    NON_NEGATIVE,
    channel,
    document,
    ends_of,
    gaussian_search,
    limits_of,
    run,
    sample,
    scale,
    search,
    two_bin_search,
    values_of,
)

import likespec

RECIPES = ["fit", "profile", "cls", "significance"]


def regions(signal_region=(31, 9)):
    """The control region alone gives norm = 1.2."""
    samples = sample("signal", [4, 6], scale("mu")), sample("bkg", [20, 5], scale("norm"))
    return document(
        channel("sr", [0, 0], *samples) | {"observed": signal_region and list(signal_region)},
        channel("cr", 120, sample("bkg", 100, scale("norm"))),
        mu=NON_NEGATIVE,
        norm={},
    )


def saturated(counts):
    return -2 * log_poisson(counts, np.array(counts)).sum()


@pytest.mark.parametrize(
    ("options", "mu", "norm"),
    [
        ({"asimov": "prefit"}, 0, 1),
        ({"asimov": "prefit", "inject": 2}, 2, 1),
        ({"asimov": "postfit"}, 0, 160 / 125),
        ({"asimov": "postfit", "blind": "sr", "inject": 2}, 2, 1.2),
        ({"blind": "sr"}, 0, 1.2),
        ({"blind": ["s*"], "inject": 1.5}, 1.5, 1.2),
    ],
    ids=str,
)
def test_a_fit_recovers_what_made_the_asimov_data(options, mu, norm):
    result = run("fit", regions(), **options)
    assert values_of(result) == pytest.approx({"mu": mu, "norm": norm}, abs=1e-4)
    counts = mu * np.array([4, 6, 0]) + norm * np.array([20, 5, 100])
    assert result.twice_nll == pytest.approx(saturated(counts), abs=1e-4)
    assert (result.data.kind, result.data.injected) == (options.get("asimov", "observed"), mu)
    assert result.data.blinded == (["sr"] if "blind" in options else [])


def test_prefit_limits_are_those_of_the_nominal_background():
    result = run("cls", two_bin_search([45, 30]), asimov="prefit")
    assert_allclose(limits_of(result), BruteForce(two_bin_search([30, 10]), 20).limits(), rtol=1e-4)


def test_postfit_data_move_the_auxiliary_measurements_too():
    native = two_bin_search([45, 30])
    expected = BruteForce(native, 20).limits()[1:]
    assert_allclose(limits_of(run("cls", native, asimov="postfit")), [expected[2], *expected], rtol=1e-4)


def test_an_injected_signal_has_the_expected_significance():
    native = two_bin_search([45, 30])
    result = run("significance", native, asimov="postfit", inject=2)
    assert result.z == pytest.approx(BruteForce(native, 20).significances(2.0)[1], rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"inject": 1}, {"asimov": "postfit"}, {"asimov": "prefit"}], ids=str)
@pytest.mark.parametrize("recipe", RECIPES)
def test_no_output_depends_on_blinded_counts(recipe, options):
    first, *others = (
        run(recipe, regions(counts), blind="sr", **options)
        for counts in [(31, 9), (0, 5000), (None, 2), None]
    )
    for other in others:
        assert other.model_dump_json() == first.model_dump_json()
        assert str(other) == str(first)


@pytest.mark.parametrize("recipe", RECIPES)
def test_no_output_depends_on_masked_counts(recipe):
    def with_validation(count):
        native = regions()
        native["channels"].append(channel("vr", 0, sample("bkg", 0, scale("norm"))) | {"observed": [count]})
        return run(recipe, native, mask="vr")

    assert with_validation(0) == with_validation(7) == with_validation(None)


def test_a_single_blind_bin_is_filled_from_the_others():
    result = run("fit", regions((24, None)))
    assert result.twice_nll == pytest.approx(saturated([24, 6, 120]), abs=1e-4)
    assert result.data.blinded == ["sr"]


def test_a_model_without_observations_gives_its_expected_limit():
    result = run("cls", likespec.counting(None, 9, signal=3))
    assert_allclose(limits_of(result), BruteForce(search(9, 3, 9), 20).limits(), rtol=1e-4)


def test_a_masked_channel_leaves_the_likelihood():
    result = run("fit", regions(), mask="sr")
    assert result.twice_nll == pytest.approx(saturated([120]), abs=1e-7)
    assert result.parameters["norm"].value == pytest.approx(1.2, abs=1e-4)
    assert (result.undetermined, result.data.masked) == ([{"mu": 1}], ["sr"])


def test_blinding_a_correlated_bin_takes_the_marginal_of_the_others():
    samples = sample("signal", [0, 1], scale("mu")), sample("bkg", [10, 20], scale("norm"))
    both = channel("both", [0, 0], *samples, type="gaussian", covariance=[[1, 1.2], [1.2, 4]])
    result = run("fit", document(both | {"observed": [12, None]}, mu={}, norm={}))
    assert values_of(result) == pytest.approx({"mu": 0, "norm": 1.2}, abs=1e-4)


def test_a_fixed_parameter_keeps_its_value_and_its_constraint():
    result = run("fit", two_bin_search([38, 20]), fix={"theta": 1})
    assert result.parameters["theta"].model_dump(include={"value", "error", "fixed"}) == {
        "value": 1,
        "error": 0,
        "fixed": True,
    }
    assert result.parameters["mu"].value == pytest.approx(1 / 1.1, abs=1e-4)
    assert result.twice_nll == pytest.approx(saturated([38, 20]) - 2 * stats.norm.logpdf(1), abs=1e-7)


@pytest.mark.parametrize(("bounds", "best"), [((None, None), -2), ((-1, 4), -1), ((3, None), 3)])
def test_a_range_replaces_the_bounds(bounds, best):
    result = run("fit", gaussian_search(-2, 1, 1), range={"mu": bounds})
    assert result.parameters["mu"].value == pytest.approx(best, abs=1e-4)


def test_another_parameter_can_be_of_interest():
    result = run("profile", regions(), poi="norm", mask="sr", fix={"mu": 0})
    assert result.poi == "norm"
    assert_allclose(ends_of(result), BruteForce(search(120, 100, 0), 5).interval(), rtol=1e-4)


def test_a_run_leaves_the_model_as_it_was():
    model = likespec.compile(regions())
    before = run("fit", model)
    run("profile", model, poi="norm", fix={"mu": 1}, range={"norm": (0, 3)}, blind="sr", asimov="postfit")
    run("fit", model, mask="cr")
    assert run("fit", model) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"poi": "nrom"}, "did you mean 'norm'"),
        ({"fix": {"nrom": 1}}, "did you mean 'norm'"),
        ({"fix": {"mu": -1}}, "outside its range"),
        ({"fix": {"mu": 1}}, "is fixed"),
        ({"fix": {"norm": float("nan")}}, "parameter norm"),
        ({"range": {"norm": (2, 1)}}, "parameter norm"),
        ({"mask": "vr"}, "unknown channel 'vr'"),
        ({"mask": "*"}, "every channel"),
        ({"blind": "vr"}, "unknown channel 'vr'"),
        ({"asimov": "post"}, "postfit"),
        ({"inject": 1}, "asimov"),
        ({"asimov": "prefit", "inject": -1}, "outside its range"),
    ],
    ids=str,
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(likespec.InputError, match=message):
        run("cls", regions(), **options)
