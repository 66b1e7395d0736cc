"""Results as text and as HTML."""

import io
import re
import sys

import pytest

from likespec.display import Table, as_html, as_text, layout
from likespec.display.numbers import number, percent, rounded_together
from likespec.results.base import DataUsed, Interval, Record, Result
from likespec.results.fit import Correlations, Estimate, FitResult, OtherMinimum, ProfileResult
from likespec.results.hypothesis import ClsResult, SignificanceResult


def lines(record):
    """The text, with each run of spaces as one."""
    return [" ".join(line.split()) for line in as_text(record).splitlines()]


def fit_result(parameters, **fields):
    defaults = {"correlations": None, "at_bound": [], "undetermined": [], "other_minima": []}
    return FitResult(
        recipe="fit",
        poi="mu",
        method="newton",
        twice_nll=12.5,
        converged=True,
        iterations=7,
        parameters=parameters,
        **defaults | fields,
    )


def cls_result(**fields):
    limits = {"interval": Interval(lower=0, upper=2.5, cl=0.95), "expected": [1, 1.5, 2, 3, None]}
    return ClsResult(
        recipe="cls",
        poi="mu",
        method="asymptotic",
        calculator="asymptotic",
        test_statistic="qtilde",
        **limits | fields,
    )


@pytest.mark.parametrize(
    ("numbers", "written"),
    [
        ((1.23456, 0.0456), ["1.235", "0.046"]),
        ((1.23456, 0.0996), ["1.23", "0.10"]),
        ((-0.0001, 0.99), ["0.00", "0.99"]),
        ((123456.0, 2345.0), ["123500", "2300"]),
        ((1.234e-7, 4.56e-8), ["1.23e-07", "0.46e-07"]),
        ((1.234e9, 5.6e7), ["1.234e+09", "0.056e+09"]),
        ((0.0, 0.0, 1.234), ["0.0", "0.0", "1.2"]),
        ((2.0, 0.0), ["2", "0"]),
    ],
)
def test_a_value_ends_at_the_second_digit_of_its_error(numbers, written):
    assert rounded_together(*numbers) == written


def test_numbers_keep_whole_digits_and_levels_never_round_to_100():
    assert [number(value) for value in (123456.7, 9999.7, 0.123456, 2e11, -0.0)] == [
        "123457",
        "10000",
        "0.1235",
        "2e+11",
        "0",
    ]
    assert [percent(level) for level in (0.95, 0.682689, 0.9999994)] == ["95%", "68.27%", "99.99994%"]


def test_fit_shows_the_poi_first_and_says_what_is_wrong_with_the_rest():
    shown = lines(
        fit_result(
            {
                "lumi": Estimate(value=1, error=0, fixed=True),
                "mu": Estimate(value=1.23456, error=0.456),
                "jes": Estimate(value=5, error=0.5, at_bound=True),
                "idle": Estimate(value=0, error=None),
            },
            correlations=Correlations(names=["mu", "jes"], matrix=[[1, -0.6], [-0.6, 1]]),
            undetermined=[{"idle": 1}],
            other_minima=[OtherMinimum(delta_twice_nll=0.25, values={"mu": 2, "jes": -1})],
        )
    )
    first = shown.index("mu 1.23 ± 0.46")
    assert shown[0] == "Recipe: fit POI: mu Method: newton"
    assert shown[first + 1 : first + 4] == ["lumi 1 fixed", "jes 5.00 ± 0.50 at bound", "idle 0 undetermined"]
    assert {"mu jes -0.60", "+1 idle", "0.25 mu = 2, jes = -1"} <= set(shown)


def test_a_long_per_bin_parameter_is_cut_short():
    shown = lines(fit_result({f"stat[{index}]": Estimate(value=1, error=0.1) for index in range(1000)}))
    assert sum(line.startswith("stat[") for line in shown) == 30
    assert "970 more components of per-bin parameters are in the JSON." in shown


def test_profile_shows_asymmetric_errors_or_why_an_end_is_missing():
    def profile(**ends):
        interval = Interval(cl=0.682689, **ends)
        return lines(ProfileResult(poi="mu", method="m", value=1, interval=interval, twice_nll=3, scan=None))

    assert {"mu 1.00 -0.25 +0.50", "68.27% CL interval [0.75, 1.5]"} <= set(profile(lower=0.75, upper=1.5))
    assert {"68.27% CL interval [0, inf]", "The lower end is the parameter's bound.", "flat"} <= set(
        profile(lower=0, upper=None, lower_at_bound=True, reason="flat")
    )


