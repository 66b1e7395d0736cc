"""Results as Markdown."""

from statistics import geometric_mean
from typing import NamedTuple

from jobs import JOBS, Entry, Job
from runner import Status, right_time
from tabulate import tabulate

Found = dict[str, dict]  # the outcomes on one model, by entry

_LEGEND = (
    "One core each. A time is the median of repeated calls, or one slow call. A ratio is the fastest right "
    "peer's time over likespec's for the same work; ≥ marks a lower bound. \"slower\" was cut off because "
    "another peer had finished. † was not run, because its fit or its compilation already takes too long."
)


class Ratio(NamedTuple):
    value: float
    is_bound: bool

    def __str__(self) -> str:
        return f"{'≥ ' if self.is_bound else ''}{_rounded(self.value)}×"


def conditions(machine: dict[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in machine.items()) + "."


def report(results: dict) -> str:
    parts = [
        conditions(results["machine"]),
        _LEGEND,
    ]
    for job in JOBS.values():
        if rows := {name: results["measurements"][name] for name in results["jobs"].get(job.name, [])}:
            table = _comparison if job.peers else _scaling
            parts += [f"## {job.title}", f"Target: {job.target}.", table(job, rows), _notes(job, rows)]
    return "\n\n".join(filter(None, parts))


def cell(outcome: dict | None) -> str:
    if outcome is None:
        return ""
    status, seconds = outcome["status"], outcome["seconds"]
    if status == Status.RIGHT:
        return duration(seconds)
    return (
        status + (f", ≥ {duration(seconds)}" if seconds else "") + (" †" if outcome.get("inferred") else "")
    )


def duration(seconds: float) -> str:
    return f"{_rounded(seconds)} s" if seconds >= 1 else f"{_rounded(1e3 * seconds)} ms"


def ratio(pairs: dict[Entry, Entry], found: Found) -> Ratio | None:
    """The worst like-for-like ratio to a peer that is right, or that might have been with more time."""
    ratios = [
        Ratio(outcome["seconds"] / time, outcome["status"] != Status.RIGHT)
        for peer, ours in pairs.items()
        if (outcome := found.get(peer.key)) and outcome["seconds"] and (time := right_time(found, ours))
    ]
    return min(ratios, default=None)


def _comparison(job: Job, rows: dict[str, Found]) -> str:
    pairings = {"ratio": job.peers}
    if job.also_against:
        ours = job.entries[0]
        pairings[f"ratio to peers' {job.also_against}"] = dict.fromkeys(JOBS[job.also_against].peers, ours)
    ratios = {name: [ratio(pairs, found) for pairs in pairings.values()] for name, found in rows.items()}
    body = [[name, *_times(job, found), *ratios[name]] for name, found in rows.items()]
    columns = [[value for value in column if value] for column in zip(*ratios.values(), strict=True)]
    means = [
        Ratio(geometric_mean(r.value for r in column), any(r.is_bound for r in column)) if column else None
        for column in columns
    ]
    gap = [""] * len(job.entries)
    body.append([f"**geometric mean** ({len(columns[0])} of {len(rows)} files)", *gap, *means])
    body.append(["**minimum**", *gap, *(min(column, default=None) for column in columns)])
    return markdown(["file", *map(_label, job.entries), *pairings], body)


def _scaling(job: Job, rows: dict[str, Found]) -> str:
    body = []
    for name, found in rows.items():
        peak = max((outcome.get("peak_bytes", 0) for outcome in found.values()), default=0)
        body.append([name, *_times(job, found), f"{peak / 1e6:.0f} MB" if peak else ""])
    small, large = (rows.get(case.name, {}) for case in job.cases)
    times = [(right_time(small, entry), right_time(large, entry)) for entry in job.entries]
    body.append(["**ratio**", *(Ratio(b / a, False) if a and b else None for a, b in times), ""])
    return markdown(["model", *map(_label, job.entries), "peak memory"], body)


def _notes(job: Job, rows: dict[str, Found]) -> str:
    return "\n".join(
        f"- {name}, {_label(entry)}: {note}"
        for name, found in rows.items()
        for entry in job.entries
        if (note := found.get(entry.key, {}).get("note"))
    )


def _times(job: Job, found: Found) -> list[str]:
    return [cell(found.get(entry.key)) for entry in job.entries]


def _label(entry: Entry) -> str:
    return f"{entry.tool} {entry.task.replace('_', ' ')}"


def _rounded(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def markdown(headers: list[str], body: list[list]) -> str:
    text = [[str(value or "") for value in row] for row in body]
    align = ["left", *["right"] * (len(headers) - 1)]
    return tabulate(text, headers, "pipe", disable_numparse=True, colalign=align)
