"""What the results of calculators, and of anything random, have in common."""

from pydantic import Field

from likespec.results.base import Result


class RandomResult(Result):
    """A result that may rest on random numbers. Without them, these fields are None."""

    mc_error: float | None = Field(None, description="The Monte Carlo error of the main number.")
    seed: int | None = Field(None, description="The seed, which reproduces the result.")
    merged_seeds: list[int] | None = Field(None, description="The seeds of the runs whose toys were merged.")
    toys: int | None = Field(None, description="How many toys were used in all.")
    failed_toys: int | None = Field(
        None, description="How many of them had a fit that did not converge, even when tried again."
    )


class CalculatedResult(RandomResult):
    calculator: str = Field(description="The calculator really used.")
    why: str = Field(description="Why that calculator was used.")
    test_statistic: str = Field(description="The test statistic.")
