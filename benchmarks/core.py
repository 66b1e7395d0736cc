"""Times likespec beside pyhf and NextStat, one core each, and prints Markdown tables."""

import argparse
import json
import sys
from pathlib import Path

import machine
import tables
from adapters import TOOLS
from cases import Case, published
from jobs import JOBS, Job
from runner import Runner

HERE = Path(__file__).resolve().parent


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=HERE.parents[1] / "shared" / "data", help="the reference data")
    add("--only", nargs="+", default=[], metavar="NAME", help="models whose names contain one of these")
    add("--jobs", nargs="+", choices=list(JOBS), help="by default, all")
    add("--tools", nargs="+", choices=list(TOOLS), default=list(TOOLS))
    add("--time-limit", type=float, default=20.0, metavar="SECONDS", help="for one timed call (default: 20)")
    add("-o", "--output", type=Path, default=HERE / "results.json", help="rewritten after every measurement")
    add("--update", action="store_true", help="keep what the output holds, bar what is measured again")
    add("--show", type=Path, metavar="RESULTS", help="print the tables of an earlier run, and run nothing")
    return parser


def plan(arguments: argparse.Namespace) -> dict[Case, list[Job]]:
    """By model, so that a tool builds and compiles each one once for all jobs."""
    jobs, only = [job for job in JOBS.values() if job.name in (arguments.jobs or JOBS)], arguments.only
    workspaces = published(arguments.data) if any(not job.cases for job in jobs) else []
    work: dict[Case, list[Job]] = {}
    for job in jobs:
        for case in job.select(workspaces, beyond_usual=bool(only and arguments.jobs)):
            work.setdefault(case, []).append(job)
    for part in only:
        if not any(part in case.name for case in work):
            raise ValueError(f"no model matches {part!r}; there are {', '.join(case.name for case in work)}")
    return {case: its for case, its in work.items() if not only or any(part in case.name for part in only)}


def starting_results(arguments: argparse.Namespace) -> dict:
    results = {"machine": machine.describe(), "jobs": {}, "measurements": {}}
    if not (arguments.update and arguments.output.exists()):
        return results
    earlier = json.loads(arguments.output.read_text())
    if not isinstance(earlier, dict) or earlier.get("machine") != results["machine"]:
        raise ValueError(f"{arguments.output} holds no results of this machine and these versions")
    return earlier


def save(results: dict, path: Path) -> None:
    draft = path.with_name(path.name + ".part")
    draft.write_text(json.dumps(results, indent=1))
    draft.replace(path)


def measure(work: dict[Case, list[Job]], arguments: argparse.Namespace, results: dict) -> None:
    for case, jobs in work.items():
        found = results["measurements"].setdefault(case.name, {})
        for key in {entry.key for job in jobs for entry in job.entries if entry.tool in arguments.tools}:
            found.pop(key, None)
        with Runner(case, arguments.tools, arguments.time_limit, found) as runner:
            for job in jobs:
                if case.name not in (names := results["jobs"].setdefault(job.name, [])):
                    names.append(case.name)
                for entry in runner.run(job):
                    save(results, arguments.output)
                    outcome = found[entry.key]
                    print(case.name, entry.key, tables.cell(outcome), outcome["note"], file=sys.stderr)


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    if not 0 < arguments.time_limit < float("inf"):
        parser.error("--time-limit must be a positive number")
    try:
        if arguments.show:
            print(tables.report(json.loads(arguments.show.read_text())))
            return 0
        work, results = plan(arguments), starting_results(arguments)
        save(results, arguments.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    machine.use_one_thread()
    try:
        measure(work, arguments, results)
    except KeyboardInterrupt:
        return 130
    finally:
        save(results, arguments.output)
        print(tables.report(results))
    return 0


if __name__ == "__main__":
    sys.exit(main())
