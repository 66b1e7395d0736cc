"""The recipe `fit`, and the likelihood in other people's minimisers."""

import numpy as np
import pytest
import reference
from iminuit import Minuit
from numpy.testing import assert_allclose
from random_models import Pyhf, random_document, random_workspace
from scipy.optimize import minimize
from small_models import (
    NON_NEGATIVE,
    UNIT_NORMAL,
    channel,
    document,
    errors_of,
    per_bin,
    rate,
    run,
    sample,
    scale,
    search,
    statistics,
    template,
    values_of,
)

import likespec


@pytest.fixture(params=["newton", "minuit"])
def fit(request):
    def converged_fit(model, **options):
        result = run("fit", model, minimizer=request.param, **options)
        assert result.converged
        return result

    return converged_fit


def on_off(on=25, off=30, tau=3):
    """mu = on - off/tau, and b = off/tau."""
    return document(
        channel("on", on, sample("signal", 1, scale("mu")), sample("bkg", 1, scale("b"))),
        channel("off", off, sample("bkg", tau, scale("b"))),
        mu=NON_NEGATIVE,
        b=NON_NEGATIVE,
    )


def smooth_search():
    return document(
        channel(
            "sr",
            [61, 48, 29],
            sample("signal", [3, 9, 12], scale("mu"), rate("jes", 0.9, 1.1)),
            sample(
                "bkg",
                [55, 35, 14],
                scale("norm"),
                template("jes", [52, 34, 13], [58, 36.5, 15]),
                statistics("stat", [3, 2, 2]),
            ),
        ),
        channel("cr", 210, sample("bkg", 200, scale("norm"), rate("jes", 0.97, 1.04))),
        mu={},
        norm={},
        jes=UNIT_NORMAL,
    )


def test_on_off_has_its_closed_form(fit):
    result = fit(on_off())
    assert values_of(result) == pytest.approx({"mu": 15, "b": 10}, abs=1e-3)
    assert errors_of(result) == pytest.approx({"mu": (25 + 30 / 9) ** 0.5, "b": 30**0.5 / 3}, rel=1e-3)
    assert result.correlations.between("mu", "b") == pytest.approx(-((30 / 255) ** 0.5), rel=1e-3)
    assert result.twice_nll == pytest.approx(-2 * reference.log_poisson([25, 30], [25, 30]).sum(), abs=1e-7)
    assert (result.at_bound, result.undetermined, result.warnings) == ([], [], [])


def test_correlated_gaussian_bins_give_generalised_least_squares(fit):
    design, observed = np.array([[1, 1, 1, 1], [-3, -1, 1, 3]]), [-2.5, 0.4, 1.1, 5.2]
    covariance = 0.5 ** np.abs(np.subtract.outer(range(4), range(4)))
    samples = sample("flat", design[0], scale("a")), sample("slope", design[1], scale("b"))
    line = channel("line", observed, *samples, type="gaussian", covariance=covariance.tolist())
    result = fit(document(line, a={}, b={}))
    weighted = design @ np.linalg.inv(covariance)
    variances = np.linalg.inv(weighted @ design.T)
    assert_allclose(list(values_of(result).values()), variances @ weighted @ observed, atol=1e-4)
    assert_allclose(list(errors_of(result).values()), np.diag(variances) ** 0.5, rtol=1e-8)


def test_the_objective_serves_minuit_and_hesse_confirms_the_errors():
    model = likespec.compile(smooth_search())
    objective, result = model.objective(), run("fit", model)
    minuit = Minuit(objective, *objective.start)
    minuit.tol, minuit.strategy = 1e-4, 2
    assert minuit.migrad().hesse().valid
    assert result.twice_nll == pytest.approx(minuit.fval, abs=1e-6)
    assert values_of(result) == pytest.approx(minuit.values.to_dict(), abs=1e-3)
    assert errors_of(result) == pytest.approx(minuit.errors.to_dict(), rel=2e-3)
    order = [minuit.parameters.index(name) for name in result.correlations.names]
    assert len(order) == 6
    correlations = np.array(minuit.covariance.correlation())[np.ix_(order, order)]
    assert_allclose(result.correlations.matrix, correlations, atol=2e-3)


