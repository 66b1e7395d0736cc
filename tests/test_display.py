"""Results as text and as HTML."""

import io
import re
import sys

import pytest

from likespec.api import compile as compile_model
from likespec.compiler.summary import summarise
from likespec.display import Table, as_html, as_text, layout
from likespec.display.numbers import measured, number, percent, rounded_together, span
from likespec.results.base import DataUsed, Interval, Record, Result
from likespec.results.construction import BeltPoint, ConstructionResult
from likespec.results.fit import Correlations, Estimate, FitResult, OtherMinimum, ProfileResult
from likespec.results.hypothesis import ClsResult, Distributions, SignificanceResult
from likespec.results.studies import BiasPoint, BiasResult, CoveragePoint, CoverageResult
from likespec.spec.counting import counting

ASYMPTOTIC = {"calculator": "asymptotic", "why": "counts are high"}
TOYS = {"calculator": "toys", "why": "counts are low", "toys": 4000, "failed_toys": 2, "seed": 0}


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
        test_statistic="qtilde",
        **ASYMPTOTIC | limits | fields,
    )


def significance_result(**fields):
    numbers = {"z": 1, "p": 0.1587, "z_expected": 2, "p_expected": 0.02, "z_expected_band": [0, 1, 2, 3, 4]}
    return SignificanceResult(
        poi="mu", method="m", test_statistic="q0", signal=1, **ASYMPTOTIC | numbers | fields
    )


def construction_result(**fields):
    return ConstructionResult(
        cl=0.9,
        poi="mu",
        method="m",
        test_statistic="t",
        ordering="central",
        best=2,
        options={"cl": 0.9},
        **TOYS | fields,
    )


def coverage_result(curves, **fields):
    def point(value, coverage, error, **more):
        unknown = {"mean_length": None, "length_error": None, "empty": None, "failed": 0}
        return CoveragePoint(value=value, coverage=coverage, error=error, **unknown | more)

    curves = {name: [point(i, **each) for i, each in enumerate(curve)] for name, curve in curves.items()}
    return CoverageResult(poi="mu", method="m", cl=0.9, truth={}, curves=curves, **fields)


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


def test_digits_show_the_width_of_an_interval_but_not_rounding_noise():
    assert span(171.9812, 173.0412) == "[171.98, 173.04]"
    assert measured(1.0, 1.6e-19) == "1"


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
    assert lines(cls_result())[-8:] == [
        "observed 2.5",
        "expected -2σ 1",
        "expected -1σ 1.5",
        "expected median 2",
        "expected +1σ 3",
        "expected +2σ inf",
        "",
        "calculator asymptotic, because counts are high",
    ]
    numbers = re.findall(r"^(?:observed|expected).* (\S+)$", as_text(cls_result()), re.MULTILINE)
    assert numbers == ["2.5", "1", "1.5", "2", "3", "inf"]


def test_limits_from_toys_have_errors_and_say_how_to_repeat_them():
    errors = {"mc_error": 0.0312, "expected_errors": [0.011, 0.02, 0.03, 0.2, 0]}
    assert {
        "observed 2.500 ± 0.031",
        "expected +1σ 3.00 ± 0.20",
        "expected +2σ inf",
        "asymptotic (observed) 1.92",
        "calculator toys, because counts are low",
        "toys 4000, 2 failed",
        "seed 0",
        "merged seeds 4, 5",
    } <= set(lines(cls_result(asymptotic=1.92, merged_seeds=[4, 5], **TOYS, **errors)))


def test_a_probability_with_no_toy_beyond_is_shown_as_a_bound():
    point = {"at": 1, "cls": 0.002, "clsb": 0.001, "clb": 0.5, "cls_expected": [0.002, 0.05, 0.2, 0.5, 0.8]}
    bounds = ["cls", "clsb", "cls_expected[0]"]
    result = cls_result(interval=None, expected=None, mc_error=0.001, bounds=bounds, **point, **TOYS)
    assert {
        "observed < 0.002",
        "expected -2σ < 0.002",
        "expected -1σ 0.05",
        "CLs+b < 0.001, CLb = 0.5 (observed)",
    } <= set(lines(result))
    assert "&lt; 0.002" in as_html(result)
    bounds = ["p", "z_expected_band[3]", "z_expected_band[4]"]
    assert {
        "observed > 3.00σ < 0.00135",
        "Expected band: 1.000σ to > 3.00σ (68%), 0.000σ to > 4.00σ (95%)",
    } <= set(lines(significance_result(z=3, p=0.00135, mc_error=0.2, bounds=bounds, **TOYS)))


def test_significance_from_toys():
    result = significance_result(mc_error=0.021, p_error=0.005, asymptotic=1.25, **TOYS)
    assert {"observed (1.000 ± 0.021)σ 0.1587 ± 0.0050", "asymptotic (observed) 1.250σ"} <= set(lines(result))


