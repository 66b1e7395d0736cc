"""Layouts of `cls` and `significance`."""

from collections.abc import Sequence

from likespec.display.numbers import interval_notes, number, number_or, percent
from likespec.display.page import layout, observed_label
from likespec.display.table import Table
from likespec.results.hypothesis import ClsResult, SignificanceResult

_BANDS = ("expected -2σ", "expected -1σ", "expected median", "expected +1σ", "expected +2σ")


@layout.register
def _cls(result: ClsResult) -> list[Table]:
    poi = result.poi or "the POI"
    observed = observed_label(result.data)
    tables = []
    if interval := result.interval:
        rows = [(observed, number_or(interval.upper, "inf")), *_expected_rows(result.expected)]
        # An upper limit always starts at the bound, so that end deserves no note.
        notes = interval_notes(interval.model_copy(update={"lower_at_bound": False}))
        title = f"Upper limits on {poi} at {percent(interval.cl)} CL"
        tables.append(Table(rows, ["", "limit"], title, notes, numeric=[1]))
    if result.at is not None:
        rows = [(observed, number_or(result.cls, "-")), *_expected_rows(result.cls_expected)]
        tails = f"CLs+b = {number_or(result.clsb, '-')}, CLb = {number_or(result.clb, '-')} ({observed})"
        tables.append(Table(rows, ["", "CLs"], f"CLs at {poi} = {number(result.at)}", [tails], numeric=[1]))
    return tables


def _expected_rows(values: Sequence[float | None] | None) -> list[tuple[str, str]]:
    if values is None:
        return []
    return [(band, number_or(value, "inf")) for band, value in zip(_BANDS, values, strict=True)]


@layout.register
def _significance(result: SignificanceResult) -> list[Table]:
    expected = f"expected for {result.poi or 'POI'} = {number(result.signal)}"
    rows = [
        (observed_label(result.data), _sigmas(result.z), number(result.p)),
        (expected, _sigmas(result.z_expected), number(result.p_expected)),
    ]
    notes = [result.reason] if result.reason else []
    return [Table(rows, ["", "significance", "p-value"], notes=notes, numeric=[1, 2])]


def _sigmas(z: float | None) -> str:
    return "inf" if z is None else f"{z:z.3f}σ"
