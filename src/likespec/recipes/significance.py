"""The significance of an excess."""

import math
from typing import Literal

from pydantic import Field

from likespec.context import Context
from likespec.hooks import Recipe
from likespec.inference.hypotheses import Hypotheses
from likespec.recipes.cautions import mention_second_minimum
from likespec.recipes.options import Options
from likespec.results.base import finite
from likespec.results.hypothesis import SignificanceResult


class SignificanceOptions(Options):
    calculator: Literal["auto", "asymptotic"] = Field("auto", description="How the p-value is found.")
    expected_at: float = Field(1.0, gt=0, description="The value of the POI for the expected significance.")


def significance(options: SignificanceOptions, context: Context) -> SignificanceResult:
    from likespec.inference.asymptotic import expected_q0, observed_q0

    hypotheses = Hypotheses(options.fitter(context), context.poi)
    signal = min(options.expected_at, hypotheses.highest)
    z, z_expected = math.sqrt(observed_q0(hypotheses)), math.sqrt(expected_q0(hypotheses, signal))
    mention_second_minimum(context, hypotheses)
    return SignificanceResult(
        method="asymptotic q0",
        calculator="asymptotic",
        z=finite(z),
        p=math.erfc(z / math.sqrt(2)) / 2,
        z_expected=finite(z_expected),
        p_expected=math.erfc(z_expected / math.sqrt(2)) / 2,
        signal=signal,
        reason="the background alone cannot give a bin the yield that its data need"
        if math.isinf(z + z_expected)
        else None,
    )


RECIPE = Recipe(
    "significance", "Observed and expected discovery significance.", SignificanceOptions, significance
)
