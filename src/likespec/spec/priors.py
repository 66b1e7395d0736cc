"""Priors, which only Bayesian recipes read. Each is cut off at its parameter's bounds."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from pydantic import Field

from likespec.spec.base import Node, NonNegative, Number, Positive

_TYPE = "The kind of prior."


class Prior(Node):
    """Base of every prior. A subclass narrows `type` to its own name. It holds for each component."""

    type: str

    def faults(self) -> Iterator[str]:
        """What is wrong with its fields taken together."""
        low, high = getattr(self, "low", None), getattr(self, "high", None)
        if low is not None and high is not None and low >= high:
            yield f"low ({low:g}) must be below high ({high:g})"


class UniformPrior(Prior):
    """Flat."""

    type: Literal["uniform"] = Field("uniform", description=_TYPE)
    low: Number | None = Field(None, description="The lowest value; by default the parameter's bound.")
    high: Number | None = Field(None, description="The highest value; by default the parameter's bound.")


class NormalPrior(Prior):
    """A Gaussian."""

    type: Literal["normal"] = Field("normal", description=_TYPE)
    mean: Number = Field(description="Its centre.")
    sigma: Positive = Field(description="Its standard deviation.")


class HalfNormalPrior(Prior):
    """The positive half of a Gaussian around 0."""

    type: Literal["half_normal"] = Field("half_normal", description=_TYPE)
    sigma: Positive = Field(description="The standard deviation of the whole Gaussian.")


class LogNormalPrior(Prior):
    """A Gaussian in the logarithm."""

    type: Literal["log_normal"] = Field("log_normal", description=_TYPE)
    median: Positive = Field(description="Its median.")
    kappa: Number = Field(gt=1, description="The factor that one standard deviation spans.")


class LogUniformPrior(Prior):
    """Flat in the logarithm."""

    type: Literal["log_uniform"] = Field("log_uniform", description=_TYPE)
    low: Positive = Field(description="The lowest value.")
    high: Positive = Field(description="The highest value.")


class GammaPrior(Prior):
    """Proportional to x**(shape - 1) * exp(-rate * x)."""

    type: Literal["gamma"] = Field("gamma", description=_TYPE)
    shape: Positive = Field(description="The shape.")
    rate: Positive = Field(description="The inverse of the scale.")


class BetaPrior(Prior):
    """Proportional to (x - low)**(alpha - 1) * (high - x)**(beta - 1)."""

    type: Literal["beta"] = Field("beta", description=_TYPE)
    alpha: Positive = Field(description="The shape at the low end.")
    beta: Positive = Field(description="The shape at the high end.")
    low: Number = Field(0.0, description="The lowest value.")
    high: Number = Field(1.0, description="The highest value.")


class TriangularPrior(Prior):
    """Rises in a straight line from `low` to `mode`, and falls in one to `high`."""

    type: Literal["triangular"] = Field("triangular", description=_TYPE)
    low: Number = Field(description="The lowest value.")
    mode: Number = Field(description="The peak, which may lie at either end.")
    high: Number = Field(description="The highest value.")

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        if self.low < self.high and not self.low <= self.mode <= self.high:
            yield f"mode ({self.mode:g}) must lie between low and high"


class TabulatedPrior(Prior):
    """Straight lines between given points, and 0 outside them: the posterior of another result, say."""

    type: Literal["tabulated"] = Field("tabulated", description=_TYPE)
    values: list[Number] = Field(min_length=2, description="Rising values of the parameter.")
    densities: list[NonNegative] = Field(description="The density at each; it need not be normalised.")

    def faults(self) -> Iterator[str]:
        if len(self.values) != len(self.densities):
            yield f"{len(self.densities)} densities for {len(self.values)} values"
        elif not any(self.densities):
            yield "every density is 0"
        if any(after <= before for before, after in pairwise(self.values)):
            yield "values must rise"


class JeffreysPrior(Prior):
    """The root of the parameter's Fisher information, with all others at their nominal values."""

    type: Literal["jeffreys"] = Field("jeffreys", description=_TYPE)


PRIORS: tuple[type[Prior], ...] = (
    UniformPrior,
    NormalPrior,
    HalfNormalPrior,
    LogNormalPrior,
    LogUniformPrior,
    GammaPrior,
    BetaPrior,
    TriangularPrior,
    TabulatedPrior,
    JeffreysPrior,
)
