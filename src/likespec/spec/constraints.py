"""Auxiliary measurements of parameters. For a per-bin parameter, a number stands for every bin."""

from typing import Literal

from pydantic import Field

from likespec.spec.base import Name, Node, NonNegative, Number, Positive

_TYPE = "The kind of constraint."


class Constraint(Node):
    """Base of every constraint on one parameter. A subclass narrows `type` to its own name.

    A field that holds a list gives one value for each component of the parameter.
    """

    type: str


class Normal(Constraint):
    """observed ~ Normal(parameter, sigma)."""

    type: Literal["normal"] = Field("normal", description=_TYPE)
    observed: Number | list[Number] | None = Field(
        None, description="The measured value. By default 1 for a factor of any kind, otherwise 0."
    )
    sigma: Positive | list[Positive] | None = Field(
        None,
        description="The standard deviation. By default 1 for a rate or template systematic and the "
        "relative error for template statistics; a scale or per-bin factor must state it.",
    )


class TwoSidedNormal(Constraint):
    """A measurement quoted as observed -sigma_down +sigma_up.

    The density of `observed` is sqrt(2/pi)/(sigma_down + sigma_up) * exp(-(parameter - observed)**2/2s**2),
    where s is sigma_up when the parameter lies above it and sigma_down otherwise. Toys draw from this.
    """

    type: Literal["two_sided_normal"] = Field("two_sided_normal", description=_TYPE)
    observed: Number | list[Number] | None = Field(
        None, description="The measured value. By default 1 for a factor of any kind, otherwise 0."
    )
    sigma_down: Positive | list[Positive] = Field(description="The width for a parameter below `observed`.")
    sigma_up: Positive | list[Positive] = Field(description="The width for a parameter above `observed`.")


class LogNormal(Constraint):
    """ln(observed) ~ Normal(ln(parameter), ln(kappa)). The parameter stays positive."""

    type: Literal["log_normal"] = Field("log_normal", description=_TYPE)
    observed: Positive | list[Positive] = Field(1.0, description="The measured value.")
    kappa: Positive | list[Positive] = Field(
        description="The factor that one standard deviation spans, above 1: 1.2 for a 20% uncertainty."
    )


class Poisson(Constraint):
    """observed ~ Poisson(tau * parameter): a control sample, which gives the parameter a gamma shape."""

    type: Literal["poisson"] = Field("poisson", description=_TYPE)
    observed: NonNegative | list[NonNegative] | None = Field(
        None, description="The count in the control sample, not necessarily whole. By default tau."
    )
    tau: Positive | list[Positive] | None = Field(
        None,
        description="The count expected when the parameter is 1. By default (template/error)**2 for "
        "template statistics; any other parameter must state it.",
    )


class Uniform(Constraint):
    """Only a range: the parameter lies between `low` and `high`, and no value is preferred."""

    type: Literal["uniform"] = Field("uniform", description=_TYPE)
    low: Number | list[Number] = Field(description="The lowest value.")
    high: Number | list[Number] = Field(description="The highest value.")


class MultivariateNormal(Node):
    """observed ~ Normal(parameters, covariance): one measurement of several parameters."""

    type: Literal["multivariate_normal"] = Field(description=_TYPE)
    parameters: list[Name] = Field(
        min_length=1,
        description="The parameters, none with a constraint of its own. A per-bin one stands for all its "
        "components, in order.",
    )
    observed: list[Number] = Field(description="The measured value of each.")
    covariance: list[list[Number]] = Field(description="Their covariance: symmetric and positive definite.")
