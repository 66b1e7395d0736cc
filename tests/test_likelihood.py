"""Yields and likelihoods against pyhf, SciPy and the documented formulas."""

import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from random_models import (
    RATE_INTERPOLATIONS,
    TEMPLATE_INTERPOLATIONS,
    Pyhf,
    random_document,
    random_values,
    random_workspace,
)
from scipy import stats
from small_models import NON_NEGATIVE, channel, document, rate, sample, scale, search, statistics, template

import likespec

GENERATORS = [random_workspace, random_document]


def one_bin(modifier):
    return likespec.compile(search(50, 0, 50, on_background=[modifier]))


def yields_along(model, thetas):
    return model.expected([model.parameters.vector({"theta": theta}) for theta in thetas])[:, 0]


@pytest.mark.parametrize("seed", range(8))
def test_histfactory_models_match_pyhf(seed):
    workspace = random_workspace(seed)
    model, peer = likespec.compile(workspace), Pyhf(workspace)
    assert set(model.parameters.names) == set(peer.config.par_names)
    assert model.twice_nll() == pytest.approx(peer.twice_nll(peer.config.suggested_init()), rel=1e-12)
    for point, zeros in enumerate([[], [], ["mu"], ["stat_sr"], ["mu", "shape", "stat_sr", "stat_vr"]]):
        values = random_values(model, [seed, point], zeros)
        x = peer.vector(values)
        assert model.twice_nll(values) == pytest.approx(peer.twice_nll(x), rel=1e-11)
        by_sample = peer.model.main_model.expected_data(x, return_by_sample=True)
        for name, samples in model.expected_by_sample(values).items():
            theirs = by_sample[:, peer.config.channel_slices[name]]
            assert_allclose(model.expected_by_channel(values)[name], theirs.sum(axis=0), rtol=1e-12)
            for process, yields in samples.items():
                assert_allclose(yields, theirs[peer.config.samples.index(process)], rtol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_asimov_data_match_pyhf(seed):
    workspace = random_workspace(seed)
    model, peer = likespec.compile(workspace), Pyhf(workspace)
    truth, elsewhere = random_values(model, 1), random_values(model, 2)
    expected = peer.twice_nll(peer.vector(elsewhere), peer.model.expected_data(peer.vector(truth)))
    assert model.twice_nll(elsewhere, model.asimov(truth)) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("seed", range(8))
def test_native_models_match_the_documented_formulas(seed):
    native = random_document(seed)
    model = likespec.compile(native)
    for point, zeros in enumerate([[], ["mu"], ["triple", "shape"], ["mu", "norm", "stat_sr", "jes"]]):
        values = random_values(model, [seed, point], zeros)
        yields = [reference.channel_yields(each, values) for each in native["channels"]]
        assert_allclose(model.expected(values), np.concatenate(yields), rtol=1e-12)
        assert model.twice_nll(values) == pytest.approx(reference.twice_nll(native, values), rel=1e-11)


def test_default_interpolations_give_the_values_of_pyhf_and_root():
    factors = yields_along(one_bin(rate("theta", 0.8, 1.1)), [-0.5, 0.5]) / 50
    shifts = yields_along(one_bin(template("theta", 45, 58)), [-0.5, 0.5]) - 50
    assert_allclose(factors, [0.9013092309663662, 1.0551362585743587], rtol=1e-13)
    assert_allclose(shifts, [-2.6552734375, 3.8447265625], rtol=1e-13)


@pytest.mark.parametrize(
    "modifier",
    [rate("theta", 0.9, 1.16, name) for name in RATE_INTERPOLATIONS]
    + [template("theta", 45, 58, name) for name in TEMPLATE_INTERPOLATIONS],
    ids=lambda modifier: f"{modifier['type']}-{modifier['interpolation']}",
)
def test_interpolations_meet_their_anchors_and_are_continuous(modifier):
    model, joints = one_bin(modifier), np.array([-1, -0.5, 0, 0.5, 1])
    assert_allclose(yields_along(model, [-1, 0, 1]), [45, 50, 58], rtol=1e-13)
    assert_allclose(yields_along(model, joints - 1e-9), yields_along(model, joints + 1e-9), rtol=1e-8)
    thetas = np.linspace(-4, 4, 65)
    expected = reference.sample_yields(sample("bkg", 50, modifier), {"theta": thetas})
    assert_allclose(yields_along(model, thetas), expected, rtol=1e-12)


def test_a_statistics_name_in_two_channels_has_components_in_order_of_channel_name():
    channels = [
        channel("z", [10, 20], sample("bkg", [10, 20], statistics("stat", [1, 4]))),
        channel("a", 30, sample("bkg", 30, statistics("stat", 9))),
    ]
    model, gammas = likespec.compile(document(*channels)), np.array([0.7, 1.1, 1.3])
    assert_allclose(model.expected({"stat": gammas}), [11, 26, 21])
    counts = stats.poisson.logpmf([10, 20, 30], [11, 26, 21]).sum()
    constraints = stats.norm.logpdf(1, gammas, [0.3, 0.1, 0.2]).sum()
    assert model.twice_nll({"stat": gammas}) == pytest.approx(-2 * (counts + constraints), rel=1e-12)


def test_a_negative_yield_is_impossible_even_in_an_empty_bin():
    model = likespec.compile(search([0, 5], [1, 1], [1, 8], mu={}))
    assert model.twice_nll({"mu": -1}) == pytest.approx(-2 * stats.poisson.logpmf(5, 7))
    assert model.twice_nll({"mu": -1.01}) == np.inf
    with pytest.raises(likespec.InputError, match="channel sr, bin index 0"):
        model.asimov({"mu": -2})


def test_huge_counts_keep_their_precision():
    count = 2e11
    model = likespec.compile(search(count, count**0.5, count))
    assert model.twice_nll({"mu": 0}) == pytest.approx(np.log(2 * np.pi * count), abs=1e-9)
    assert model.twice_nll({"mu": 1}) - model.twice_nll({"mu": 0}) == pytest.approx(
        1 - 2 / 3 / count**0.5, abs=1e-8
    )


def two_sided_cdf(observed):
    """Around 1.3. A measurement below the parameter has the upper width."""
    below = 2 * 0.5 * stats.norm.cdf(np.minimum(observed, 1.3), 1.3, 0.5)
    above = 2 * 0.2 * (stats.norm.cdf(np.maximum(observed, 1.3), 1.3, 0.2) - 0.5)
    return (below + above) / 0.7


CONTINUOUS = [
    ({"type": "normal", "observed": 1.1, "sigma": 0.2}, stats.norm(1.3, 0.2).cdf),
    ({"type": "two_sided_normal", "observed": 1.1, "sigma_down": 0.2, "sigma_up": 0.5}, two_sided_cdf),
    ({"type": "log_normal", "observed": 1.1, "kappa": 1.4}, stats.lognorm(np.log(1.4), scale=1.3).cdf),
]
POISSON = {"type": "poisson", "observed": 4, "tau": 3.5}


def constrained(constraint):
    background = sample("bkg", 4, scale("k"))
    return likespec.compile(document(channel("sr", 6, background), k={"constraint": constraint}))


@pytest.mark.parametrize("theta", [0.4, 1.1, 2.5])
@pytest.mark.parametrize(
    "constraint",
    [*(pair[0] for pair in CONTINUOUS), POISSON, {"type": "uniform", "low": 0.2, "high": 3}],
    ids=lambda constraint: constraint["type"],
)
def test_constraints_have_the_densities_of_scipy(constraint, theta):
    expected = stats.poisson.logpmf(6, 4 * theta) + reference.log_constraint(constraint, theta)
    assert constrained(constraint).twice_nll({"k": theta}) == pytest.approx(-2 * expected, rel=1e-12)


@pytest.mark.parametrize(("constraint", "cdf"), CONTINUOUS, ids=[pair[0]["type"] for pair in CONTINUOUS])
def test_auxiliary_data_are_drawn_from_their_density(constraint, cdf):
    toys = constrained(constraint).sample({"k": 1.3}, 20_000, seed=1)
    assert stats.kstest(toys[:, 1], cdf).pvalue > 1e-3


def test_counts_are_drawn_from_poisson_distributions():
    toys = constrained(POISSON).sample({"k": 1.3}, 20_000, seed=2)
    counts = np.arange(20)
    for drawn, mean in zip(toys.T, [4 * 1.3, 3.5 * 1.3], strict=True):
        assert_array_equal(drawn, drawn.round())
        assert_allclose((drawn[:, None] <= counts).mean(axis=0), stats.poisson.cdf(counts, mean), atol=0.012)
    assert abs(np.corrcoef(toys.T)[0, 1]) < 0.03


def test_gaussian_bins_and_joint_constraints_are_drawn_with_their_covariance():
    of_bins, of_parameters = [[4, -1.5], [-1.5, 1]], [[0.04, 0.03], [0.03, 0.09]]
    native = document(
        channel("a", [0, 0], sample("s", [3, -2], scale("x")), type="gaussian", covariance=of_bins),
        channel("b", 0, sample("s", 5, scale("y")), type="gaussian", sigma=[3]),
        x={},
        y=NON_NEGATIVE,
    )
    joint = {"type": "multivariate_normal", "parameters": ["y", "x"], "observed": [1, 1]}
    model = likespec.compile(native | {"constraints": [joint | {"covariance": of_parameters}]})
    toys = model.sample({"x": 2, "y": 0.5}, 40_000, seed=3)
    covariance = np.diag([0, 0, 9.0, 0, 0])
    covariance[:2, :2], covariance[3:, 3:] = of_bins, of_parameters
    white = np.linalg.solve(np.linalg.cholesky(covariance), (toys - [6, -4, 2.5, 0.5, 2]).T)
    assert_allclose(white.mean(axis=1), 0, atol=0.02)
    assert_allclose(np.cov(white), np.eye(5), atol=0.03)


def test_a_seed_fixes_the_pseudo_data():
    model = likespec.compile(random_document(0))
    assert_array_equal(model.sample(size=3, seed=5), model.sample(size=3, seed=5))
    assert not np.array_equal(model.sample(size=3, seed=5), model.sample(size=3, seed=6))


@pytest.mark.parametrize("generate", GENERATORS)
def test_the_true_values_fit_their_asimov_data_best(generate):
    model = likespec.compile(generate(1))
    truth = random_values(model, 1)
    data = model.asimov(truth)
    assert_allclose(data[: model.bins], model.expected(truth), rtol=1e-13)
    assert_allclose(model.gradient(truth, data), 0, atol=1e-9)
    assert np.linalg.eigvalsh(model.hessian(truth, data)).min() > -1e-8


@pytest.mark.parametrize("size", [1, 3, 40, 300])
@pytest.mark.parametrize("generate", GENERATORS)
def test_a_batch_equals_its_rows(generate, size):
    model = likespec.compile(generate(size))
    points = [random_values(model, row, ["mu", "shape"] if row % 3 == 1 else []) for row in range(size)]
    x = np.array([model.parameters.vector(point) for point in points])
    data = model.sample(x, seed=0)
    data[::2, 0] = 0
    rows = sorted({0, size // 2, size // 3, size - 1})
    for method in (model.twice_nll, model.gradient, model.hessian):
        batches = method(x, data), method(x, data[0]), method(x[0], data)
        assert [len(batch) for batch in batches] == [size] * 3
        for row in rows:
            singles = method(x[row], data[row]), method(x[row], data[0]), method(x[0], data[row])
            assert np.isfinite(singles).all()
            assert_allclose([batch[row] for batch in batches], singles, rtol=1e-9, atol=1e-8)
    for method in (model.expected, model.asimov):
        assert_allclose(method(x)[rows], [method(x[row]) for row in rows], rtol=1e-12)


@pytest.mark.parametrize("generate", GENERATORS)
def test_a_model_survives_pickling_after_use(generate):
    model = likespec.compile(generate(2))
    values = random_values(model, 0)
    hessian = model.hessian(values)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.twice_nll(values) == model.twice_nll(values)
    assert_array_equal(copy.hessian(values), hessian)
    assert copy.spec == model.spec


def test_other_data_leave_the_model_as_it_was():
    model = likespec.compile(search(5, 2, 3))
    assert model.with_data({"sr": [9]}).twice_nll() == pytest.approx(-2 * stats.poisson.logpmf(9, 5))
    assert model.twice_nll() == pytest.approx(-2 * stats.poisson.logpmf(5, 5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.twice_nll({"nu": 1}), "unknown parameter 'nu'"),
        (lambda model: model.twice_nll([1, 2]), "shape"),
        (lambda model: model.twice_nll(np.ones((2, 1)), np.ones((3, 1))), "2 rows"),
        (lambda model: model.with_data({"sr": [1, 2]}), "channel sr"),
        (lambda model: model.with_data({"sr": [-1]}), "negative"),
        (lambda model: model.with_data({"sr": [np.nan]}).twice_nll(), "blind"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(likespec.InputError, match=message):
        call(likespec.compile(search(5, 2, 3)))