@pytest.mark.parametrize(("observed", "row"), [(2, "2 to 4 0.1 0: 2"), (None, "from 18 0.1 1: inf")])
def test_distributions_are_merged_into_a_few_bins_with_the_data_marked(observed, row):
    histograms = Distributions(
        at=3, observed=observed, edges=list(range(21)), tested=[0.05] * 20, alternative=[0] * 18 + [0.5] * 2
    )
    shown = lines(cls_result(distributions=histograms))
    assert {"qtilde if mu = 3 if mu = 0", "below 2 0.1 0"} <= set(shown)
    assert [line.replace(" <- observed", "") for line in shown if "<-" in line] == [row]


def test_a_construction_shows_its_interval_beside_the_others():
    result = construction_result(
        interval=Interval(lower=0, upper=7.2771, cl=0.9, lower_at_bound=True),
        end_errors=(0, 0.024),
        gaps=[(1.28, 1.46)],
        without_nuisances=Interval(lower=0, upper=7.78, cl=0.9),
        asymptotic=Interval(lower=0.5, upper=None, cl=0.9),
        sensitivity=4.4211,
        sensitivity_error=0.11,
    )
    assert {
        "Interval for mu at 90% CL",
        "interval [0, 7.277 ± 0.024]",
        "except 1.28 to 1.46",
        "without nuisances [0, 7.78]",
        "asymptotic (profile) [0.5, inf]",
        "sensitivity 4.42 ± 0.11 (the mean upper end without signal)",
        "The lower end is the parameter's bound.",
    } <= set(lines(result))
    assert {"Interval for mu at 90% CL", "interval empty"} <= set(lines(construction_result(empty=True)))


def test_a_construction_at_one_value_gives_a_verdict():
    shown = lines(construction_result(at=3, p=0.2512, mc_error=0.011, accepted=True))
    assert {"Test of mu = 3 at 90% CL", "verdict accepted", "p-value 0.251 ± 0.011"} <= set(shown)
    shown = lines(construction_result(at=30, p=0.001, accepted=False, bounds=["p"]))
    assert {"verdict rejected", "p-value < 0.001"} <= set(shown)


def test_a_belt_is_thinned_and_keeps_both_ends():
    belt = [BeltPoint(value=i, p=0.5, observed=1, statistic=(None, 2.7), data=(0, i)) for i in range(101)]
    shown = lines(construction_result(empty=True, belt=belt))
    assert [line for line in shown if "up to" in line] == [
        f"{value} 0 to {value} up to 2.7 1 0.5" for value in range(0, 101, 10)
    ]
    assert "The JSON has all 101 points." in shown


def test_coverage_marks_what_falls_short_beyond_its_error():
    curves = {
        "fc": [{"coverage": 0.895, "error": 0.01}, {"coverage": 0.88, "error": 0.01}],
        "flip": [{"coverage": 0.85, "error": 0.01}, {"coverage": 0.95, "error": 0.01, "failed": 0.02}],
    }
    shown = lines(coverage_result(curves, mc_error=0.01, data=DataUsed(blinded=["count"])))
    assert {
        "true mu fc flip",
        "0 89.5 ± 1.0 85.0 ± 1.0 **",
        "1 88.0 ± 1.0 * 95.0 ± 1.0",
        "* Below 90% by more than its error.",
        "1 0 2",
    } <= set(shown)
    assert not [line for line in shown if line.startswith(("Mean length", "Empty", "Blind"))]


def test_summed_coverage_is_not_marked_for_rounding():
    curves = {"fc": [{"coverage": 0.9 - 1e-12, "error": 0, "mean_length": 4.25, "empty": 0.05}]}
    shown = lines(coverage_result(curves))
    assert {"0 90.00", "Mean length", "0 4.25", "Empty intervals, in %", "0 5"} <= set(shown)
    assert "*" not in "".join(shown)


def test_bias_shows_fitted_values_and_pulls():
    fitted = {"bias": 0.1234, "bias_error": 0.05, "median": 1.1, "spread": 1.5, "mean_error": 1.4}
    pulls = {"pull_mean": 0.08, "pull_mean_error": 0.03, "pull_width": None, "pull_width_error": None}
    point = BiasPoint(
        value=1, parameter="jes", true=0.5, pull_counts=[], at_bound=7, without_error=0, **fitted, **pulls
    )
    shown = lines(BiasResult(poi="mu", method="m", truth={"jes": 0.5}, pull_edges=[], points=[point]))
    assert {
        "1 jes 0.5 0.123 ± 0.050 1.1 1.5 1.4",
        "true mu parameter mean width fits at a bound",
        "1 jes 0.080 ± 0.030 - 7",
        "true nuisances jes = 0.5",
    } <= set(shown)


def test_a_model_summary_prints_like_a_result():
    summary = summarise(compile_model(counting(3, 1.5)))
    assert "Channel count (poisson, 1 bin)" in str(summary)
    assert "<table>" in summary._repr_html_()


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
    for result in (cls_result(data=data, asymptotic=2), significance_result(data=data, asymptotic=2)):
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
