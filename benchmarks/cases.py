"""The models that are timed, and the checks of answers against their references."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

_FEWEST_PARAMETERS = 50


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

    def is_deeper(self, twice_nll: float) -> bool:
        return twice_nll < self.reference["twice_nll"] - self.reference["nll_tolerance"]


def published(data: Path, only: list[str]) -> list[Case]:
    rows = json.loads((data / "histfactory-expected.json").read_text())
    large = [name for name, row in rows.items() if row["parameters"] >= _FEWEST_PARAMETERS]
    for part in only:
        if not any(part in name for name in large):
            raise ValueError(f"no workspace matches {part!r}; there are {', '.join(large)}")
    return [
        Case(name, data / "histfactory" / f"{name}.json", rows[name])
        for name in large
        if not only or any(part in name for part in only)
    ]


# A check returns whether the answer is right, and a remark. NaN must fail every comparison.
Verdict = tuple[bool, str]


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
