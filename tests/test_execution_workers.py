"""Local workers and Dask give the serial numbers, whatever dies on the way."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import distributed
import loky
import numpy as np
import psutil
import pytest

from likespec.errors import ComputationError, InputError
from likespec.execution import cluster, dispatch, pool
from likespec.execution.campaign import Campaign, Request
from likespec.execution.confinement import in_worker

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# No guard, a job in __main__ that holds a few MB, and workers that never finish if asked to hang.
SCRIPT = """
import os, signal, sys, time
import numpy as np
from likespec.execution import dispatch
from likespec.execution.campaign import Campaign, Request

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
dispatch.START_SECONDS = -1
ballast = np.zeros(400_000)
hang = sys.argv[2] == "hang"

def job(stream, size):
    if hang and size < 80:
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(600)
    return stream.random((2, size)) + ballast[0]

with Campaign(seed=1, workers=2, checkpoint=sys.argv[1], identity=str) as run:
    run.draw([Request("a", job, 460, 10)])
print(run.toys("a").tolist())
"""


def campaign(**options):
    return Campaign(seed=1, identity=str, **options)


def uniform_after(action=None):
    """A closure, so that workers need not import this file."""

    def job(stream, size):
        if action:
            action(size)
        return stream.random((2, size))

    return job


def drawn(job=None, **options):
    with campaign(**options) as run:
        run.draw([Request("a", job or uniform_after(), 460, 10)])
    return run.toys("a")


def die_once(marker):
    def action(size):
        if size == 40:
            with suppress(FileExistsError):
                marker.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)

    return action


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


@pytest.fixture(scope="module", autouse=True)
def no_workers_left():
    yield
    pool.Pool.spare(0)


@pytest.fixture(scope="module")
def dask_cluster():
    with local_cluster(2) as running:
        yield running


@pytest.fixture
def eager(monkeypatch):
    """Send even the shortest work to the pool."""
    monkeypatch.setattr(dispatch, "START_SECONDS", -1)


@pytest.fixture(params=["pool", "dask"])
def parallel(request, eager):
    if request.param == "pool":
        return {"workers": 2}
    return {"scheduler": request.getfixturevalue("dask_cluster").scheduler_address}


def test_workers_give_the_serial_numbers(parallel):
    np.testing.assert_array_equal(drawn(**parallel), drawn(workers=1))


def test_map_keeps_the_order_and_runs_elsewhere(parallel):
    with campaign(**parallel) as run:
        squares, pids = zip(*run.map(lambda item: (item**2, os.getpid()), range(500)), strict=True)
    assert squares == tuple(item**2 for item in range(500))
    assert os.getpid() not in pids


def test_a_nested_campaign_stays_in_its_worker(parallel):
    def stays(_):
        with Campaign(workers=2, identity=str) as inner:
            return set(inner.map(lambda _: time.sleep(0.01) or os.getpid(), range(3))) == {os.getpid()}

    with campaign(**parallel) as run:
        assert run.map(stays, range(2)) == [True, True]


def test_a_killed_worker_changes_nothing(parallel, tmp_path):
    toys = drawn(uniform_after(die_once(tmp_path / "died")), **parallel)
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(toys, drawn(workers=1))


@pytest.mark.parametrize("error", [InputError("first", "second"), ComputationError("no minimum")])
def test_errors_arrive_as_themselves(parallel, error):
    def fail(size):
        raise error

    with pytest.raises(type(error)) as caught:
        drawn(uniform_after(fail), **parallel)
    assert str(caught.value) == str(error)


def test_workers_that_keep_dying_are_an_error(eager):
    with pytest.raises(ComputationError, match="worker process died"):
        drawn(uniform_after(lambda size: os._exit(1)), workers=2)


def test_work_that_cannot_be_pickled_is_explained(eager):
    lock = threading.Lock()
    with pytest.raises(InputError, match="use one worker"):
        drawn(uniform_after(lambda size: lock.locked()), workers=2)


def test_long_work_starts_here_and_moves_to_a_pool_that_is_kept(tmp_path):
    pool.Pool.spare(0)
    here, moved = os.getpid(), tmp_path / "moved"

    def pid(_):
        if os.getpid() != here:
            moved.touch()
        elif not moved.exists():
            time.sleep(0.1)
        return os.getpid()

    with campaign(workers=2) as run:
        assert here in run.map(pid, range(600))
    assert moved.exists()
    workers = {child.pid for child in psutil.Process().children()}
    with campaign(workers=2) as run:
        assert set(run.map(pid, range(10))) <= workers


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_script_leaves_no_workers_and_resumes(tmp_path, ending):
    (tmp_path / "script.py").write_text(SCRIPT)
    checkpoint = tmp_path / "run.toys"
    command = [sys.executable, tmp_path / "script.py", checkpoint]
    with subprocess.Popen([*command, "hang"], stdout=subprocess.PIPE, start_new_session=True) as script:
        try:
            workers = [int(script.stdout.readline()) for _ in range(2)]
            assert eventually(lambda: checkpoint.read_bytes().count(b"\n") == 5)
            # A terminal interrupts the whole group; a kill reaches the parent alone.
            (os.killpg if ending == signal.SIGINT else os.kill)(script.pid, ending)
            assert script.wait(60) == -ending
            assert eventually(lambda: all(map(is_gone, workers)))
        except BaseException:
            os.killpg(script.pid, signal.SIGKILL)
            raise
    resumed = subprocess.run([*command, "finish"], capture_output=True, text=True, check=True)
    assert (resumed.stdout, resumed.stderr) == (f"{drawn(workers=1).tolist()}\n", "")
    assert checkpoint.read_bytes().count(b"\n") == 11


def test_a_users_own_workers_are_recognised(dask_cluster):
    with multiprocessing.get_context("spawn").Pool(1) as processes:
        assert processes.apply(in_worker)
    with loky.ProcessPoolExecutor(1) as joblib_backend:
        assert joblib_backend.submit(in_worker).result()
    with distributed.Client(dask_cluster, set_as_default=False) as client:
        assert client.submit(in_worker).result()


def test_the_client_is_never_the_default(dask_cluster):
    with campaign(scheduler=dask_cluster.scheduler_address), pytest.raises(ValueError, match="No clients"):
        distributed.default_client()


def test_a_lost_scheduler_is_an_error(capsys):
    with local_cluster(0) as empty, campaign(scheduler=empty.scheduler_address, progress=True) as run:
        assert "waiting for workers" in capsys.readouterr().err
        closing = threading.Timer(0.3, empty.close)
        closing.start()
        with pytest.raises(ComputationError, match="lost the connection"):
            run.map(abs, [1, 2])
        closing.join()


def test_an_unreachable_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            campaign(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_missing_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install "\.\[dask\]"'):
        campaign(scheduler="not an address")
