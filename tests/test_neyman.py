"""The classical construction, against Garwood's intervals and the Gaussian ones."""

import numpy as np
import pytest
from frequentist import assert_within_errors, garwood, infer
from numpy.testing import assert_allclose
from scipy import stats
from small_models import ends_of, gaussian_search

from likespec import counting

orderings = pytest.mark.parametrize("ordering", ["central", "upper", "lower"])


def assert_ends(result, ordering, ends, open_below):
    """`ends` are those of the central interval with the ordering's tail on both sides."""
    found, errors = ends_of(result), result.end_errors or (0, 0)
    for side, (limit, open_end) in enumerate((("upper", open_below), ("lower", None))):
        if ordering == limit:
            assert found[side] == open_end
        else:
            assert_within_errors(found[side], errors[side], ends[side], slack=2e-3)
    assert (result.ordering, result.empty, result.gaps) == (ordering, False, [])


def tail(ordering, cl):
    return (1 - cl) / (2 if ordering == "central" else 1)


@orderings
@pytest.mark.parametrize("cl", [0.6827, 0.9, 0.9999])
@pytest.mark.parametrize(("count", "background"), [(0, 0), (1, 0), (7, 0), (7, 2.5), (400, 100)])
def test_garwood_intervals(count, background, cl, ordering):
    result = infer("neyman", counting(count, background), cl=cl, ordering=ordering)
    assert_ends(result, ordering, np.maximum(garwood(count, tail(ordering, cl)) - background, 0), 0)


@orderings
def test_garwood_intervals_from_toys(ordering):
    result = infer("neyman", counting(7, 1.5), "toys", ordering=ordering)
    assert_ends(result, ordering, garwood(7, tail(ordering, 0.9)) - 1.5, 0)


@orderings
@pytest.mark.parametrize("calculator", ["exact", "asymptotic", "toys"])
def test_gaussian_intervals(calculator, ordering):
    result = infer("neyman", gaussian_search(-2, 2, 1, mu={}), calculator, ordering=ordering)
    assert_ends(result, ordering, stats.norm.interval(1 - 2 * tail(ordering, 0.9), -1, 0.5), None)


@pytest.mark.parametrize("calculator", ["exact", "asymptotic", "toys"])
@pytest.mark.parametrize("ordering", ["central", "upper"])
@pytest.mark.parametrize("model", [counting(0, 4), gaussian_search(-2, 1, 1)], ids=["count", "gaussian"])
def test_an_empty_interval_is_reported(model, ordering, calculator):
    result = infer("neyman", model, calculator, ordering=ordering)
    assert (result.empty, result.interval) == (True, None)
    assert "empty" in str(result)


@pytest.mark.parametrize("calculator", ["exact", "asymptotic", "toys"])
def test_an_interval_that_is_nearly_empty(calculator):
    result = infer("neyman", gaussian_search(-1.1, 1, 1), calculator, ordering="upper", precision=0.05)
    assert_ends(result, "upper", [0, stats.norm.ppf(0.9) - 1.1], 0)


def test_the_central_belt():
    belt = infer("neyman", counting(4, 1), belt=True).belt
    assert_allclose([point.data for point in belt], [stats.poisson.interval(0.9, p.value + 1) for p in belt])
