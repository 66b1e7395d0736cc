"""Combine's renormalised morphing and autoMCStats, built by a plugin from the public primitives."""

from typing import Literal

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from small_models import UNIT_NORMAL, channel, document, numbers, rate, run, sample, scale, values_of

import likespec
from likespec.compiler.builder import Transform
from likespec.compiler.interpolations import TEMPLATE
from likespec.hooks import ModifierKind
from likespec.spec.modifiers import Modifier

FLOOR = 1e-9


class Morph(Modifier):
    type: Literal["morph"]
    parameter: str
    down: list[float]
    up: list[float]
    logarithmic: bool

    def uses(self):
        return ((self.parameter, "variation"),)


class Pooled(Modifier):
    type: Literal["pooled"]
    parameter: str
    errors: list[float]

    def uses(self):
        return ((self.parameter, "per_bin"),)


def lower_morph(modifier, builder):
    total = sum(builder.template)
    anchors = [numbers(np.multiply(each, total / sum(each))) for each in (modifier.down, modifier.up)]
    builder.shift(modifier.parameter, TEMPLATE["polynomial"], *anchors)
    floor = None if modifier.logarithmic else FLOOR * total
    builder.transform(Transform(logarithmic=modifier.logarithmic, floor=floor, renormalise=True))


def lower_pooled(modifier, builder):
    builder.pooled_error(modifier.parameter, modifier.errors)


class CombinePlugin:
    @likespec.hookimpl
    def likespec_modifiers(self):
        return [ModifierKind("morph", Morph, lower_morph), ModifierKind("pooled", Pooled, lower_pooled)]


def compiled(native):
    return likespec.compile(native, registry=likespec.Registry(plugins=[CombinePlugin()]))


def morph(parameter, down, up, logarithmic):
    return {"type": "morph", "parameter": parameter, "down": down, "up": up, "logarithmic": logarithmic}


def pooled(errors):
    return {"type": "pooled", "parameter": "prop", "errors": errors}


def combine_model(logarithmic=None, mc_stats=False):
    """Top's third bin goes negative for alpha above 1.2, and the signal's last is empty."""
    samples = [
        sample("signal", [2, 6, 9, 0], scale("mu"), rate("alpha", 0.9, 1.2, "log_polynomial")),
        sample("top", [30, 14, 3, 8], scale("norm"), rate("beta", 0.8, 1.1, "log_polynomial")),
        sample("fakes", [9, 7, 6, 5], rate("alpha", 1.1, 0.85, "log_polynomial")),
    ]
    signal, top, fakes = (each["modifiers"] for each in samples)
    if logarithmic is not None:
        signal.append(morph("beta", [3, 6, 7, 0], [1, 5, 12, 1], logarithmic))
        top.append(morph("alpha", [26, 15, 6, 9], [36, 13, 0.5, 7], logarithmic))
        top.append(morph("beta", [33, 12, 3, 0], [29, 17, 3.2, 9], logarithmic))
    parameters = {"mu": {}, "norm": {}, "alpha": UNIT_NORMAL, "beta": UNIT_NORMAL}
    if mc_stats:
        signal.append(pooled([0.3, 0.5, 0.8, 0]))
        top.append(pooled([2, 1.5, 0.7, 1]))
        fakes.append(pooled([1, 0, 0.9, 0.4]))
        unit = {"type": "normal", "observed": 0, "sigma": 1}
        parameters["prop"] = {"value": 0, "bounds": [-7, 7], "constraint": unit}
    control = channel("cr", [52, 31], sample("top", [50, 28], scale("norm")))
    return document(channel("sr", [44, 25, 20, 11], *samples), control, **parameters)


def unit_sum(yields):
    return np.divide(yields, np.sum(yields))


def morphed(nominal, morphs, values):
    """The unit template after Combine's shape or shapeN."""
    p = unit_sum(nominal)
    logarithmic = any(each["logarithmic"] for each in morphs)
    result = np.log(p, out=np.full_like(p, -999), where=p > 0) if logarithmic else p
    for each in morphs:
        varied, x = np.array([unit_sum(each["down"]), unit_sum(each["up"])]), values[each["parameter"]]
        ratios = np.divide(varied, p, out=np.ones_like(varied), where=(varied > 0) & (p > 0))
        down, up = np.log(ratios) if logarithmic else varied - p
        result = result + x / 2 * (up - down + (up + down) * reference.smooth_step(x))
    return unit_sum(np.exp(result) if logarithmic else np.maximum(result, FLOOR)) if morphs else p


def combine_yields(native, values):
    """Of the signal region, and the error that autoMCStats pools there."""
    total, variance = 0.0, 0.0
    for each in native["channels"][0]["samples"]:
        factors, morphs, errors = (
            [modifier for modifier in each["modifiers"] if modifier["type"] in kinds]
            for kinds in (("scale", "rate"), ("morph",), ("pooled",))
        )
        norm = reference.sample_yields(sample("unit", 1, *factors), values)
        total += norm * sum(each["template"]) * morphed(each["template"], morphs, values)
        variance += sum((norm * np.array(modifier["errors"])) ** 2 for modifier in errors)
    return total + np.sqrt(variance) * values.get("prop", 0), np.sqrt(variance)


KINDS = {
    "shape": {"logarithmic": False},
    "shapeN": {"logarithmic": True},
    "autoMCStats": {"mc_stats": True},
    "shape+autoMCStats": {"logarithmic": False, "mc_stats": True},
    "shapeN+autoMCStats": {"logarithmic": True, "mc_stats": True},
}
POINTS = {
    "inside": {"mu": 1.3, "norm": 0.9, "alpha": 0.4, "beta": -0.7},
    "floored": {"mu": 0.6, "norm": 1.2, "alpha": 1.9, "beta": 0.3},
    "no-signal": {"mu": 0.0, "norm": 1.1, "alpha": -1.4, "beta": 1.3},
}


@pytest.fixture(params=KINDS)
def native(request):
    return combine_model(**KINDS[request.param])


@pytest.fixture(params=POINTS)
def values(request, native):
    return POINTS[request.param] | ({"prop": [0.5, -1.2, 0, 0.8]} if "prop" in native["parameters"] else {})


def test_yields_follow_the_formulas_of_combine(native, values):
    yields = compiled(native).expected_by_channel(values)["sr"]
    assert_allclose(yields, combine_yields(native, values)[0], rtol=1e-12)


def test_derivatives(native, values):
    reference.assert_exact_derivatives(compiled(native), values)


def test_fitted_mc_statistics_solve_the_quadratic_of_combine():
    native, held = combine_model(logarithmic=False, mc_stats=True), POINTS["inside"]
    fitted = values_of(run("fit", compiled(native), fix=held))
    for index, (n, nu, e) in enumerate(
        zip(native["channels"][0]["observed"], *combine_yields(native, held), strict=True)
    ):
        assert fitted[f"prop[{index}]"] == pytest.approx(np.roots([1, e + nu / e, nu - n]).max(), abs=2e-4)


def test_both_minimisers_find_one_minimum(native):
    newton, minuit = (run("fit", compiled(native), minimizer=name) for name in ("newton", "minuit"))
    assert newton.converged
    assert newton.twice_nll == pytest.approx(minuit.twice_nll, abs=1e-5)
