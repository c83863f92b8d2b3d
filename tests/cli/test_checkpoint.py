"""Jobs that are stopped, killed and resumed, and checkpoints that must be refused."""

import json
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
SAVED = Path("saved/checkpoint")
METRICS = ["euclidean", "sqeuclidean", "cosine", "dot", "correlation", "jaccard", "manhattan"]


@pytest.fixture
def tables():
    """Small counts with ties, copies and empty rows, stored both ways."""
    generator = np.random.default_rng(0)
    table = generator.integers(1, 9, (3000, 24)) * (generator.random((3000, 24)) < 0.2)
    table[::50] = table[7]
    np.save("dense.npy", table.astype(np.float32))
    np.save("queries.npy", table[::-2] + np.eye(1500, 24))
    sparse.save_npz("sparse.npz", sparse.csr_matrix(table))
    np.savetxt("groups.txt", np.arange(3000) % 5, "%d")


@pytest.fixture
def small_blocks(nearkin):
    """Adds the least memory that a job accepts, which cuts it into the most blocks."""

    def shrink(job):
        job += " --backend cpu --threads 1"
        least = nearkin(f"{job} --memory 1", status=1).stderr.split("at least ")[1]
        return f"{job} --memory {least.strip()}"

    return shrink


def version():
    """Changes with each save."""
    return SAVED.exists() and (SAVED.stat().st_ino, SAVED.stat().st_mtime_ns)


def until_it_saves(command, job):
    before = version()
    words = f"{job} --quiet --checkpoint saved --checkpoint-seconds 0 -o out.npz"
    process = subprocess.Popen([command, *words.split()])
    while version() == before and process.poll() is None:
        time.sleep(0.0002)
    return process


def share_done(sides=1):
    """Of the pairs of blocks, read as docs/scaling.md describes the file."""
    data, at, arrays = SAVED.read_bytes(), 32, []
    for dtype in ["<i4"] * 2 * sides + ["<i8", "<i8", "u1"]:
        arrays.append(
            np.frombuffer(data, dtype, int.from_bytes(data[at : at + 8], "little"), at + 8)
        )
        at += 8 + arrays[-1].nbytes
    *_, a_cuts, b_cuts, bits = arrays
    return np.unpackbits(bits).sum() / (len(a_cuts) - 1) / (len(b_cuts) - 1)


def assert_finishes_as_unbroken(nearkin, job, options=""):
    nearkin(f"{job} {options} --checkpoint saved -o out.tsv")
    nearkin(f"{job} -o unbroken.tsv")
    assert Path("out.tsv").read_bytes() == Path("unbroken.tsv").read_bytes()


@pytest.mark.parametrize("options", ["-k 7", "--radius 0.45"])
def test_killed_at_twenty_random_moments(command, nearkin, small_blocks, options):
    np.save("many.npy", np.random.default_rng(1).random((20_000, 12), np.float32))
    job = f"graph many.npy {options}"
    slow_job, moments, shares = small_blocks(job), random.Random(2), []
    for _ in range(20):
        with until_it_saves(command, slow_job) as process:
            time.sleep(moments.uniform(0, 0.01))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        shares.append(share_done())
    assert shares == sorted(set(shares)) and shares[-1] < 1
    assert not Path("out.npz").exists()
    assert_finishes_as_unbroken(nearkin, job, slow_job.removeprefix(job))


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize("data", ["dense.npy", "sparse.npz"])
@pytest.mark.parametrize(
    "job",
    [
        *(f"graph {{}} --metric {metric}" for metric in METRICS),
        "graph {} --groups groups.txt --include-self",
        "graph {} --radius 5",
        "graph {} --radius 0.3 -k 4 --metric cosine",
        "search {} queries.npy -k 3",
    ],
)
def test_every_kind_of_job_resumes(command, nearkin, small_blocks, job, data):
    job = job.format(data)
    slow_job = small_blocks(job)
    for _ in range(3):
        with until_it_saves(command, slow_job) as process:
            process.terminate()
    assert_finishes_as_unbroken(nearkin, job, slow_job.removeprefix(job))


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize("job", ["graph dense.npy", "graph sparse.npz --radius 5"])
@pytest.mark.parametrize("backend", ["cpu", "cuda", "opencl"])
def test_it_resumes_on_any_back_end_with_other_blocks(command, nearkin, small_blocks, job, backend):
    listed = {entry["backend"]: entry for entry in json.loads(nearkin("devices --json").stdout)}
    if not listed[backend]["devices"]:
        pytest.skip(f"no {backend} device")
    with until_it_saves(command, small_blocks(job)) as process:
        process.kill()
    assert_finishes_as_unbroken(nearkin, job, f"--backend {backend}")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_a_running_job_holds_the_lock(command, nearkin, number):
    np.save("big.npy", np.random.default_rng(0).random((200_000, 16), np.float32))
    job = "graph big.npy --backend cpu --threads 1 --route exact --checkpoint saved -o out.npz"
    words = [command, *job.split(), "--progress", "--checkpoint-seconds", "1000"]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr.readline().startswith(b"progress:")
            assert "in use by another job" in nearkin(job, status=1).stderr
            assert not SAVED.exists()
        finally:
            process.send_signal(number)
    assert process.returncode == 128 + number
    assert share_done() < 1
    assert sorted(map(str, Path().rglob("*"))) == ["big.npy", "saved", str(SAVED), "saved/lock"]


