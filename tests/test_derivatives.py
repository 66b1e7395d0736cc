"""Gradients and Hessians against finite differences."""

import pytest
from random_models import random_document, random_values, random_workspace
from reference import assert_exact_derivatives
from small_models import rate, search, template

import likespec

ZEROS = [[], ["mu"], ["stat_sr"], ["shape", "stat_sr"], ["mu", "norm", "shape", "stat_cr"]]


@pytest.mark.parametrize("zeros", ZEROS, ids="+".join)
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("generate", [random_workspace, random_document])
def test_random_models(generate, seed, zeros):
    model = likespec.compile(generate(seed))
    assert_exact_derivatives(model, random_values(model, [seed, len(zeros)], zeros))


@pytest.mark.parametrize("generate", [random_workspace, random_document])
def test_empty_bins(generate):
    model = likespec.compile(generate(7)).with_data({"low": [0]})
    assert_exact_derivatives(model, random_values(model, 7))


@pytest.mark.parametrize("mu", [-1.6, -0.4, 0.0, 0.6, 1.7])
def test_one_parameter_as_scale_rate_and_template(mu):
    native = search([30, 20], [4, 6], [25, 18], mu={"value": 1})
    native["channels"][0]["samples"][0]["modifiers"] += [rate("mu", 0.7, 1.2), template("mu", [3, 7], [6, 5])]
    assert_exact_derivatives(likespec.compile(native), {"mu": mu})
