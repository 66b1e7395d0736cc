"""A short view of the distributions of a test statistic."""

import math
from bisect import bisect_right
from itertools import pairwise

from likespec.display.numbers import number, number_or
from likespec.display.page import observed_label, poi_label
from likespec.display.table import Table
from likespec.results.hypothesis import ClsResult, SignificanceResult

_ROWS = 10


def distribution_tables(result: ClsResult | SignificanceResult, alternative: float) -> list[Table]:
    """The histograms in a few merged bins, if there are any. `alternative` is the POI's other value."""
    if (shown := result.distributions) is None:
        return []
    step = math.ceil(len(shown.tested) / _ROWS)
    cuts = shown.edges[step:-1:step]
    texts = [number(cut, 3) for cut in cuts]
    labels = ["all"]
    if texts:
        labels = [f"below {texts[0]}", *(f"{a} to {b}" for a, b in pairwise(texts)), f"from {texts[-1]}"]
    holder = bisect_right(cuts, math.inf if shown.observed is None else shown.observed)
    marker = f"<- {observed_label(result.data)}: {number_or(shown.observed, 'inf')}"
    histograms = (shown.tested, shown.alternative)
    rows = [
        (
            label,
            *(number(sum(histogram[row * step : (row + 1) * step]), 3) for histogram in histograms),
            marker if row == holder else "",
        )
        for row, label in enumerate(labels)
    ]
    hypotheses = [f"if {poi_label(result)} = {number(value)}" for value in (shown.at, alternative)]
    title = f"Probabilities of the test statistic for {poi_label(result)} = {number(shown.at)}"
    notes = [f"The JSON has all {len(shown.tested)} bins."] if step > 1 else []
    return [Table(rows, [result.test_statistic, *hypotheses, ""], title, notes, numeric=[1, 2])]