def test_cls_lists_the_observed_limit_and_five_bands():
    assert lines(cls_result())[-6:] == [
        "observed 2.5",
        "expected -2σ 1",
        "expected -1σ 1.5",
        "expected median 2",
        "expected +1σ 3",
        "expected +2σ inf",
    ]


def test_cls_at_a_point():
    point = {"at": 1, "cls": 0.25, "clsb": 0.1, "clb": 0.4, "cls_expected": [0.01, 0.05, 0.2, 0.5, 0.8]}
    shown = lines(cls_result(interval=None, expected=None, **point))
    assert {"CLs at mu = 1", "observed 0.25", "expected median 0.2"} <= set(shown)


@pytest.mark.parametrize(
    ("data", "heading"),
    [
        (DataUsed(kind="prefit", injected=1), "Data: pre-fit Asimov with mu = 1"),
        (DataUsed(blinded=["SR"], injected=0), "Blind, filled with Asimov data with mu = 0: SR"),
    ],
)
def test_asimov_and_blind_numbers_are_not_called_observed(data, heading):
    significance = SignificanceResult(
        poi="mu",
        method="m",
        calculator="c",
        z=1,
        p=0.1587,
        z_expected=2,
        p_expected=0.02,
        signal=1,
        data=data,
    )
    for result in (cls_result(data=data), significance):
        assert heading in lines(result)
        assert "observed" not in as_text(result)


def test_warnings_are_part_of_the_text_unless_declined():
    result = cls_result(warnings=["few events"], data=DataUsed(masked=["CR"]))
    assert {"Masked: CR", "warning: few events"} <= set(str(result).splitlines())
    assert "warning: few events" in result._repr_html_()
    assert "few events" not in as_text(result, warnings=False)


class Impact(Record):
    name: str
    shift: float


class Diagnostics(Record):
    ess: float


class Stranger(Result):
    evidence: float
    accepted: bool
    absent: float | None = None
    interval: Interval
    draws: list[float]
    diagnostics: Diagnostics
    impacts: list[Impact]
    by_group: dict[str, Impact]


def test_a_third_party_result_needs_no_layout():
    result = Stranger(
        method="nested",
        evidence=-3.25,
        accepted=True,
        interval=Interval(lower=0.5, upper=None, cl=0.9, reason="flat"),
        draws=list(range(1000)),
        diagnostics=Diagnostics(ess=400),
        impacts=[Impact(name=f"n{index}", shift=0.5) for index in range(60)],
        by_group={"theory": Impact(name="pdf", shift=0.125)},
    )
    assert {
        "evidence -3.25",
        "accepted yes",
        "interval [0.5, inf] at 90% (flat)",
        "draws 1000 values from 0 to 999",
        "ess 400",
        "n49 0.5",
        "10 more rows are in the JSON.",
        "theory pdf 0.125",
    } <= set(lines(result))
    assert "absent" not in as_text(result)
    assert as_html(result).count("<table>") == 4


def test_a_registered_layout_is_used_and_a_subclass_keeps_its_own_fields():
    class Odds(Result):
        odds: float

    class SampledOdds(Odds):
        mc_error: float

    @layout.register
    def _(result: Odds):
        return [Table([("for signal", f"{result.odds:g} to 1")])]

    assert lines(SampledOdds(method="m", odds=3, mc_error=0.5))[2:] == [
        "for signal 3 to 1",
        "",
        "mc_error 0.5",
    ]


def test_names_stay_text():
    names = ["1e5", "007", "<b>&", "\x1b[2Jred\nline"]
    result = fit_result({name: Estimate(value=1, error=0.1) for name in names}, warnings=["<i>\x07"])
    assert [line.split()[0] for line in lines(result) if "±" in line] == [*names[:3], r"\x1b[2Jred\nline"]
    assert not re.search("[\x1b\x07]", as_text(result) + as_html(result))
    assert "&lt;b&gt;&amp;" in as_html(result)
    assert not re.search("<[bi]>", as_html(result))


def test_text_fits_an_ascii_terminal(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    result = fit_result({"μ_τ": Estimate(value=1, error=0.1)})
    assert r"mu_\u03c4 1.00 +- 0.10" in lines(result)
    assert "expected -2 sigma 1" in lines(cls_result())