@pytest.mark.parametrize("method", ["L-BFGS-B", "SLSQP", "trust-constr"])
def test_the_objective_serves_scipy(method):
    objective = likespec.compile(on_off()).objective()
    hessian = {"hess": objective.hess} if method == "trust-constr" else {}
    found = minimize(
        objective, objective.start, jac=objective.grad, bounds=objective.bounds, method=method, **hessian
    )
    assert dict(zip(objective.names, found.x, strict=True)) == pytest.approx({"mu": 15, "b": 10}, abs=0.01)


def test_the_objective_leaves_out_fixed_parameters():
    objective = likespec.compile(on_off()).with_fixed({"b": 8}).objective()
    assert objective.names == ["mu"]
    assert objective([2]) == pytest.approx(-2 * reference.log_poisson([25, 30], [10, 24]).sum())


def test_the_objective_of_a_single_parameter_serves_minuit():
    objective = likespec.compile(search(25, 2, 9)).objective()
    assert Minuit(objective, *objective.start).migrad().values["mu"] == pytest.approx(8, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_pyhf_confirms_the_minimum_of_a_random_workspace(seed):
    workspace = random_workspace(seed)
    result, peer = run("fit", workspace), Pyhf(workspace)
    assert result.converged
    assert result.twice_nll == pytest.approx(peer.twice_nll(peer.vector_of(result)), abs=1e-8)
    assert result.twice_nll <= peer.fit(peer.vector_of(result))[1] + 1e-6


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("generate", [random_workspace, random_document])
def test_newton_is_never_above_minuit(generate, seed):
    model = likespec.compile(generate(seed))
    newton, minuit = (run("fit", model, minimizer=name) for name in ("newton", "minuit"))
    assert newton.converged
    assert newton.twice_nll <= minuit.twice_nll + 1e-5


def test_errors_with_over_a_thousand_per_bin_parameters():
    rng = np.random.default_rng(0)
    signal, background = rng.uniform(0, 5, 1200), rng.uniform(20, 90, 1200)
    errors, counts = 0.1 * background, signal + background
    samples = sample("signal", signal, scale("mu")), sample("bkg", background, statistics("stat", errors))
    result = run("fit", document(channel("sr", counts, *samples), mu={"value": 0.2}))
    variances = counts + errors**2
    of_mu = 1 / (signal**2 / variances).sum()
    of_gammas = 0.01 * counts / variances + of_mu * (0.1 * errors * signal / variances) ** 2
    assert_allclose(list(values_of(result).values()), 1, atol=1e-4)
    assert_allclose(list(errors_of(result).values()), np.sqrt([of_mu, *of_gammas]), rtol=1e-5)


def test_errors_can_be_skipped():
    result = run("fit", on_off(), errors=False)
    assert values_of(result) == pytest.approx({"mu": 15, "b": 10}, abs=1e-3)
    assert result.correlations is None


def test_a_model_without_floating_parameters(fit):
    result = fit(on_off(), fix={"mu": 2, "b": 8})
    assert result.twice_nll == pytest.approx(-2 * reference.log_poisson([25, 30], [10, 24]).sum())
    assert errors_of(result) == {"mu": 0, "b": 0}


@pytest.mark.parametrize(("on", "bounds", "best"), [(4, (0, None), 0), (25, (0, 6), 6)])
def test_a_parameter_at_its_bound_is_named(fit, on, bounds, best):
    result = fit(on_off(on), range={"mu": bounds})
    background, _ = reference.lowest(
        lambda b: reference.deviance([on, 30], np.column_stack([best + b, 3 * b])), 0, 30
    )
    assert values_of(result) == pytest.approx({"mu": best, "b": background}, abs=1e-3)
    assert result.at_bound == ["mu"]
    assert result.parameters["mu"].at_bound
    assert any("bound" in warning for warning in result.warnings)


def test_two_degenerate_normalisations_are_undetermined(fit):
    samples = sample("a", [10, 20], scale("a")), sample("b", [5, 10], scale("b"))
    control = channel("cr", 16, sample("c", 8, scale("c")))
    result = fit(document(channel("sr", [18, 36], *samples), control, a={}, b={}, c={}))
    (direction,) = result.undetermined
    assert direction == pytest.approx({"a": -0.5, "b": 1}, abs=1e-3)
    assert errors_of(result) == {"a": None, "b": None, "c": pytest.approx(0.5, rel=1e-3)}
    assert 10 * values_of(result)["a"] + 5 * values_of(result)["b"] == pytest.approx(18, abs=1e-3)


def test_a_parameter_without_effect_is_undetermined(fit):
    native = on_off()
    native["parameters"]["idle"] = {"value": 3}
    result = fit(native)
    assert result.undetermined == [{"idle": 1}]
    assert (result.parameters["idle"].value, result.parameters["idle"].error) == (3, None)
    assert result.parameters["b"].error == pytest.approx(30**0.5 / 3, rel=1e-3)


def test_a_free_shape_is_degenerate_with_the_signal(fit):
    samples = sample("signal", [2, 6], scale("mu")), sample("bkg", [20, 12], per_bin("shape"))
    result = fit(document(channel("sr", [25, 21], *samples), mu={}, shape={}))
    (direction,) = result.undetermined
    assert direction == pytest.approx({"mu": 1, "shape[0]": -0.1, "shape[1]": -0.5}, abs=1e-3)
    assert set(errors_of(result).values()) == {None}
    assert any("do not determine" in warning for warning in result.warnings)


def lowest_theta(native, low=-6, high=6):
    """The best theta and -2 ln L of a search without signal."""
    (region,) = native["channels"]

    def deviance(theta):
        yields = reference.channel_yields(region, {"mu": 0, "theta": theta[:, None]})
        return reference.deviance(region["observed"], yields) + theta**2

    theta, _ = reference.lowest(deviance, low, high)
    return theta, reference.twice_nll(native, {"mu": 0, "theta": theta})


@pytest.mark.parametrize("second_minima", [True, False])
@pytest.mark.parametrize(
    "modifier", [rate("theta", 1.2, 1.2), template("theta", 120, 120)], ids=["rate", "shift"]
)
def test_a_start_on_a_summit_is_left(fit, modifier, second_minima):
    native = search(140, 1, 100, on_background=[modifier])
    result = fit(native, fix={"mu": 0}, second_minima=second_minima)
    theta, height = lowest_theta(native)
    assert abs(values_of(result)["theta"]) == pytest.approx(abs(theta), abs=1e-3)
    assert result.twice_nll == pytest.approx(height, abs=1e-6)


def test_a_start_on_the_saddle_of_a_product_is_left(fit):
    samples = sample("signal", 30, scale("a"), scale("b")), sample("bkg", 100)
    result = fit(
        document(
            channel("sr", 160, *samples),
            **{
                name: {"value": 0, "constraint": {"type": "normal", "observed": 0, "sigma": 1}}
                for name in "ab"
            },
        )
    )
    best, _ = reference.lowest(
        lambda a: reference.deviance([160], 100 + 30 * a[:, None] ** 2) + 2 * a**2, 0, 3
    )
    assert_allclose(np.abs(list(values_of(result).values())), best, atol=1e-3)


def test_the_lower_of_two_minima_is_found_and_the_other_reported(fit):
    # The slope at 0 leads downwards, but only the up variation describes both bins.
    native = search([135, 100], [1, 1], [100, 100], on_background=[template("theta", [130, 125], [125, 100])])
    (theta, height), (other_theta, other_height) = lowest_theta(native, 0, 6), lowest_theta(native, -6, 0)
    assert height < other_height - 1
    nearest = fit(native, fix={"mu": 0}, second_minima=False)
    assert nearest.twice_nll == pytest.approx(other_height, abs=1e-6)
    result = fit(native, fix={"mu": 0})
    assert result.twice_nll == pytest.approx(height, abs=1e-6)
    assert values_of(result)["theta"] == pytest.approx(theta, abs=1e-3)
    (other,) = result.other_minima
    assert other.delta_twice_nll == pytest.approx(other_height - height, abs=1e-5)
    assert other.values["theta"] == pytest.approx(other_theta, abs=1e-3)


@pytest.mark.parametrize("start", [0, -1.5, 0.7])
@pytest.mark.parametrize(
    "modifier",
    [rate("theta", 1.1, 1.3, "exponential"), template("theta", [110, 44], [130, 52], "linear")],
    ids=["rate", "shift"],
)
def test_a_minimum_on_a_kink(fit, modifier, start):
    native = search([80, 45], [0, 10], [100, 40], on_background=[modifier])
    native["parameters"]["theta"] = UNIT_NORMAL | {"value": start}
    result = fit(native)
    assert values_of(result) == pytest.approx({"mu": 0.5, "theta": 0}, abs=1e-3)
    assert result.twice_nll == pytest.approx(reference.twice_nll(native, {"mu": 0.5, "theta": 0}), abs=1e-5)


def test_a_minimum_on_a_kink_between_concave_sides_has_converged():
    modifiers = [
        template("theta", [12.48, 3.07], [8.93, 7.46], "quadratic"),
        rate("theta", 0.58, 1.26, "exponential"),
    ]
    native = search([15, 10], [1.78, 4.95], [9.22, 6.86], on_background=modifiers)
    result = run("fit", native)
    assert values_of(result) == pytest.approx(
        {"mu": reference.BruteForce(native, 20).best, "theta": 0}, abs=1e-3
    )
    assert result.converged


@pytest.mark.parametrize("seed", range(6))
def test_empty_bins_with_the_minimum_on_the_wall(fit, seed):
    rng = np.random.default_rng(seed)
    background = np.array([30, 20, 0.4, 0.2]) * rng.uniform(0.8, 1.2, 4)
    signal, shift = rng.uniform(1, 3, 4), np.array([4, -2, 0.5, -0.3]) * rng.uniform(0.8, 1.2, 4)
    observed = np.array([14, 12, 0, 0])
    varied = template("theta", background - shift, background + shift)
    native = search(observed, signal, background, on_background=[varied], mu={})

    def yields(x):
        return x[0] * signal + background + x[1] * shift

    def twice_nll(x):
        return -2 * reference.log_poisson(observed, yields(x)).sum() + x[1] ** 2 + np.log(2 * np.pi)

    found = minimize(
        twice_nll, [0, 0], method="SLSQP", constraints={"type": "ineq", "fun": yields}, tol=1e-11
    )
    assert yields(found.x).min() == pytest.approx(0, abs=1e-8)
    result = fit(native)
    assert_allclose(list(values_of(result).values()), found.x, atol=1e-3)
    assert result.twice_nll == pytest.approx(found.fun, abs=1e-5)
    assert likespec.compile(native).twice_nll(values_of(result)) == pytest.approx(found.fun, abs=1e-5)


def test_a_wall_is_not_passed_off_as_a_precise_measurement():
    # -2 ln L is the straight line 4 mu + 6, which has risen by 1 only 0.25 from the wall.
    result = run("fit", search(0, 2, 3, mu={}))
    assert result.parameters["mu"].value == pytest.approx(-1.5, abs=1e-5)
    assert result.parameters["mu"].error is None or result.warnings


def test_a_per_bin_factor_with_an_empty_control_sample_falls_to_zero(fit):
    samples = sample("fakes", [2, 2], per_bin("gamma")), sample("bkg", [5, 5])
    gamma = {"constraint": {"type": "poisson", "tau": 1.5, "observed": [0, 0]}}
    result = fit(document(channel("sr", [4, 14], *samples), gamma=gamma))
    assert values_of(result) == pytest.approx({"gamma[0]": 0, "gamma[1]": 1.5}, abs=1e-3)
    assert result.at_bound == ["gamma[0]"]
