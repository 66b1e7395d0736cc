"""Campaigns in one process: blocks, streams, progress and confinement."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from likespec.errors import ComputationError, InputError
from likespec.execution import cores, progress
from likespec.execution.campaign import Campaign, Request, whole_blocks
from likespec.execution.confinement import in_worker


def campaign(**options):
    return Campaign(**{"seed": 1, "workers": 1, "identity": lambda: pytest.fail("not needed")} | options)


def uniform(stream, size):
    return stream.random((2, size))


def drawn(*counts, key="a", **options):
    with campaign(**options) as run:
        for count in counts:
            run.draw([Request(key, uniform, count, 10)])
        return run.toys(key)


def test_blocks_follow_the_schedule():
    with campaign() as run:
        run.draw([Request("a", lambda stream, size: np.array([[size]]), 305, 10)])
    assert run.toys("a").tolist() == [[10, 10, 20, 20, 40, 40, 80, 80, 5]]
    assert run.count("a") == 305
    assert [whole_blocks(n, 10) for n in (0, 1, 10, 21, 140, 141, 221)] == [0, 10, 10, 40, 140, 220, 300]


def test_toys_do_not_depend_on_the_rounds():
    np.testing.assert_array_equal(drawn(3, 25, 7, 101), drawn(101))


def test_seeds_keys_and_blocks_have_their_own_streams():
    values = np.concatenate([drawn(40), drawn(40, seed=2), drawn(40, key="b")], axis=None)
    assert len(set(values)) == 240


def test_streams_stay_as_old_checkpoints_know_them():
    assert drawn(20)[0, [0, 10]].tolist() == [0.9634550478770569, 0.2671414328413755]


def test_the_largest_request_for_a_key_wins():
    with campaign() as run:
        run.draw(Request(key, uniform, count, 10) for key, count in [("b", 5), ("b", 30), ("a", 0)])
    assert run.keys == ["a", "b"]
    assert run.toys("b").shape == (2, 30)
    assert run.toys("a") is None
    assert run.toys("unknown") is None
    assert run.count("unknown") == 0


def test_a_drawn_seed_repeats_the_run():
    with campaign(seed=None) as run:
        run.draw([Request("a", uniform, 15, 10)])
    assert 0 <= run.seed < 2**53
    assert run.seed != campaign(seed=None).seed
    np.testing.assert_array_equal(run.toys("a"), drawn(15, seed=run.seed))


def test_a_failed_round_leaves_the_earlier_toys():
    with campaign() as run:
        run.draw([Request("a", uniform, 15, 10)])
        with pytest.raises(ComputationError, match="columns, rows"):
            run.draw([Request("a", uniform, 40, 10), Request("b", lambda _, n: np.zeros(n), 50, 50)])
    np.testing.assert_array_equal(run.toys("a"), drawn(15))


@pytest.mark.parametrize(("options", "fault"), [({"seed": -1}, "seed"), ({"workers": 0}, "workers")])
def test_bad_options_are_refused(options, fault):
    with pytest.raises(InputError, match=fault):
        campaign(**options)


def test_jobs_have_one_blas_thread_and_the_user_keeps_theirs():
    def threads(_):
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2), campaign() as run:
        before = threads(None)
        assert run.map(threads, [0])[0] <= {1}
        assert threads(None) == before


def test_a_nested_campaign_is_silent_and_ignores_the_scheduler(capsys):
    def nested(item):
        with campaign(workers=None, scheduler="not an address", progress=True) as inner:
            inner.say("inner")
            return inner.map(abs, [item])[0]

    with campaign(progress=True) as run:
        assert run.map(nested, [-1, -2]) == [1, 2]
        run.say("outer")
    campaign().say("without progress")
    assert capsys.readouterr() == ("", "outer\n")


def test_a_users_thread_pool_counts_as_a_worker():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_worker).result()
    assert not in_worker()


def test_short_work_imports_nothing_parallel():
    script = (
        "import sys; from likespec.execution.campaign import Campaign\n"
        "with Campaign(identity=str, progress=True) as run: run.map(abs, [1, 2, 3])\n"
        "print(sorted({'loky', 'cloudpickle', 'tqdm', 'distributed'} & set(sys.modules)))"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (finished.stdout, finished.stderr) == ("[]\n", "")


def test_a_log_gets_plain_lines(monkeypatch, capsys):
    monkeypatch.setattr(progress, "BAR_DELAY", 0)
    monkeypatch.setattr(progress, "LINE_INTERVAL", 0)
    drawn(10, 20, progress=True)
    lines = capsys.readouterr().err.splitlines()
    assert [line.split(" after")[0] for line in lines] == ["10 of 10 done", "20 of 20 done"]


def test_a_terminal_gets_a_bar_that_grows_and_is_cleared(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(progress, "BAR_DELAY", 0)
    monkeypatch.setattr(sys, "stderr", Terminal())
    with campaign(progress=True) as run:
        run.draw([Request("a", uniform, 100, 100)])
        run.draw([Request("a", uniform, 200, 100)])
        run.say("a note")
    shown = sys.stderr.getvalue()
    assert shown.index("100/100") < shown.index("a note\n") < shown.rindex("200/200")
    assert shown.endswith(" \r")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"OMP_NUM_THREADS": "1"}, 16),
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "8"}, 4),
        ({"NSLOTS": "64"}, 16),
        ({"NCPUS": "many", "NSLOTS": "0"}, 16),
        ({"_CONDOR_MACHINE_AD": "slot.ad"}, 3),
        ({"_CONDOR_MACHINE_AD": "missing.ad"}, 16),
    ],
)
def test_allotted_cores(monkeypatch, tmp_path, variables, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slot.ad").write_text("TotalCpus = 2\nCpus = 3\n")
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    for name in (*cores.BATCH_VARIABLES, "_CONDOR_MACHINE_AD"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert cores.allotted_cores() == expected
