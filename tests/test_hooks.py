"""A stranger's recipe, modifier, constraint and minimiser."""

import pickle
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import BaseModel
from reference import BruteForce, assert_exact_derivatives
from scipy import stats
from scipy.optimize import minimize_scalar
from small_models import channel, document, limits_of, run, sample, scale, search, two_bin_search, values_of

import likespec
from likespec.compiler.builder import Interpolation
from likespec.compiler.constraints import LoweredConstraint
from likespec.hooks import ConstraintKind, ModifierKind
from likespec.likelihood.bases import Polynomials
from likespec.likelihood.distributions import Distribution
from likespec.spec.constraints import Constraint
from likespec.spec.modifiers import Modifier


class PullOptions(BaseModel):
    reference: float = 0.0


class PullResult(likespec.Result):
    pull: float


def pull(options, context):
    estimate = context.run("fit").parameters[context.model.parameters.names[context.poi]]
    context.warn("a pull is no significance")
    return PullResult(method="Wald", pull=(estimate.value - options.reference) / estimate.error)


class Power(Modifier):
    """Multiplies a sample by base**parameter."""

    type: Literal["power"]
    parameter: str
    base: float

    def uses(self):
        return ((self.parameter, "variation"),)


def logarithms(nominal, anchors):
    return np.log(anchors)


POWER = Interpolation(Polynomials([[0, 1]], 1.0), logarithms)


def lower_power(modifier, builder):
    builder.rate(modifier.parameter, POWER, modifier.base)


class LogisticConstraint(Constraint):
    type: Literal["logistic"]
    width: float


@dataclass(frozen=True)
class Logistic(Distribution):
    width: np.ndarray

    def expand(self, mean, observed):
        half = (mean - observed) / self.width / 2
        slope, second = np.tanh(half) / self.width, 0.5 / (self.width * np.cosh(half)) ** 2
        return 2 * np.log(np.cosh(half)).sum(axis=0), slope, second

    def constant(self, observed):
        return np.broadcast_to(np.log(4 * self.width), observed.shape)

    def sample(self, mean, rng):
        return rng.logistic(mean, self.width)


def lower_logistic(constraint, context):
    return LoweredConstraint(Logistic, context.neutral, context.neutral, {"width": constraint.width})


class Counted:
    """Counts the fits that it hands on to a built-in minimiser."""

    name = "counted"
    fits = 0

    def minimize(self, likelihood, problem):
        self.fits += len(problem)
        return likespec.Registry(installed=False).minimizers["newton"].minimize(likelihood, problem)


PULL = likespec.Recipe("pull", "The distance from a value, in errors.", PullOptions, pull)


class Stranger:
    @likespec.hookimpl
    def likespec_recipes(self):
        return [PULL]

    @likespec.hookimpl
    def likespec_modifiers(self):
        return [ModifierKind("power", Power, lower_power)]

    @likespec.hookimpl
    def likespec_constraints(self):
        return [ConstraintKind("logistic", LogisticConstraint, lower_logistic)]

    @likespec.hookimpl
    def likespec_minimizers(self):
        return [Counted()]


@pytest.fixture
def registry():
    return likespec.Registry(plugins=[Stranger()])


NATIVE = document(
    channel("sr", 30, sample("bkg", 10, scale("mu"), {"type": "power", "parameter": "theta", "base": 1.3})),
    mu={"value": 2, "fixed": True},
    theta={"constraint": {"type": "logistic", "width": 0.6}},
)


def twice_nll(theta):
    return -2 * (stats.poisson.logpmf(30, 20 * 1.3**theta) + stats.logistic.logpdf(0, theta, 0.6))


def test_a_recipe_gets_its_options_and_its_result_is_completed(registry):
    result = run("pull", search(25, 2, 9), registry=registry, reference=3)
    assert result.pull == pytest.approx((8 - 3) / 2.5, rel=1e-4)
    assert (result.recipe, result.poi, result.options) == ("pull", "mu", {"reference": 3})
    assert result.warnings == ["a pull is no significance"]
    assert "pull" in str(result)
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_recipe_gets_the_data_of_the_run(registry):
    result = run("pull", search(25, 2, 9), registry=registry, asimov="prefit", inject=3.5)
    assert result.pull == pytest.approx(3.5 / 2, rel=1e-4)


def test_a_misspelt_option_of_a_recipe_is_refused(registry):
    with pytest.raises(likespec.InputError, match="did you mean 'reference'"):
        run("pull", search(25, 2, 9), registry=registry, referense=3)


@pytest.mark.parametrize("theta", [-2.5, 0.4, 1.7])
def test_a_modifier_and_a_constraint_enter_the_likelihood(registry, theta):
    model = pickle.loads(pickle.dumps(likespec.compile(NATIVE, registry=registry)))
    assert model.twice_nll({"theta": theta}) == pytest.approx(twice_nll(theta), rel=1e-12)
    assert_exact_derivatives(model, {"theta": theta})
    toys = model.sample({"theta": theta}, 5000, seed=0)
    assert stats.kstest(toys[:, 1], stats.logistic(theta, 0.6).cdf).pvalue > 1e-3


def test_built_in_recipes_work_with_them(registry):
    result = run("fit", NATIVE, registry=registry)
    assert values_of(result)["theta"] == pytest.approx(minimize_scalar(twice_nll).x, abs=1e-3)


def test_a_minimiser_serves_built_in_recipes(registry):
    native = two_bin_search([31, 11])
    result = run("cls", native, registry=registry, minimizer="counted")
    assert registry.minimizers["counted"].fits >= 6
    assert_allclose(limits_of(result), BruteForce(native, 20).limits(), rtol=1e-4)


def test_a_plugin_stays_in_its_registry(registry):
    assert "pull" in pickle.loads(pickle.dumps(registry)).recipes
    with pytest.raises(likespec.InputError, match="unknown recipe 'pull'"):
        run("pull", search(25, 2, 9))
    with pytest.raises(likespec.InputError, match="power"):
        likespec.load(NATIVE)


def test_a_name_that_a_built_in_has_is_an_error():
    class Usurper:
        @likespec.hookimpl
        def likespec_recipes(self):
            return [replace(PULL, name="fit")]

    with pytest.raises(likespec.InputError, match="'fit' is provided by both 'likespec' and 'Usurper'"):
        run("fit", search(25, 2, 9), registry=likespec.Registry(plugins=[Usurper()]))


@pytest.mark.parametrize("kind", ["recipes", "modifiers", "constraints", "minimizers"])
def test_a_name_that_two_plugins_have_is_an_error(kind):
    class Copycat(Stranger):
        pass

    with pytest.raises(likespec.InputError, match="provided by both 'Stranger' and 'Copycat'"):
        getattr(likespec.Registry(plugins=[Stranger(), Copycat()]), kind)
