"""Faults between the fields of one channel."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

from likespec.spec.covariance import covariance_fault
from likespec.spec.document import Channel, Sample
from likespec.spec.modifiers import Modifier
from likespec.spec.places import count
from likespec.spec.vocabulary import Reading

Key = TypeVar("Key", bound=Hashable)


def repeats(keys: Iterable[Key]) -> list[Key]:
    return [key for key, times in Counter(keys).items() if times > 1]


def modifier_place(channel: Channel, sample: Sample, modifier: Modifier) -> str:
    name = next((name for name, _ in modifier.uses()), modifier.type)
    return f"channel {channel.name}, sample {sample.name}, modifier {name}"


def channel_faults(channel: Channel, reading: Reading) -> Iterator[str]:
    bins = _agreed_bins(channel)
    for fault in (*_axis_faults(channel, bins), *_data_faults(channel, bins)):
        yield f"channel {channel.name}: {fault}"
    for name in repeats(sample.name for sample in channel.samples):
        yield f"channel {channel.name}, sample {name}: listed twice"
    for sample in channel.samples:
        yield from _sample_faults(channel, sample, bins, reading)


def _agreed_bins(channel: Channel) -> int:
    """The length that most lists have, so that the odd one out is blamed even when it comes first."""
    lengths = [len(sample.template) for sample in channel.samples]
    votes = lengths + [len(values) for values in (channel.observed, channel.labels, channel.sigma) if values]
    if channel.edges:
        votes.append(len(channel.edges) - 1)
    return max(dict.fromkeys(lengths), key=votes.count)


def _axis_faults(channel: Channel, bins: int) -> Iterator[str]:
    if channel.labels is not None and len(channel.labels) != bins:
        yield f"{count(len(channel.labels), 'label')} for {count(bins, 'bin')}"
    if channel.edges is None:
        return
    if len(channel.edges) != bins + 1:
        yield f"{count(len(channel.edges), 'edge')} for {count(bins, 'bin')}; there must be {bins + 1}"
    for low, high in pairwise(channel.edges):
        if high <= low:
            yield f"edges must rise, but {high:g} follows {low:g}"
            break


def _data_faults(channel: Channel, bins: int) -> Iterator[str]:
    if channel.observed is not None and len(channel.observed) != bins:
        yield f"{count(len(channel.observed), 'observed value')} for {count(bins, 'bin')}"
    given = [name for name in ("sigma", "covariance") if getattr(channel, name) is not None]
    if channel.type == "poisson":
        if given:
            yield f'a Poisson channel takes no {" or ".join(given)}; for measurements set "type": "gaussian"'
            return
        for index, value in enumerate(channel.observed or ()):
            if value is not None and value < 0:
                yield f"the observed count in bin index {index} must be >= 0, not {value:g}"
    elif len(given) != 1:
        yield "a Gaussian channel needs either sigma or covariance" + (", not both" if given else "")
    elif channel.sigma is not None and len(channel.sigma) != bins:
        yield f"sigma has {count(len(channel.sigma), 'value')} for {count(bins, 'bin')}"
    elif channel.covariance is not None and (fault := covariance_fault(channel.covariance, bins)):
        yield fault


def _sample_faults(channel: Channel, sample: Sample, bins: int, reading: Reading) -> Iterator[str]:
    def wrong_length(field: str, length: int) -> str:
        return f"{reading.term(field)} has {count(length, 'value')} for {count(bins, 'bin')}"

    own_bins = len(sample.template)
    if own_bins != bins:
        yield f"channel {channel.name}, sample {sample.name}: {wrong_length('samples.template', own_bins)}"
    seen = set()
    for modifier in sample.modifiers:
        key = (modifier.type, modifier.uses())
        if key in seen and key[1]:
            yield f"{modifier_place(channel, sample, modifier)}: listed twice"
        seen.add(key)
        for field in modifier.per_bin_fields():
            length = len(getattr(modifier, field))
            # A modifier that matches a template of the wrong length is the same fault again.
            if length != bins and length != own_bins:
                fault = wrong_length(f"{modifier.type}.{field}", length)
                yield f"{modifier_place(channel, sample, modifier)}: {fault}"
