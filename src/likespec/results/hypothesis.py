"""The results of `cls` and `significance`."""

from pydantic import Field

from likespec.results.base import Interval, Result


class ClsResult(Result):
    """CLs upper limits or, with `at`, CLs at one value of the parameter of interest."""

    calculator: str = Field(description="The calculator really used.")
    test_statistic: str = Field(description="The test statistic.")
    interval: Interval | None = Field(None, description="The values that are not excluded.")
    expected: list[float | None] | None = Field(
        None, description="The limits expected without signal, from -2 to +2 sigma; None is infinite."
    )
    at: float | None = Field(None, description="The value that was tested.")
    cls: float | None = Field(None, description="The observed CLs = clsb/clb.")
    clsb: float | None = Field(None, description="The p-value of the tested hypothesis.")
    clb: float | None = Field(None, description="The same tail probability without signal.")
    cls_expected: list[float] | None = Field(
        None, description="CLs expected without signal, from -2 to +2 sigma."
    )


class SignificanceResult(Result):
    """The significance of an excess over the background-only hypothesis."""

    calculator: str = Field(description="The calculator really used.")
    z: float | None = Field(description="The observed one-sided significance; None if infinite.")
    p: float = Field(description="The observed p-value.")
    z_expected: float | None = Field(description="The median significance if the signal is there.")
    p_expected: float = Field(description="The median p-value if the signal is there.")
    signal: float = Field(description="The value of the POI for which the expectation holds.")
    reason: str | None = Field(None, description="Why a significance is missing.")
