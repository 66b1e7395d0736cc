"""Upper limits by the CLs method."""

import math
from typing import Literal

from pydantic import Field

from likespec.context import Context
from likespec.errors import InputError
from likespec.hooks import Recipe
from likespec.inference.hypotheses import Hypotheses
from likespec.recipes.cautions import mention_second_minimum
from likespec.recipes.intervals import interval_of
from likespec.recipes.options import Level, Options
from likespec.results.base import finite
from likespec.results.hypothesis import ClsResult


class ClsOptions(Options):
    cl: Level = 0.95
    calculator: Literal["auto", "asymptotic"] = Field("auto", description="How tail probabilities are found.")
    test_statistic: Literal["qtilde", "q"] = Field(
        "qtilde", description="qtilde keeps the best-fit signal at or above 0; q lets it go negative."
    )
    at: float | None = Field(None, ge=0, description="Give CLs at this value of the POI instead of limits.")


def cls(options: ClsOptions, context: Context) -> ClsResult:
    from likespec.inference.asymptotic import AsymptoticCls

    hypotheses = Hypotheses(options.fitter(context), context.poi)
    if options.at is not None and options.at > hypotheses.highest:
        raise InputError(
            f"option at: {options.at:g} is above the bound of {hypotheses.name}, {hypotheses.highest:g}"
        )
    calculator = AsymptoticCls(hypotheses, tilde=options.test_statistic == "qtilde")
    result = ClsResult(
        method="asymptotic CLs", calculator="asymptotic", test_statistic=options.test_statistic
    )
    if options.at is None:
        observed, *expected = calculator.limits(options.cl).tolist()
        result.interval = interval_of(context, 0.0, observed, options.cl)
        result.expected = [finite(limit) for limit in expected]
        if expected[-1] >= hypotheses.highest:
            where = "infinite" if math.isinf(expected[-1]) else f"the upper bound of {hypotheses.name}"
            context.warn(
                f"some expected limits are {where}: the model has too little sensitivity to set them"
            )
    else:
        tails, bands = calculator.at(options.at)
        result.at, result.cls_expected = options.at, bands.tolist()
        result.cls, result.clsb, result.clb = (
            math.exp(tail[0]) for tail in (tails.cls, tails.clsb, tails.clb)
        )
    mention_second_minimum(context, hypotheses)
    return result


RECIPE = Recipe("cls", "Observed and expected CLs upper limits, or CLs at one point.", ClsOptions, cls)
