"""What HistFactory assumes about the parameter of each modifier type."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """A parameter's defaults, its native constraint, and the constraint fields that a measurement can set."""

    init: float
    bounds: tuple[float, float]
    constraint: str | None = None
    settings: tuple[str, ...] = ()
    per_bin: bool = False


_SYSTEMATIC = Kind(0.0, (-5.0, 5.0), "normal", ("auxdata",))

# Modifier types can share a parameter only if they have the same Kind.
KINDS = {
    "normfactor": Kind(1.0, (0.0, 10.0)),
    "lumi": Kind(1.0, (0.0, 10.0), "normal", ("auxdata", "sigmas")),
    "normsys": _SYSTEMATIC,
    "histosys": _SYSTEMATIC,
    "shapefactor": Kind(1.0, (0.0, 10.0), per_bin=True),
    "staterror": Kind(1.0, (1e-10, 10.0), "normal", ("auxdata", "sigmas"), per_bin=True),
    "shapesys": Kind(1.0, (1e-10, 10.0), "poisson", ("auxdata", "factors"), per_bin=True),
}

CONSTRAINT_FIELDS = {"auxdata": "observed", "sigmas": "sigma", "factors": "tau"}


def default_factors(template: list[float], errors: list[float]) -> list[float]:
    """The count that each bin of a shapesys stands for, which is also its default auxiliary datum."""
    return [
        (value / error) ** 2 if value > 0 and error > 0 else 1.0
        for value, error in zip(template, errors, strict=True)
    ]
