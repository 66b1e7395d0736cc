"""The classical confidence interval: central, or an upper or a lower limit."""

from typing import Literal

from pydantic import Field

from likespec.context import Context
from likespec.hooks import Recipe
from likespec.recipes.calculation import statistic_for
from likespec.recipes.construction import ConstructionOptions, construct, constructing
from likespec.results.construction import ConstructionResult

# An upper limit rejects a value when the data lie too far below it.
_SIDES = {"central": (-1, 1), "upper": (-1,), "lower": (1,)}


class NeymanOptions(ConstructionOptions):
    ordering: Literal["central", "upper", "lower"] = Field(
        "central", description="Equal tails on both sides, an upper limit, or a lower limit."
    )
    test_statistic: str = Field("signed", description="What orders the outcomes: signed, or a plugin's.")


def neyman(options: NeymanOptions, context: Context) -> ConstructionResult:
    with constructing(options, context, statistic_for(context, options.test_statistic, "ordering")) as run:
        fields = construct(options, run, _SIDES[options.ordering])
        return ConstructionResult(ordering=options.ordering, **fields, **run.record("Neyman construction"))


RECIPE = Recipe(
    "neyman", "A classical interval: central, upper or lower.", NeymanOptions, neyman, tests_values=True
)
