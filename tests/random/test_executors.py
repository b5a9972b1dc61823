import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import randset as rs
from randset.cli import main
from tests.random.examples import cube

SIZE = 20_000


def hulls():
    # Workers cannot import this module, so the sampler refers to nothing in it.
    return rs.RandomSet(lambda size, rng: rs.hull(rng.normal(size=(size, 4, 2))))


def results(executor):
    options = {"size": SIZE, "rng": 7, "executor": executor}
    tests = rs.box_family([0, 0], [1, 2])
    weighted = rs.RandomSet.discrete(hulls().sample(5000, rng=0))
    return [
        rs.containment(hulls() + hulls(), tests, **options).estimate.tolist(),
        rs.capacity(hulls(), tests, **options).estimate.tolist(),
        rs.containment(weighted, tests, executor=executor).estimate.tolist(),
        rs.containment(weighted.atoms[0], tests, executor=executor).estimate.tolist(),
        rs.containment_curve(hulls(), tests[0], **options).scales.tolist(),
        rs.aumann_expectation(hulls(), directions=8, **options).vertices.tolist(),
        rs.identify(hulls(), [0, 0], **options).explanation,
    ]


@pytest.fixture(scope="module")
def expected():
    return results(None)


@contextmanager
def dask_cluster():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def scheduler():
    with dask_cluster() as address:
        yield address


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        manager = rs.connect(request.getfixturevalue("scheduler"))
    else:
        manager = {"threads": ThreadPoolExecutor, "processes": ProcessPoolExecutor}[request.param](
            2
        )
    with manager as executor:
        yield executor


def test_every_executor_gives_the_same_results(expected, executor):
    assert results(executor) == expected


@pytest.mark.parametrize("threads", ["1", "2"])
def test_kernel_threads_give_the_same_results(expected, threads, monkeypatch):
    monkeypatch.setenv("RANDSET_THREADS", threads)
    assert results(None) == expected


def test_a_closure_reaches_a_spawned_process():
    task = lambda start, stop, generator: generator.random()  # noqa: E731
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = list(rs.map_chunks(task, 5, rng=0, chunk_size=2, executor=pool))
    assert there == list(rs.map_chunks(task, 5, rng=0, chunk_size=2))
    assert len(set(there)) == 3


@pytest.mark.filterwarnings("error:the executor lost")
def test_a_samplers_error_keeps_its_message(executor):
    class AwkwardError(Exception):
        def __init__(self, what, why):
            super().__init__(f"{what}: {why}")

    def failing(error_type, *arguments):
        def sampler(size, rng):
            raise error_type(*arguments)

        return rs.RandomSet(sampler)

    with pytest.raises(KeyError, match="no such regime"):
        rs.containment(failing(KeyError, "no such regime"), cube(2), executor=executor)
    with pytest.raises(Exception, match="variance: negative"):
        rs.containment(failing(AwkwardError, "variance", "negative"), cube(2), executor=executor)


@pytest.mark.parametrize("executor", ["processes", "dask"], indirect=True)
def test_a_killed_worker_changes_nothing(executor, tmp_path, recwarn):
    parent, tombstone = os.getpid(), tmp_path / "killed"

    def sampler(size, rng):
        if os.getpid() != parent and size < 4096 and not tombstone.exists():
            tombstone.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rs.hull(rng.normal(size=(size, 4, 2)))

    survived = rs.containment_curve(rs.RandomSet(sampler), cube(2), rng=1, executor=executor)
    assert tombstone.exists()
    assert np.array_equal(survived.scales, rs.containment_curve(hulls(), cube(2), rng=1).scales)
    warned = any("lost a worker" in str(warning.message) for warning in recwarn)
    assert warned == isinstance(executor, ProcessPoolExecutor)


def test_a_sampler_that_cannot_travel_is_explained():
    lock = threading.Lock()

    def sampler(size, rng):
        with lock:
            return rs.hull(np.zeros((size, 1, 2)))

    with ThreadPoolExecutor(1) as threads, ProcessPoolExecutor(1) as processes:
        assert rs.containment(rs.RandomSet(sampler), cube(2), executor=threads).estimate == 1
        with pytest.raises(ValueError, match=r"cannot be sent.*lock"):
            rs.containment(rs.RandomSet(sampler), cube(2), executor=processes)


def test_few_chunks_are_pending_and_an_interrupt_drops_them():
    started, seen = [], []

    def interrupt(stage, done, total):
        seen.append((stage, done, total))
        if done == 3:
            raise KeyboardInterrupt

    def task(start, stop, generator):
        started.append(start)

    with ThreadPoolExecutor(2) as pool, pytest.raises(KeyboardInterrupt):
        list(rs.map_chunks(task, 10**12, rng=0, executor=pool, progress=interrupt, chunk_size=1))
    assert seen == [("Simulating", done, 10**12) for done in (1, 2, 3)]
    assert len(started) <= 3 + 8


def test_an_interrupt_that_lands_in_a_finaliser_is_not_lost():
    class Unlucky:
        def __del__(self):
            raise KeyboardInterrupt

    def progress(stage, done, total):
        if done == 3:
            Unlucky()

    hook = sys.unraisablehook
    with ThreadPoolExecutor(2) as pool, pytest.raises(KeyboardInterrupt):
        list(
            rs.map_chunks(lambda *_: 0, 1000, rng=0, executor=pool, progress=progress, chunk_size=1)
        )
    assert sys.unraisablehook is hook


ENDLESS_RUN = """
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
import randset as rs

pools = {"threads": ThreadPoolExecutor, "processes": ProcessPoolExecutor}
place = sys.argv[1]
X = rs.RandomSet.from_points(lambda size, rng: rng.normal(size=(size, 12, 2)))
try:
    with pools[place](2) if place in pools else rs.connect(place or None) as executor:
        rs.capacity(
            X, rs.box([0, 0], [1, 1]), size=10**12, executor=executor,
            progress=lambda stage, done, total: done == 20 * 4096 and print("running", flush=True),
        )
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""


@pytest.mark.slow
@pytest.mark.parametrize("place", ["", "threads", "processes", "dask"])
def test_ctrl_c_ends_an_endless_run(place, request):
    argument = request.getfixturevalue("scheduler") if place == "dask" else place
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_RUN, argument], **pipes) as run:
        watchdog = threading.Timer(300, run.kill)
        watchdog.start()
        try:
            assert run.stdout.readline() == "running\n"
            run.send_signal(signal.SIGINT)
            sent = time.perf_counter()
            assert run.stdout.readline() == "interrupted\n"
            print(f"returned after {time.perf_counter() - sent:.3f} s")
            output, messages = run.communicate(timeout=60)
            assert output == ""
            # A first run also says that it is compiling.
            assert [line for line in messages.splitlines() if "Compiling" not in line] == []
        finally:
            watchdog.cancel()
            run.kill()


def test_the_command_line_runs_on_a_scheduler(scheduler, tmp_path, capsys):
    rs.save(tmp_path / "sets.npz", sets := hulls().sample(5000, rng=0))
    arguments = [str(tmp_path / "sets.npz"), "--box=-1:1,-1:1", "--json", "--scheduler", scheduler]
    assert main(["containment", *arguments]) == 0
    [row] = json.loads(capsys.readouterr().out)
    assert row["estimate"] == rs.containment(sets, cube(2)).estimate[0]


def test_a_missing_scheduler_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with (
            pytest.raises(OSError, match=f"answered at {address}"),
            rs.connect(address, timeout=0.2),
        ):
            pass
