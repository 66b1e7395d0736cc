"""What the built-in recipes' options share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from likespec.context import Context
from likespec.inference.fitter import Fitter

Level = Annotated[float, Field(gt=0, lt=1, description="The confidence level, such as 0.95.")]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    minimizer: str = Field("newton", description="newton, minuit (iminuit's MIGRAD), or a plugin's.")
    second_minima: bool = Field(True, description="Look for lower minima than the nearest one.")

    def fitter(self, context: Context) -> Fitter:
        return context.fitter(self.minimizer, self.second_minima)
