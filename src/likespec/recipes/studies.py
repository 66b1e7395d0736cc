"""What `coverage` and `bias` share: the true parameter values that pseudo-data come from."""

import numpy as np
from pydantic import Field

from likespec.context import Context
from likespec.errors import InputError
from likespec.likelihood.arrays import Array
from likespec.options import RandomOptions


class StudyOptions(RandomOptions):
    truth: dict[str, float] = Field(
        default_factory=dict, description="True values of nuisances. The others are at their nominal values."
    )
    toys: int = Field(1000, ge=0, description="Pseudo-experiments for each true value.")


def truths(options: StudyOptions, context: Context, values: list[float]) -> Array:
    """All parameters for each true value of the POI, (values, parameters)."""
    model, poi = context.model, context.poi
    name = model.parameters.names[poi]
    if name in options.truth:
        raise InputError(f"option truth: give the true values of {name} with --values")
    if options.toys < 2 and not options.merge:
        raise InputError("option toys: at least 2 are needed, unless other runs are merged")
    points = np.array(
        [model.parameters.with_fixed({**options.truth, name: value}).initial for value in values]
    )
    model.asimov(points)  # Refuses negative yields.
    return points


def missing_toys(context: Context, value: float) -> InputError:
    name = context.model.parameters.names[context.poi]
    return InputError(f"the merged runs have no toys at {name} = {value:g} with these options")
