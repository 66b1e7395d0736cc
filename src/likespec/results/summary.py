"""What `inspect` says about a model."""

from pydantic import Field

from likespec.results.base import Printable, Record


class ChannelSummary(Record):
    """One channel, with its data and its nominal prediction."""

    type: str = Field(description="The distribution of its bins.")
    bins: int = Field(description="The number of bins.")
    labels: list[str] | None = Field(description="The name of each bin, if they have any.")
    observed: list[float | None] = Field(description="The data in each bin; None where it is blind.")
    expected: list[float] = Field(description="The nominal prediction in each bin.")
    samples: dict[str, list[float]] = Field(description="Each sample's part of that prediction.")


class ParameterSummary(Record):
    """One parameter, or one component of a per-bin parameter."""

    value: float = Field(description="The nominal value.")
    bounds: tuple[float | None, float | None] = Field(description="Its range; None leaves a side open.")
    constraint: str | None = Field(description="The type of its constraint.")
    fixed: bool = Field(description="Whether it stays at its value.")
    group: str | None = Field(description="Its group in the document.")


class Counts(Record):
    """The size of a model. A per-bin parameter counts once for each component."""

    channels: int = Field(description="The number of channels.")
    bins: int = Field(description="The number of bins in all channels.")
    samples: int = Field(description="The number of different sample names.")
    parameters: int = Field(description="The number of parameters.")
    floating: int = Field(description="How many of them are not fixed.")
    constrained: int = Field(description="How many of them have a constraint.")


class ModelSummary(Printable):
    """A model before any fit."""

    name: str | None = Field(description="The document's title.")
    pois: list[str] = Field(description="The parameters of interest.")
    counts: Counts = Field(description="The size of the model.")
    channels: dict[str, ChannelSummary] = Field(description="Every channel, in the document's order.")
    parameters: dict[str, ParameterSummary] = Field(description="Every parameter, in the document's order.")
