"""What the built-in recipes' options share."""

from typing import Annotated, Any

from pydantic import Field

from likespec.context import Context
from likespec.execution.campaign import Campaign
from likespec.inference.fitting.fitter import Fitter
from likespec.options import StrictOptions

Level = Annotated[float, Field(gt=0, lt=1, description="The confidence level, such as 0.95.")]
Importance = Annotated[
    bool,
    Field(
        description="Weigh every toy under both hypotheses, and draw more near the best fit for a far tail."
    ),
]
Distribute = Annotated[bool, Field(description="Also give the distributions of the test statistic.")]


def seeds(campaign: Campaign, drawn: bool = True) -> dict[str, Any]:
    """The fields of a `RandomResult` that say where its random numbers came from."""
    own = drawn and any(campaign.count(key) for key in campaign.keys)
    return {"seed": campaign.seed if own else None, "merged_seeds": campaign.merged_seeds or None}


class Options(StrictOptions):
    minimizer: str = Field("newton", description="newton, minuit (iminuit's MIGRAD), or a plugin's.")
    second_minima: bool = Field(True, description="Look for lower minima than the nearest one.")

    def fitter(self, context: Context) -> Fitter:
        return context.fitter(self.minimizer, self.second_minima)
