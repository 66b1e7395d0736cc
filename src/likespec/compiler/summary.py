"""Describes a compiled model, for `inspect`."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from likespec.errors import InputError, unknown_name
from likespec.results.summary import ChannelSummary, Counts, ModelSummary, ParameterSummary

if TYPE_CHECKING:
    from likespec.likelihood.model import Model


def summarise(model: Model, blind: Iterable[str] = ()) -> ModelSummary:
    """The channels and parameters of a model, without the data of the channels that `blind` matches."""
    channels = _channels(model, _matching(blind, list(model.channels)))
    parameters = _parameters(model)
    counts = Counts(
        channels=len(channels),
        bins=sum(channel.bins for channel in channels.values()),
        samples=len({sample for channel in channels.values() for sample in channel.samples}),
        parameters=len(parameters),
        floating=sum(not parameter.fixed for parameter in parameters.values()),
        constrained=sum(parameter.constraint is not None for parameter in parameters.values()),
    )
    return ModelSummary(
        name=model.spec.name, pois=list(model.pois), counts=counts, channels=channels, parameters=parameters
    )


def _matching(patterns: Iterable[str], names: list[str]) -> list[str]:
    matched = []
    for pattern in patterns:
        found = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
        if not found:
            raise InputError(unknown_name("channel", pattern, names))
        matched += found
    return matched


def _channels(model: Model, blinded: list[str]) -> dict[str, ChannelSummary]:
    yields = model.expected_by_sample()
    summaries = {}
    for channel in model.spec.channels:
        samples = {name: values.tolist() for name, values in yields[channel.name].items()}
        observed = None if channel.name in blinded else channel.observed
        summaries[channel.name] = ChannelSummary(
            type=channel.type,
            bins=channel.bins,
            labels=channel.labels,
            observed=observed or [None] * channel.bins,
            expected=[math.fsum(parts) for parts in zip(*samples.values(), strict=True)],
            samples=samples,
        )
    return summaries


def _parameters(model: Model) -> dict[str, ParameterSummary]:
    table = model.parameters
    return {
        table.names[index]: ParameterSummary(
            value=table.initial[index],
            bounds=(_finite(table.lower[index]), _finite(table.upper[index])),
            constraint=table.constraints[index],
            fixed=bool(table.fixed[index]),
            group=table.groups[index],
        )
        for indices in table.sets.values()
        for index in indices
    }


def _finite(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None
