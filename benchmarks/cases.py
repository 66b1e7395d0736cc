"""The models that are timed, and the checks of answers against their references."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

_FEWEST_PARAMETERS = 50
_KNOWN_TOY_CLS = {"atlas_sbottom_A": (0.33, 0.01)}  # at a POI of 1, with its tolerance
_FAILED_TOYS = 0.03
_SIGMAS = 4  # A run makes some fifty comparisons, with few toys in each.


@dataclass(frozen=True)
class Case:
    name: str
    path: Path | None = None
    reference: dict = field(default_factory=dict, compare=False)

    @property
    def limits(self) -> list[float]:
        """The observed limit, then the five expected."""
        return [self.reference["limit"], *self.reference["limit_expected"]]

    @property
    def bracket(self) -> tuple[float, float]:
        """Whole decades around all six limits. Peers need a range; likespec is told none."""
        return 10 ** math.floor(math.log10(min(self.limits))), 10 ** math.ceil(math.log10(max(self.limits)))

    @property
    def is_small(self) -> bool:
        return self.reference.get("parameters", math.inf) < _FEWEST_PARAMETERS

    @property
    def tested(self) -> float:
        """The value of the POI for toys: 1, unless the outcome there is a foregone conclusion."""
        if "limit" not in self.reference:
            return 2 * self.reference["interval_1sigma"][1] - self.reference["poi_hat"]
        return 1.0 if 0.01 < self.reference["cls"] < 0.9 else self.reference["limit"]

    def is_deeper(self, twice_nll: float) -> bool:
        return twice_nll < self.reference["twice_nll"] - self.reference["nll_tolerance"]


def published(data: Path) -> list[Case]:
    rows = json.loads((data / "histfactory-expected.json").read_text())
    return [Case(name, data / "histfactory" / f"{name}.json", row) for name, row in rows.items()]


# A check returns whether the answer is right, and a remark. NaN must fail every comparison.
# In a job with a yardstick, the checks of the other entries are also given its answer.
Verdict = tuple[bool, str]


class ToysFailedError(Exception):
    """So many fits failed that there is no answer to check."""


def check_size(case: Case, answer: dict) -> Verdict:
    right = answer["parameters"] == case.reference["parameters"]
    return right, "" if right else f"{answer['parameters']} parameters, not {case.reference['parameters']}"


def check_minimum(case: Case, answer: dict) -> Verdict:
    excess = answer["twice_nll"] - case.reference["twice_nll"]
    tolerance = max(case.reference["nll_tolerance"], 1e-3)
    if answer.get("lowest_yield", 0.0) < -1e-6:
        return False, f"-2 ln L is off by {excess:+.3g}, with a yield of {answer['lowest_yield']:.3g}"
    return excess <= tolerance, "" if abs(excess) <= tolerance else f"-2 ln L is off by {excess:+.3g}"


def check_limits(case: Case, answer: dict) -> Verdict:
    tolerance = max(case.reference["tolerance"], 0.005)

    def misses(limits: list[float | None]) -> list[float]:
        offsets = [abs((found or 0.0) / right - 1) for found, right in zip(limits, case.limits, strict=True)]
        return [offset for offset in offsets if not offset <= tolerance]

    if not (missed := misses(answer["limits"])):
        return True, ""
    remark = f"limits are off by up to {max(missed):.1%}"
    if "limits_at_nearest_minimum" in answer and not misses(answer["limits_at_nearest_minimum"]):
        return True, f"{remark}, from a minimum below the reference's; they agree with second_minima=False"
    return False, remark


def check_converged(case: Case, answer: dict) -> Verdict:
    return answer["converged"], "" if answer["converged"] else "did not converge"


def check_toys(case: Case, answer: dict, yardstick: dict | None = None) -> Verdict:
    toys, failed = answer["toys"], answer["failed"]
    if failed > _FAILED_TOYS * toys + 1:
        raise ToysFailedError(f"{failed:,} of {toys:,} toys failed")
    faults = _toy_faults(answer, yardstick) if yardstick else []
    if "cls" in answer and case.name in _KNOWN_TOY_CLS:
        known, tolerance = _KNOWN_TOY_CLS[case.name]
        if not abs(answer["cls"] - known) <= tolerance + _SIGMAS * answer["cls_error"]:
            faults.append(f"CLs should be {known}")
    summary = (
        f"{failed:,} of {toys:,} toys failed at {case.tested:.4g}, "
        f"CLs+b {answer['clsb']:.3g}, CLb {answer['clb']:.3g}"
    )
    remarks = [] if answer["redraws"] else ["auxiliary data are not redrawn, so only q̃ can be checked"]
    return not faults, "; ".join([summary, *faults, *remarks])


def _toy_faults(answer: dict, yardstick: dict) -> list[str]:
    """The observed q̃ may be that of either minimum. The tails have binomial errors, plus one toy."""
    faults, statistic = [], answer["statistics"][0]
    if not any(abs(statistic - right) <= 0.05 + 0.02 * right for right in yardstick["statistics"]):
        faults.append(f"the observed q̃ is {statistic:.3g}, not {yardstick['statistics'][0]:.3g}")
    variance = 2 / answer["toys"] + 2 / yardstick["toys"]  # Half of the toys belong to each hypothesis.
    for tail, label in (("clsb", "CLs+b"), ("clb", "CLb")) if answer["redraws"] else ():
        p = min(yardstick[tail], 1.0)
        if not abs(answer[tail] - p) <= _SIGMAS * math.sqrt(p * (1 - p) * variance) + variance:
            faults.append(f"{label} should be {p:.3g}")
    return faults


def check_same(case: Case, answer: dict, yardstick: dict | None = None) -> Verdict:
    if yardstick is None:
        return check_toys(case, answer)
    same = answer == yardstick
    return same, "the same numbers" if same else "the numbers differ from one worker's"
