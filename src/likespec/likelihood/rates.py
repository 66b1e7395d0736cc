"""Factors that multiply whole samples.

Derivatives are kept relative to the value: a slope is f'/f and a bend is f''/f, so that the derivatives of a
product of many factors cost no more than the product.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from likespec.likelihood.arrays import Array, Indices, diagonal_of, matmul, selection
from likespec.likelihood.bases import Basis

ALMOST_ZERO = 1e-60
"""Stands in for a factor of exactly 0, and cancels between the value and the relative derivatives."""


@dataclass
class Factors:
    """One block's factors at a batch of points. Its functions give (parameters, samples, batch) arrays."""

    product: Array
    values: Callable[[], Array]
    slopes: Callable[[], Array]
    bends: Callable[[], Array] | None


class FactorBlock(Protocol):
    """Factors of one functional form, for each of some distinct parameters and every sample."""

    parameters: Indices

    def __call__(self, x: Array) -> Factors: ...


class Scales:
    """Factors that are the parameters themselves."""

    def __init__(self, parameters: Indices, applies: Array) -> None:
        self.parameters = parameters
        self._applies = applies[..., None]
        # Each sample's few parameters, padded with a row of ones.
        ranked = np.argsort(-applies, axis=0, kind="stable")[: int(applies.sum(axis=0).max())]
        self._rows = np.where(np.take_along_axis(applies, ranked, axis=0) > 0, ranked, len(parameters))

    def __call__(self, x: Array) -> Factors:
        padded = np.ones((len(x) + 1, x.shape[1]))
        padded[:-1] = np.where(np.abs(x) < ALMOST_ZERO, ALMOST_ZERO, x)
        safe = padded[:-1, None]
        return Factors(
            padded.take(self._rows, axis=0).prod(axis=0),
            lambda: np.where(self._applies > 0, safe, 1.0),
            lambda: self._applies * (1 / safe),
            None,
        )


class LinearFactors:
    """Factors that are linear in a basis whose first function is 1.

    `tails`, shaped (2, parameters, samples), are the logarithmic slopes with which they go on below -1 and
    above +1. The basis must then hold its values and derivatives there, and match those of the tails.
    """

    def __init__(self, parameters: Indices, basis: Basis, weights: Array, tails: Array | None = None) -> None:
        self.parameters = parameters
        self._basis = basis
        self._weights = weights
        self._tails = tails
        self._tail_matrix = None if tails is None else tails.reshape(-1, tails.shape[-1]).T.copy()

    def __call__(self, x: Array) -> Factors:
        basis = self._basis(x).swapaxes(1, 2)
        inner = self._weights @ basis[0]
        product = inner.prod(axis=0)
        if not product.all():
            inner[inner == 0] = ALMOST_ZERO
            product = inner.prod(axis=0)
        beyond = None
        if self._tail_matrix is not None:
            beyond = np.maximum(np.concatenate([-1 - x, x - 1]), 0.0)
            product *= np.exp(self._tail_matrix @ beyond)

        def values() -> Array:
            if beyond is None or self._tails is None:
                return inner
            sides = beyond.reshape(2, *x.shape).swapaxes(0, 1)
            result: Array = inner * np.exp(self._tails.transpose(1, 2, 0) @ sides)
            return result

        def relative(order: int) -> Array:
            derivative: Array = self._weights @ basis[order]
            derivative /= inner
            return derivative

        return Factors(product, values, lambda: relative(1), lambda: relative(2))


class ExponentialFactors:
    """Factors whose logarithms are linear in a basis."""

    def __init__(self, parameters: Indices, basis: Basis, weights: Array) -> None:
        self.parameters = parameters
        self._basis = basis
        self._weights = weights
        self._matrix = weights.transpose(1, 2, 0).reshape(weights.shape[1], -1)

    def __call__(self, x: Array) -> Factors:
        basis = self._basis(x)
        product = np.exp(self._matrix @ basis[0].reshape(-1, x.shape[1]))

        def logarithm(order: int) -> Array:
            result: Array = self._weights @ basis[order].swapaxes(0, 1)
            return result

        return Factors(
            product,
            lambda: np.exp(logarithm(0)),
            lambda: logarithm(1),
            lambda: logarithm(1) ** 2 + logarithm(2),
        )


class Rates:
    """The product of all blocks' factors, for each sample. `columns` are the parameters it depends on."""

    def __init__(self, blocks: Sequence[FactorBlock], samples: int) -> None:
        self.blocks = blocks
        self.samples = samples
        listed = np.concatenate([np.zeros(0, np.intp), *(block.parameters for block in blocks)])
        self.parameters = np.unique(listed)
        self.columns = selection(self.parameters)
        self.overlapping = listed.size > self.parameters.size
        self.inputs = [selection(block.parameters) for block in blocks]
        self.places = [selection(np.searchsorted(self.parameters, block.parameters)) for block in blocks]


class RatesAt:
    """The rates at a batch of points, with derivatives on demand."""

    def __init__(self, rates: Rates, x: Array) -> None:
        self._rates = rates
        self._factors = [block(x[rows]) for block, rows in zip(rates.blocks, rates.inputs, strict=True)]
        self._shape = (len(rates.parameters), rates.samples, x.shape[1])
        self.value = self._factors[0].product if self._factors else np.ones(self._shape[1:])
        for factors in self._factors[1:]:
            self.value = self.value * factors.product

    @cached_property
    def _first_order(self) -> tuple[Array, Array | None]:
        """The slopes, and the bends that arise where one parameter has factors in several blocks."""
        blocks = zip(self._factors, self._rates.places, strict=True)
        if not self._rates.overlapping:
            slopes = np.empty(self._shape)
            for factors, place in blocks:
                slopes[place] = factors.slopes()
            return slopes, None
        slopes, shared = np.zeros(self._shape), np.zeros(self._shape)
        for factors, place in blocks:
            own = factors.slopes()
            shared[place] += 2 * slopes[place] * own
            slopes[place] += own
        return slopes, shared

    @property
    def slopes(self) -> Array:
        """The gradient of each rate over the rate: (samples, columns, batch)."""
        return self._first_order[0].swapaxes(0, 1)

    def bend(self, weights: Array) -> Array:
        """The diagonal of `curvature`."""
        shared = self._first_order[1]
        total = np.zeros(self._shape[::2]) if shared is None else np.einsum("psz,sz->pz", shared, weights)
        for factors, place in zip(self._factors, self._rates.places, strict=True):
            if factors.bends:
                total[place] += np.einsum("psz,sz->pz", factors.bends(), weights)
        return total

    def curvature(self, weights: Array) -> Array:
        """The sum over samples of weight times Hessian over rate."""
        slopes = self._first_order[0]
        result = matmul(slopes * weights, slopes.swapaxes(0, 1))
        diagonal_of(result)[...] = self.bend(weights)
        return result

    def changes(self, targets: Array) -> Array:
        """Each rate's relative change if one parameter alone moves to its target; shaped like `slopes`."""
        ratios = np.ones(self._shape)
        rates = self._rates
        for block, now, rows, place in zip(
            rates.blocks, self._factors, rates.inputs, rates.places, strict=True
        ):
            ratios[place] *= block(targets[rows]).values() / now.values()
        ratios -= 1
        return ratios.swapaxes(0, 1)
