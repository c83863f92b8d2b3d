"""Signals, full disks, terminals, and outputs that would overwrite something."""

import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("line")
SIGNALS = pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.fixture
def start(command):
    processes = []

    def popen(words, **options):
        # The tests themselves may run under nohup.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
        processes.append(subprocess.Popen([command, *words.split()], **options))
        return processes[-1]

    yield popen
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def long_job():
    np.save("big.npy", np.random.default_rng(0).random((200_000, 16), np.float32))
    return "graph big.npy --backend cpu --threads 1 --route exact -o g.npz"


def stop(process, number):
    process.send_signal(number)
    assert process.wait(timeout=20) == 128 + number


@SIGNALS
def test_a_signal_while_waiting_for_input(start, number):
    os.mkfifo("pipe")
    process = start("graph pipe -o g.npz")
    with Path("pipe").open("w"):
        stop(process, number)
    assert files() == ["line.csv", "pipe"]


@SIGNALS
def test_a_signal_during_the_search(start, long_job, number):
    process = start(f"{long_job} --progress", stderr=subprocess.PIPE)
    assert process.stderr.readline().startswith(b"progress:")
    stop(process, number)
    assert files() == ["big.npy", "line.csv"]


@SIGNALS
def test_a_signal_while_writing(start, number):
    np.save("in.npy", np.random.default_rng(0).random((400, 2)))
    process = start("graph in.npy -k 100 --indices i.txt -o -", stdout=subprocess.PIPE)
    # The table is written, and the edge list now fills the pipe.
    assert process.stdout.read(3) == b"row"
    stop(process, number)
    assert files() == ["in.npy", "line.csv"]


def test_a_reader_that_leaves_ends_the_job_quietly(start):
    np.save("in.npy", np.random.default_rng(0).random((400, 2)))
    words = "graph in.npy -k 100 --indices i.txt -o -"
    process = start(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.read(3) == b"row"
    process.stdout.close()
    assert process.wait(timeout=20) == -signal.SIGPIPE
    assert process.stderr.read() == b""
    assert files() == ["in.npy", "line.csv"]


def test_nohup_is_respected(start):
    os.mkfifo("pipe")
    process = start("info pipe", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    with Path("pipe").open("w") as pipe:
        process.send_signal(signal.SIGHUP)
        pipe.write("1,2\n")
    assert process.wait(timeout=20) == 0


def test_a_terminal_gets_a_bar_with_the_time_left(start, long_job):
    screen, terminal = pty.openpty()
    process = start(long_job, stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"left" not in shown:
        shown += os.read(screen, 1000)
    stop(process, signal.SIGINT)
    os.close(screen)
    assert b"\r\x1b[K[" in shown


@pytest.mark.usefixtures("points")
@pytest.mark.parametrize("output", ["--distances old.txt", "-o old.npz"])
def test_a_full_disk_leaves_older_files_and_no_new_ones(nearkin, output):
    def shrink_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    old = Path(output.split()[1])
    old.write_text("old")
    words = f"graph points.npy --backend cpu --indices small.txt {output}"
    assert f"{old}: cannot write" in nearkin(words, status=1, preexec_fn=shrink_disk).stderr
    assert old.read_text() == "old"
    assert files() == ["line.csv", old.name, "points.npy"]


def test_a_failing_standard_output_is_an_error(start):
    Path("other").touch()
    with Path("other").open() as read_only:
        assert start("graph line.csv -k 1", stdout=read_only).wait() == 1


def test_an_unwritable_path_fails_before_anything_is_read(nearkin):
    assert "none/g.npz: cannot write" in nearkin("graph absent -o none/g.npz", status=1).stderr


@pytest.mark.parametrize(
    "words",
    [
        "convert line.csv ./line.csv",
        "graph line.csv -k 1 -o soft.csv",
        "graph line.csv -k 1 --stats hard.csv",
        "graph absent.csv -k 1 --ids line.csv -o line.csv",
        "graph line.csv -k 1 --indices a.txt --distances ./a.txt",
        "graph line.csv -k 1 --checkpoint . --stats checkpoint",
    ],
)
def test_an_output_never_replaces_an_input_or_another_output(nearkin, words):
    Path("soft.csv").symlink_to("line.csv")
    Path("hard.csv").hardlink_to("line.csv")
    nearkin(words, status=2)
    assert Path("line.csv").read_text() == "0\n3\n3\n7.5\n"
    assert files() == ["hard.csv", "line.csv", "soft.csv"]
