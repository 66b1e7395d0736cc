"""Counting models from a few numbers."""

import json

import numpy as np
import pytest

from likespec.errors import InputError
from likespec.formats import dumps, load
from likespec.spec.constraints import Normal
from likespec.spec.counting import counting


def test_exact_quantities_need_no_parameter():
    spec = counting(np.int64(3), 1.2, signal=5, efficiency="0.8")
    assert list(spec.parameters) == ["mu"] == list(spec.pois)
    assert spec.parameters["mu"].bounds == (0, None)
    assert spec.channels[0].observed == [3]
    assert [sample.template for sample in spec.channels[0].samples] == [[4.0], [1.2]]
    assert counting().channels[0].observed is None


@pytest.mark.parametrize("text", ["2+-0.5", "2±0.5", " 2 +/- 0.5 ", "2+-25%", "2e0+-5e-1", [2, 0.5]])
def test_spellings_of_an_uncertainty(text):
    assert counting(3, text) == counting(3, (2, 0.5))


def test_log_normal_is_a_symmetric_rate():
    spec = counting(3, "2+-0.5", signal="10+-10%", efficiency=(0.5, 0.1))
    signal, background = spec.channels[0].samples
    assert (signal.template, background.template) == ([5], [2])
    rates = {rate.parameter: rate for rate in (*signal.modifiers[1:], *background.modifiers)}
    for name, kappa in {"signal_pull": 1.1, "efficiency_pull": 1.2, "background_pull": 1.25}.items():
        assert (rates[name].up, rates[name].down) == pytest.approx((kappa, 1 / kappa))
        assert rates[name].interpolation == "log_polynomial"
        assert spec.parameters[name].constraint == Normal()
    assert load(json.loads(dumps(spec))) == spec


def test_normal_is_truncated_at_zero():
    spec = counting(3, "0+-0.5", uncertainty="normal")
    assert spec.channels[0].samples[1].template == [1]
    assert spec.parameters["background"].constraint == Normal(observed=0, sigma=0.5)
    assert spec.parameters["background"].bounds == (0, None)


def test_gamma_is_the_control_sample_with_that_error():
    # 16 events in a region eight times as large: 16/8 ± 4/8.
    constraint = counting(3, "2+-0.5", uncertainty="gamma").parameters["background"].constraint
    assert (constraint.type, constraint.observed, constraint.tau) == ("poisson", 16, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"observed": -1}, "observed must be a count >= 0"),
        ({"observed": float("nan")}, "observed must be a count >= 0"),
        ({"observed": "3"}, "observed must be a count >= 0"),
        ({"background": "1.2+0.4"}, "background must be a number"),
        ({"background": "1.2+-"}, "background must be a number"),
        ({"background": (1, 2, 3)}, "background must be a number"),
        ({"background": "inf"}, "background must be finite"),
        ({"background": -1}, "background must be >= 0"),
        ({"background": (1, -1)}, "the error on background must be >= 0"),
        ({"background": (0, 1)}, "choose uncertainty 'normal'"),
        ({"efficiency": 0}, "efficiency must be > 0"),
        ({"uncertainty": "lognormal"}, "did you mean 'log_normal'"),
        ({"observed": -1, "signal": 0}, "observed.*\nsignal"),
    ],
)
def test_bad_values(arguments, message):
    with pytest.raises(InputError, match=message):
        counting(**arguments)
