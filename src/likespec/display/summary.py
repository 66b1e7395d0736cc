"""The layout of `inspect`."""

from collections.abc import Sequence

from likespec.display.components import shown_names
from likespec.display.numbers import number, number_or, span
from likespec.display.page import layout
from likespec.display.table import Table
from likespec.results.summary import ChannelSummary, ModelSummary, ParameterSummary

_SHOWN_BINS = 8


@layout.register
def _model(summary: ModelSummary) -> list[Table]:
    counts = summary.counts
    overview = [
        ("POI", ", ".join(summary.pois) or "none"),
        ("channels", str(counts.channels)),
        ("bins", str(counts.bins)),
        ("samples", str(counts.samples)),
        ("parameters", f"{counts.parameters} ({counts.floating} floating, {counts.constrained} constrained)"),
    ]
    names, notes = shown_names(summary.parameters, keep=summary.pois)
    return [
        Table(overview, title=summary.name or ""),
        *(_channel_table(name, channel) for name, channel in summary.channels.items()),
        Table(
            [_parameter_row(name, summary.parameters[name]) for name in names],
            ["parameter", "value", "bounds", "constraint", "fixed", "group"],
            notes=notes,
            numeric=[1],
        ),
    ]


def _channel_table(name: str, channel: ChannelSummary) -> Table:
    # Counts add up to something; measurements do not.
    summed = channel.bins > 1 and channel.type == "poisson"

    def row(label: str, values: Sequence[float | None]) -> list[str]:
        known = [value for value in values if value is not None]
        total = [sum(known) if len(known) == len(values) else None] if summed else []
        return [label, *(number_or(value, "blind") for value in [*values[:_SHOWN_BINS], *total])]

    labels = channel.labels or [f"bin {index}" for index in range(channel.bins)]
    headers = ["sample", *labels[:_SHOWN_BINS], *(["all bins"] if summed else [])]
    rows = [row(sample, values) for sample, values in channel.samples.items()]
    rows += [row("total", channel.expected), row("observed", channel.observed)]
    title = f"Channel {name} ({channel.type}, {channel.bins} {'bin' if channel.bins == 1 else 'bins'})"
    hidden = channel.bins - _SHOWN_BINS
    notes = [f"The JSON has the other {hidden} of its bins."] if hidden > 0 else []
    return Table(rows, headers, title, notes, numeric=range(1, len(headers)))


def _parameter_row(name: str, parameter: ParameterSummary) -> list[str]:
    return [
        name,
        number(parameter.value),
        span(*parameter.bounds),
        parameter.constraint or "",
        "yes" if parameter.fixed else "",
        parameter.group or "",
    ]
