"""The layout of `fc` and `neyman`."""

from likespec.display.calculated import calculation_table
from likespec.display.numbers import bound_notes, interval_notes, measured, number, number_or, percent, span
from likespec.display.page import layout, observed_label, poi_label
from likespec.display.table import Table
from likespec.results.construction import BeltPoint, ConstructionResult

_BELT_ROWS = 11


@layout.register
def _construction(result: ConstructionResult) -> list[Table]:
    level = f" at {percent(result.cl)} CL"
    if result.at is None:
        title, rows = f"Interval for {poi_label(result)}{level}", _interval_rows(result)
    else:
        title, rows = f"Test of {poi_label(result)} = {number(result.at)}{level}", _test_rows(result)
    rows.append(("best fit", number(result.best)))
    if result.sensitivity is not None:
        mean = measured(result.sensitivity, result.sensitivity_error)
        rows.append(("sensitivity", f"{mean} (the mean upper end without signal)"))
    rows.append(("ordering", result.ordering))
    notes = [*(interval_notes(result.interval) if result.interval else ()), *bound_notes(result.bounds)]
    belt = [_belt_table(result, result.belt)] if result.belt else []
    return [Table(rows, title=title, notes=notes), *belt, calculation_table(result)]


def _interval_rows(result: ConstructionResult) -> list[tuple[str, str]]:
    ends = "empty"
    if interval := result.interval:
        ends = span(interval.lower, interval.upper, result.end_errors or (None, None))
    rows = [("interval", ends)]
    rows += [("except", f"{number(start)} to {number(stop)}") for start, stop in result.gaps]
    others = {"without nuisances": result.without_nuisances, "asymptotic (profile)": result.asymptotic}
    return rows + [(label, span(other.lower, other.upper)) for label, other in others.items() if other]


def _test_rows(result: ConstructionResult) -> list[tuple[str, str]]:
    return [
        ("verdict", "accepted" if result.accepted else "rejected"),
        ("p-value", measured(result.p, result.mc_error, bound="p" in result.bounds)),
    ]


def _accepted(lower: float | None, upper: float | None) -> str:
    if lower is None:
        return "all" if upper is None else f"up to {number(upper)}"
    return f"from {number(lower)}" if upper is None else f"{number(lower)} to {number(upper)}"


def _belt_table(result: ConstructionResult, belt: list[BeltPoint]) -> Table:
    ordered = sorted(belt, key=lambda point: point.value)
    positions = sorted({round(row * (len(belt) - 1) / (_BELT_ROWS - 1)) for row in range(_BELT_ROWS)})
    rows = [
        (
            number(point.value),
            _accepted(*point.data) if point.data else "",
            _accepted(*point.statistic),
            number_or(point.observed, "inf"),
            number(point.p, 3),
        )
        for point in (ordered[position] for position in positions)
    ]
    statistic = result.test_statistic
    headers = [
        poi_label(result),
        "accepted data",
        f"accepted {statistic}",
        f"{statistic} ({observed_label(result.data)})",
        "p-value",
    ]
    notes = [f"The JSON has all {len(belt)} points."] if len(rows) < len(belt) else []
    return Table(rows, headers, "Confidence belt", notes, numeric=[0, 3, 4]).without_blank_columns()
