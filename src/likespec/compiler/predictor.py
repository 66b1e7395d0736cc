"""Packs a model's primitives into the arrays that predict its yields."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from likespec.compiler.builder import Interpolation, Primitives, Variations
from likespec.compiler.components import Components, cells_of
from likespec.likelihood.arrays import Array, indices
from likespec.likelihood.layout import Layout
from likespec.likelihood.perbin import PerBin, PooledErrors, ranks_within
from likespec.likelihood.prediction import Predictor
from likespec.likelihood.rates import ExponentialFactors, FactorBlock, LinearFactors, Rates, Scales
from likespec.likelihood.templates import ShiftBlock, Templates, Transforms

_LOG_OF_EMPTY = -999.0


def build_predictor(
    layout: Layout, nominal: Array, primitives: Primitives, components: Components
) -> Predictor:
    factors = components.factors
    per_bin = PerBin(
        layout,
        factors.components,
        factors.cells,
        _pooled(layout, components),
        components.shared,
        components.size,
    )
    rates = Rates(list(_factor_blocks(layout, primitives, components)), layout.samples)
    return Predictor(
        layout, rates, _templates(layout, nominal, primitives, components), per_bin, components.shared
    )


def _factor_blocks(layout: Layout, primitives: Primitives, components: Components) -> Iterator[FactorBlock]:
    groups: list[tuple[Interpolation | None, Variations]] = list(primitives.rates.items())
    if primitives.scales:
        names, samples = zip(*primitives.scales, strict=True)
        groups.append((None, Variations(list(names), list(samples))))
    for interpolation, uses in groups:
        positions, owners = components.positions(uses.parameters), indices(uses.samples)
        anchors = np.fromiter(chain.from_iterable(uses.anchors), float).reshape(len(owners), -1).T
        # A block holds one factor for each parameter and sample; repeats go to further blocks.
        repeats = ranks_within(positions * layout.samples + owners)
        for repeat in range(repeats.max() + 1):
            chosen = repeats == repeat
            parameters, rows = np.unique(positions[chosen], return_inverse=True)
            shape, entries = (len(parameters), layout.samples), (rows, owners[chosen])
            yield _factor_block(interpolation, parameters, shape, entries, anchors[:, chosen])


def _factor_block(
    interpolation: Interpolation | None, parameters: Any, shape: tuple[int, int], entries: Any, anchors: Array
) -> FactorBlock:
    if interpolation is None:
        applies = np.zeros(shape)
        applies[entries] = 1.0
        return Scales(parameters, applies)
    found = interpolation.weights(np.ones(anchors.shape[1]), anchors)
    weights = np.zeros((*shape, len(found)))
    weights[..., 0] = interpolation.linear
    weights[entries] = found.T
    if not interpolation.linear:
        return ExponentialFactors(parameters, interpolation.basis, weights)
    tails = None
    if interpolation.tails:
        tails = np.zeros((2, *shape))
        tails[:, *entries] = interpolation.tails(anchors)
    return LinearFactors(parameters, interpolation.basis, weights, tails)


def _templates(layout: Layout, nominal: Array, primitives: Primitives, components: Components) -> Templates:
    transforms = _transforms(layout, nominal, primitives)
    logarithmic = transforms.exponential if transforms else np.zeros(layout.cells, bool)
    logarithms = np.log(nominal, out=np.full_like(nominal, _LOG_OF_EMPTY), where=nominal > 0)
    base = np.where(logarithmic, logarithms, nominal)
    blocks = []
    for interpolation, uses in primitives.shifts.items():
        owner, cells = cells_of(indices(uses.samples), layout)
        columns: Any = zip(*uses.anchors, strict=True)
        anchors = np.array(
            [np.fromiter(chain.from_iterable(column), float, len(cells)) for column in columns]
        )
        if logarithmic.any():
            # A bin that is empty in either template has no ratio, and is left as it is.
            usable = (anchors > 0) & (nominal[cells] > 0)
            varied = np.log(anchors, out=np.tile(base[cells], (len(anchors), 1)), where=usable)
            anchors = np.where(logarithmic[cells], varied, anchors)
        weights = interpolation.weights(base[cells], anchors)
        blocks.append(
            ShiftBlock(interpolation.basis, components.positions(uses.parameters)[owner], cells, weights)
        )
    return Templates(layout, base, blocks, transforms)


def _transforms(layout: Layout, nominal: Array, primitives: Primitives) -> Transforms | None:
    if not primitives.transforms:
        return None
    result = Transforms(
        np.zeros(layout.cells, bool), np.full(layout.cells, -np.inf), np.full(layout.samples, np.nan)
    )
    for sample, transform in primitives.transforms.items():
        cells = slice(layout.first_cell[sample], layout.first_cell[sample + 1])
        result.exponential[cells] = transform.logarithmic
        if transform.floor is not None:
            result.floors[cells] = transform.floor
        if transform.renormalise:
            result.totals[sample] = nominal[cells].sum()
    return result


def _pooled(layout: Layout, components: Components) -> PooledErrors | None:
    entries = components.pooled
    if not entries.cells.size:
        return None
    bins, first = np.unique(layout.bin_of[entries.cells], return_index=True)
    variances = np.zeros(layout.cells)
    variances[entries.cells] = entries.errors**2
    return PooledErrors(entries.components[first], bins, variances)
