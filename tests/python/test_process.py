"""Threads, signals, forks and the end of the interpreter."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checks import assert_same, run_python

import nearkin

# It would take hours, so a test that fails to stop it runs into its time limit.
ENDLESS = {"metric": "manhattan", "route": "exact", "backend": "cpu"}


@pytest.fixture
def many():
    return np.random.default_rng(0).random((300_000, 16), np.float32)


def test_threads_share_an_index(points):
    index = nearkin.Index(points)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda k: index.search(points[k:], k), range(1, 40)))
    for k, each in enumerate(found, 1):
        assert_same(each, nearkin.search(points, points[k:], k))


def test_progress_rises_to_one(points, capsys):
    shares = []
    nearkin.knn_graph(points, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    assert capsys.readouterr() == ("", "")
    nearkin.knn_graph(points, progress=True)
    assert "100%" in capsys.readouterr().err


def test_other_threads_run_and_a_callback_can_stop_the_search(many):
    ran = threading.Event()

    def stop_once_it_ran(share):
        if ran.is_set():
            raise LookupError

    threading.Timer(0.2, ran.set).start()
    with pytest.raises(LookupError):
        nearkin.knn_graph(many, progress=stop_once_it_ran, **ENDLESS)


def test_a_radius_that_takes_in_too_much_is_refused_early():
    rows = np.random.default_rng(0).random((2_000_000, 2), np.float32)
    with pytest.raises(MemoryError, match=r"would take about 7\d\.?\d*TiB"):
        nearkin.radius_graph(rows, 2, backend="cpu")


def test_ctrl_c():
    done = run_python(f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, knn_graph = np.random.rand(1_000_000, 16), nearkin.knn_graph
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            knn_graph(X, **{ENDLESS})
        except KeyboardInterrupt:
            print(nearkin.knn_graph([[0], [1]], k=1).indices.tolist())
    """)
    assert done.stdout == "[[1], [0]]\n"


def test_forked_children_work_whatever_the_parent_was_doing():
    done = run_python("""
        import os, signal, threading
        X = np.random.default_rng(0).random((1500, 8))
        index = nearkin.Index(X, backend="cpu")
        def work():
            graph = nearkin.knn_graph(X, backend="cpu")
            return graph.indices.tobytes() + index.search(X[:9]).indices.tobytes()
        def keep_busy():
            while True:
                work()
        expected = work()
        threading.Thread(target=keep_busy, daemon=True).start()
        for _ in range(200):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(work() != expected)
            assert os.wait()[1] == 0
        print("all agreed")
    """)
    assert done.stdout == "all agreed\n"


def test_a_forked_child_refuses_its_parents_drivers():
    done = run_python("""
        import os
        X = np.random.rand(500, 8)
        nearkin.devices()
        if os.fork() == 0:
            try:
                nearkin.knn_graph(X, backend="opencl")
            except nearkin.Error as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """)
    assert "forked" in done.stdout


def test_the_interpreter_may_end_during_a_search():
    done = run_python(f"""
        import threading, time
        X = np.random.rand(300_000, 16)
        threading.Thread(target=nearkin.knn_graph, args=[X], kwargs={ENDLESS}, daemon=True).start()
        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        last = SlowToGo()
        time.sleep(0.5)
    """)
    assert done.stderr == ""
