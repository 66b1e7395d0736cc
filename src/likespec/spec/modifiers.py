"""How parameters change a sample's template."""

from typing import Literal

from pydantic import Field

from likespec.spec.base import Name, Node, NonNegative, Number, Positive

Role = Literal["factor", "variation", "per_bin", "statistics"]
"""What a modifier takes a parameter for. The role sets the parameter's size and default value.

factor: one number, 1 by default. variation: one number, 0 by default.
per_bin: one number for each bin, 1 by default; channels that share it share bin i with bin i.
statistics: one number for each bin of each channel that uses it, channels in order of name.
"""


class Modifier(Node):
    """Base of every modifier. A subclass narrows `type` to its own name."""

    type: str

    def uses(self) -> tuple[tuple[str, Role], ...]:
        """The name and role of each parameter that this modifier reads."""
        raise NotImplementedError

    def per_bin_fields(self) -> tuple[str, ...]:
        """The fields that must hold one value for each bin of the channel."""
        return ()


class Scale(Modifier):
    """Multiplies the sample by a parameter: a signal strength, a free normalisation, the luminosity."""

    type: Literal["scale"] = Field("scale", description="The kind of modifier.")
    by: Name = Field(description="The parameter that multiplies the sample.")

    def uses(self) -> tuple[tuple[str, Role], ...]:
        return ((self.by, "factor"),)


class Rate(Modifier):
    """A systematic that changes the sample's normalisation and keeps its shape."""

    type: Literal["rate"] = Field("rate", description="The kind of modifier.")
    parameter: Name = Field(description="The nuisance parameter; 0 leaves the sample unchanged.")
    down: Positive = Field(description="The factor when the parameter is -1, such as 0.95.")
    up: Positive = Field(description="The factor when the parameter is +1, such as 1.07.")
    interpolation: Literal["polynomial", "exponential", "log_polynomial"] = Field(
        "polynomial",
        description="The factor at other values. All are up**x above +1 and down**-x below -1. Between, "
        "'polynomial' is of degree six (HistFactory code 4), 'exponential' keeps the powers and has a kink "
        "at 0 (code 1), and 'log_polynomial' smooths that kink within ±0.5 (Combine's lnN).",
    )

    def uses(self) -> tuple[tuple[str, Role], ...]:
        return ((self.parameter, "variation"),)


class Template(Modifier):
    """A systematic that shifts each bin of the sample towards a varied template."""

    type: Literal["template"] = Field("template", description="The kind of modifier.")
    parameter: Name = Field(description="The nuisance parameter; 0 leaves the sample unchanged.")
    down: list[Number] = Field(description="The whole template when the parameter is -1.")
    up: list[Number] = Field(description="The whole template when the parameter is +1.")
    interpolation: Literal["polynomial", "linear", "quadratic"] = Field(
        "polynomial",
        description="The shift at other values. All are straight lines beyond ±1. Between, 'polynomial' is "
        "of degree six (HistFactory code 4p), 'linear' has a kink at 0 (code 0), and 'quadratic' is the "
        "parabola through the three templates (ROOT's code 2).",
    )

    def uses(self) -> tuple[tuple[str, Role], ...]:
        return ((self.parameter, "variation"),)

    def per_bin_fields(self) -> tuple[str, ...]:
        return ("down", "up")


class PerBin(Modifier):
    """Multiplies each bin by its own factor, free unless the parameter has a constraint."""

    type: Literal["per_bin"] = Field("per_bin", description="The kind of modifier.")
    by: Name = Field(
        description="The parameter, with one component for each bin. Channels that share it share bin i "
        "with bin i."
    )

    def uses(self) -> tuple[tuple[str, Role], ...]:
        return ((self.by, "per_bin"),)


class Statistics(Modifier):
    """The statistical uncertainty of a template: a constrained factor in each bin."""

    type: Literal["statistics"] = Field("statistics", description="The kind of modifier.")
    parameter: Name = Field(
        description="Samples that name the same parameter pool their errors into one factor for each bin; "
        "a name of its own gives a sample its own factors. It need not be declared, and then has a normal "
        "constraint."
    )
    errors: list[NonNegative] = Field(description="The absolute uncertainty of each bin of the template.")

    def uses(self) -> tuple[tuple[str, Role], ...]:
        return ((self.parameter, "statistics"),)

    def per_bin_fields(self) -> tuple[str, ...]:
        return ("errors",)