@pytest.mark.usefixtures("points")
def test_damage_is_refused(nearkin):
    job = "graph points.npy --checkpoint saved -o out.npz"
    nearkin(job)
    Path("out.npz").unlink()
    whole = SAVED.read_bytes()
    places = [0, 8, 16, 32, 40, len(whole) // 2, len(whole) - 17, len(whole) - 1]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for damaged in [*flipped, *(whole[:at] for at in places), whole + b"\0"]:
        SAVED.write_bytes(damaged)
        assert "damaged" in nearkin(job, status=1).stderr
        assert SAVED.read_bytes() == damaged
    assert not Path("out.npz").exists()


@pytest.mark.parametrize(
    "other",
    [
        "graph changed.npy",
        "graph swapped.npy",
        "graph points.npy -k 6",
        "graph points.npy --include-self",
        "graph points.npy --metric sqeuclidean",
        "graph points.npy --radius 9 -k 5",
        "graph points.npy --groups groups.txt",
        "graph points.npy --max-rows 59",
        "search points.npy points.npy",
    ],
)
def test_another_job_is_refused(nearkin, points, other):
    np.save("swapped.npy", points[::-1])
    points[59, 4] = np.nextafter(points[59, 4], 9)
    np.save("changed.npy", points)
    np.savetxt("groups.txt", np.arange(60) % 5, "%d")
    nearkin("graph points.npy --checkpoint saved")
    before = SAVED.read_bytes()
    assert "from another job" in nearkin(f"{other} --checkpoint saved", status=1).stderr
    assert SAVED.read_bytes() == before


@pytest.mark.usefixtures("points")
def test_a_full_disk_keeps_the_last_save(nearkin):
    def shrink_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    job = "graph points.npy --backend cpu --checkpoint saved"
    nearkin(job)
    before = SAVED.read_bytes()
    assert "cannot write the checkpoint" in nearkin(job, status=1, preexec_fn=shrink_disk).stderr
    assert SAVED.read_bytes() == before
    assert sorted(path.name for path in SAVED.parent.iterdir()) == ["checkpoint", "lock"]


@pytest.mark.usefixtures("points")
def test_bad_options(nearkin):
    assert "folder" in nearkin("graph points.npy --checkpoint points.npy", status=1).stderr
    nearkin("graph points.npy --checkpoint-seconds 5", status=2)
    nearkin("graph points.npy --checkpoint saved --checkpoint-seconds=-1", status=2)


def test_a_checkpoint_of_version_1(nearkin, small_blocks):
    np.save("rows.npy", np.arange(3300.0).reshape(1100, 3) ** 2 % 1009)
    SAVED.parent.mkdir()
    shutil.copy(FIXTURES / "checkpoint-v1", SAVED)
    assert 0 < share_done() < 1
    job = "graph rows.npy -k 1"
    assert_finishes_as_unbroken(nearkin, job, small_blocks(job).removeprefix(job))
