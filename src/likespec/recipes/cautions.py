"""Warnings that several recipes give."""

from likespec.context import Context
from likespec.inference.hypotheses import Hypotheses


def mention_second_minimum(context: Context, hypotheses: Hypotheses) -> None:
    if hypotheses.gain > 0.01:
        context.warn(
            f"the best fit lies {hypotheses.gain:.2g} in -2 ln L below the minimum nearest to the initial "
            "values; tools that stop at the nearest give other numbers, as does --no-second-minima"
        )
