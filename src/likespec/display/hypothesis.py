"""Layouts of `cls` and `significance`."""

from collections.abc import Sequence

from likespec.display.calculated import calculation_table
from likespec.display.distributions import distribution_tables
from likespec.display.numbers import bound_notes, interval_notes, measured, measured_cells, number, percent
from likespec.display.page import layout, observed_label, poi_label
from likespec.display.table import Table
from likespec.results.hypothesis import ClsResult, SignificanceResult

BANDS = ("expected -2σ", "expected -1σ", "expected median", "expected +1σ", "expected +2σ")


@layout.register
def _cls(result: ClsResult) -> list[Table]:
    poi = poi_label(result)
    tables = []
    if interval := result.interval:
        # An upper limit always starts at the bound, so that end deserves no note.
        notes = interval_notes(interval.model_copy(update={"lower_at_bound": False}))
        title = f"Upper limits on {poi} at {percent(interval.cl)} CL"
        rows = _cls_rows(result, interval.upper, result.expected)
        tables.append(Table(rows, ["", "limit", "MC error"], title, notes, numeric=[1]))
    if result.at is not None:
        tails = ", ".join(
            f"{label} {'<' if name in result.bounds else '='} {number(value)}"
            for label, name, value in (("CLs+b", "clsb", result.clsb), ("CLb", "clb", result.clb))
            if value is not None
        )
        notes = [f"{tails} ({observed_label(result.data)})"] if tails else []
        notes += bound_notes(result.bounds)
        title = f"CLs at {poi} = {number(result.at)}"
        rows = _cls_rows(result, result.cls, result.cls_expected)
        tables.append(Table(rows, ["", "CLs", "MC error"], title, notes, numeric=[1]))
    return [
        *(table.without_blank_columns() for table in tables),
        *distribution_tables(result, 0.0),
        calculation_table(result),
    ]


def _cls_rows(
    result: ClsResult, observed: float | None, expected: Sequence[float | None] | None
) -> list[tuple[str, str, str]]:
    """Without Monte Carlo errors a row ends in its bare number, which scripts rely on."""
    label = observed_label(result.data)
    rows = [(label, *measured_cells(observed, result.mc_error, bound="cls" in result.bounds))]
    for band, value in enumerate(expected or ()):
        error = result.expected_errors[band] if result.expected_errors else None
        bound = f"cls_expected[{band}]" in result.bounds
        rows.append((BANDS[band], *measured_cells(value, error, bound=bound)))
    if result.asymptotic is not None:
        rows.append((f"asymptotic ({label})", *measured_cells(result.asymptotic, None)))
    return rows


@layout.register
def _significance(result: SignificanceResult) -> list[Table]:
    label = observed_label(result.data)
    observed_bound, expected_bound = (name in result.bounds for name in ("p", "p_expected"))
    rows = [
        (
            label,
            _sigmas(result.z, result.mc_error, bound=observed_bound),
            measured(result.p, result.p_error, bound=observed_bound),
        ),
        (
            f"expected for {poi_label(result)} = {number(result.signal)}",
            _sigmas(result.z_expected, bound=expected_bound),
            measured(result.p_expected, None, bound=expected_bound),
        ),
    ]
    if result.asymptotic is not None:
        rows.append((f"asymptotic ({label})", _sigmas(result.asymptotic), ""))
    notes = [_band_note(result), *bound_notes(result.bounds), *filter(None, [result.reason])]
    return [
        Table(rows, ["", "significance", "p-value"], notes=notes, numeric=[1, 2]),
        *distribution_tables(result, result.signal),
        calculation_table(result),
    ]


def _band_note(result: SignificanceResult) -> str:
    band = [
        _sigmas(z, bound=f"z_expected_band[{i}]" in result.bounds)
        for i, z in enumerate(result.z_expected_band)
    ]
    inner, outer = (" to ".join(dict.fromkeys([band[low], band[4 - low]])) for low in (1, 0))
    return f"Expected band: {inner} (68%), {outer} (95%)"


def _sigmas(z: float | None, error: float | None = None, *, bound: bool = False) -> str:
    if z is None:
        return "inf"
    if bound:
        return f"> {z:z.2f}σ"
    return f"({measured(z, error)})σ" if error else f"{z:z.3f}σ"
