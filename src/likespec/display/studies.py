"""Layouts of `coverage` and `bias`."""

from collections.abc import Callable, Sequence

from likespec.display.calculated import toy_rows
from likespec.display.numbers import measured, number, number_or, percent
from likespec.display.page import data_lines, layout, poi_label
from likespec.display.table import Table
from likespec.results.studies import BiasResult, CoveragePoint, CoverageResult

# One point in six of a recipe that covers exactly lies an error below; hardly any lies three below.
_SHORTFALLS = {"*": (1, "its error"), "**": (3, "three times its error")}
_ROUNDING = 1e-9


@data_lines.register
def _no_data(result: CoverageResult | BiasResult) -> list[str]:
    """A study draws its own data, so it does not matter whether the model's are blind."""
    return []


@layout.register
def _coverage(result: CoverageResult) -> list[Table]:
    points = [point for curve in result.curves.values() for point in curve]
    marks = {_mark(point, result.cl) for point in points}
    legend = [
        f"{mark} Below {percent(result.cl)} by more than {amount}."
        for mark, (_, amount) in _SHORTFALLS.items()
        if mark in marks
    ]
    title = f"Coverage at {percent(result.cl)} CL, in %"
    tables = [_across_recipes(result, title, lambda point: _coverage_cell(point, result), legend)]
    if any(point.mean_length is not None for point in points):
        tables.append(_across_recipes(result, "Mean length", _length_cell))
    if any(point.empty for point in points):
        tables.append(_across_recipes(result, "Empty intervals, in %", lambda point: _share(point.empty)))
    if any(point.failed for point in points):
        title = "Failed, and counted as not covering, in %"
        tables.append(_across_recipes(result, title, lambda point: _share(point.failed)))
    return [*tables, *_setting(result)]


def _across_recipes(
    result: CoverageResult, title: str, cell: Callable[[CoveragePoint], str], notes: Sequence[str] = ()
) -> Table:
    rows = [(number(row[0].value), *map(cell, row)) for row in zip(*result.curves.values(), strict=True)]
    return Table(rows, [f"true {poi_label(result)}", *result.curves], title, notes, numeric=[0])


def _coverage_cell(point: CoveragePoint, result: CoverageResult) -> str:
    if result.mc_error is None:  # A sum over outcomes, whose error is far below the digits worth reading.
        decimals = max(2, len(percent(result.cl).partition(".")[2]))
        text = f"{100 * point.coverage:.{decimals}f}"
    else:
        text = measured(100 * point.coverage, 100 * point.error)
    return f"{text} {_mark(point, result.cl)}".rstrip()


def _mark(point: CoveragePoint, cl: float) -> str:
    shortfall = cl - point.coverage - _ROUNDING
    earned = (mark for mark, (errors, _) in _SHORTFALLS.items() if shortfall > errors * point.error)
    return max(earned, key=len, default="")


def _length_cell(point: CoveragePoint) -> str:
    return measured(point.mean_length, point.length_error, missing="-")


def _share(fraction: float | None) -> str:
    return "-" if fraction is None else number(100 * fraction, 3)


@layout.register
def _bias(result: BiasResult) -> list[Table]:
    keys = [f"true {poi_label(result)}", "parameter"]
    biases, pulls = [], []
    for point in result.points:
        key = [number(point.value), point.parameter]
        spreads = [number(point.spread), number_or(point.mean_error, "-")]
        biases.append(
            [*key, number(point.true), measured(point.bias, point.bias_error), number(point.median), *spreads]
        )
        pulls.append(
            [
                *key,
                measured(point.pull_mean, point.pull_mean_error, missing="-"),
                measured(point.pull_width, point.pull_width_error, missing="-"),
                *(str(count or "") for count in (point.at_bound, point.without_error)),
            ]
        )
    return [
        Table(
            biases,
            [*keys, "true", "bias", "median", "spread", "mean error"],
            "Fitted values",
            numeric=[0, *range(2, 7)],
        ),
        Table(
            pulls,
            [*keys, "mean", "width", "fits at a bound", "fits without error"],
            "Pulls, (fitted - true)/error",
            numeric=[0, *range(2, 6)],
        ).without_blank_columns(),
        *_setting(result),
    ]


def _setting(result: CoverageResult | BiasResult) -> list[Table]:
    truth = ", ".join(f"{name} = {number(value)}" for name, value in result.truth.items())
    rows = [*([("true nuisances", truth)] if truth else []), *toy_rows(result)]
    return [Table(rows)] if rows else []
