"""What is timed, against whom, and the targets. A new job is a row here and a method in each adapter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from cases import (
    Case,
    Verdict,
    check_converged,
    check_limits,
    check_minimum,
    check_same,
    check_size,
    check_toys,
)


class Entry(NamedTuple):
    """One column of times: a tool, and the method of its adapter."""

    tool: str
    task: str

    @property
    def key(self) -> str:
        return f"{self.tool}:{self.task}"


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    target: str
    check: Callable[..., Verdict]
    # Each peer, the likely fastest first, with the likespec entry that does the same work.
    peers: dict[Entry, Entry] = field(default_factory=dict)
    # Entries that are timed and shown, but enter no ratio.
    beside: tuple[Entry, ...] = ()
    # So many calls of other tasks are part of this one, so their times bound a peer's from below.
    contains: dict[str, int] = field(default_factory=dict)
    cold: bool = False  # Building and compiling are part of it too.
    # If set, each tool gets as many toys as last about so many seconds, and times are per toy.
    toys_for: float | None = None
    yardstick: Entry | None = None  # measured first; the others are checked against its answer
    one_core: bool = True
    needs: str = "twice_nll"  # a field of the reference
    usual_files: tuple[str, ...] = ()  # by default, all but the small ones
    cases: tuple[Case, ...] = ()  # in place of the published workspaces
    also_against: str | None = None  # another job, whose peers give a second ratio

    @property
    def entries(self) -> list[Entry]:
        entries = [self.yardstick, *self.peers.values(), *self.peers, *self.beside]
        return list(dict.fromkeys(filter(None, entries)))

    def select(self, workspaces: list[Case], beyond_usual: bool) -> list[Case]:
        return list(self.cases) or [
            case
            for case in workspaces
            if self.needs in case.reference
            and (
                case.name in self.usual_files
                or (not case.is_small and (beyond_usual or not self.usual_files))
            )
        ]


def _ours(task: str) -> Entry:
    return Entry("likespec", task)


def _everyone(task: str) -> dict[Entry, Entry]:
    return {Entry(tool, task): _ours(task) for tool in ("nextstat", "pyhf-jax", "pyhf-numpy")}


_FITS = _everyone("fit") | {Entry("nextstat", "fit_with_errors"): _ours("fit_with_errors")}
_FITS_IN_LIMITS = 30  # pyhf makes five for each value of the POI, NextStat two for each of some 40 values

# In the order in which they run: the times of single fits guide the jobs that follow.
JOBS = {
    job.name: job
    for job in (
        Job(
            "load",
            "Load, validate and compile",
            "10× pyhf on NumPy",
            check_size,
            {Entry("pyhf-numpy", "load"): _ours("load")},
            beside=(Entry("nextstat", "load"),),
        ),
        Job(
            "fit",
            "One fit from one start",
            "8×, and never slower (aim: 20×)",
            check_minimum,
            _FITS,
            contains={"fit": 1},
        ),
        Job(
            "fit-defaults",
            "`fit` with its defaults",
            "4× (aim: 10×)",
            check_minimum,
            dict.fromkeys(_FITS, _ours("fit_with_defaults")),
            contains={"fit": 1},
        ),
        Job(
            "limits",
            "Observed and five expected limits",
            "50×, and 15× on each file (aim: 200×)",
            check_limits,
            _everyone("limits"),
            contains={"fit": _FITS_IN_LIMITS},
            needs="limit",
        ),
        Job(
            "command",
            "Whole command, from start to printed limits",
            "3× on sbottom_A, 20× on 1Lbb",
            check_limits,
            _everyone("command"),
            contains={"fit": _FITS_IN_LIMITS, "limits": 1},
            cold=True,
            needs="limit",
            usual_files=("atlas_sbottom_A", "atlas_1Lbb"),
            also_against="limits",
        ),
        Job(
            "toys",
            "Time per toy: both fits of q̃",
            "100× (aim: 300×)",
            check_toys,
            {Entry(tool, "toys"): _ours("toys") for tool in ("pyhf-jax", "nextstat")},
            contains={"fit": 1},  # A toy has two, but they may start nearer to their minima.
            toys_for=3.0,
            yardstick=_ours("toys"),
        ),
        Job(
            "many-toys",
            "100,000 toys",
            "10× NextStat",
            check_toys,
            {Entry("nextstat", "many_toys"): _ours("many_toys")},
            yardstick=_ours("many_toys"),
            usual_files=("tutorial_2bin",),
        ),
        Job(
            "workers",
            "Time per toy on two workers and on one, not pinned, with the pool's start",
            "1.7×",
            check_same,
            {_ours("one_worker"): _ours("two_workers")},
            toys_for=20.0,
            yardstick=_ours("one_worker"),
            one_core=False,
            usual_files=("atlas_sbottom_A",),
        ),
        Job(
            "scaling",
            "Scaling with the number of bins",
            "at most 15 times the time, in under 2 GB",
            check_converged,
            beside=(_ours("generated_fit"), _ours("generated_compile_and_fit")),
            cases=tuple(Case(f"{bins:,} bins", reference={"bins": bins}) for bins in (1_000, 10_000)),
        ),
    )
}
