"""The manual's script for Slurm, on a cluster that listens on loopback only."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("distributed")

PAGE = Path(__file__).resolve().parents[2] / "docs/scaling.md"

STAND_INS = f"""
python() {{ "{sys.executable}" "$@"; }}
srun() {{ shift; "$@"; }}
dask() {{
  [[ $1 == scheduler ]] && set -- "$@" --port 0
  exec "{sys.executable}" -m dask "$@" --host 127.0.0.1
}}
"""

JOB = """
import asyncio, ssl, subprocess
from pathlib import Path

import numpy as np, pytest
from distributed import Client
from distributed.comm import connect

import nearkin.dask


async def identity(address, context, timeout):
    comm = await connect(address, timeout=timeout, ssl_context=context)
    await comm.write({"op": "identity"})
    found = await comm.read()
    await comm.close()
    return found


def context_with(folder):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if folder:
        context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


(keys,) = Path().glob("keys.*")
assert not (keys.stat().st_mode | (keys / "key.pem").stat().st_mode) & 0o077
words = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=nearkin -keyout key.pem -out cert.pem"
subprocess.run(words.split(), check=True)

with Client(scheduler_file="cluster.json") as client:
    client.wait_for_workers(1, timeout=60)
    rows = np.random.default_rng(0).random((300, 4))
    graph = nearkin.dask.knn_graph(rows, block_rows=100)
    assert (graph.indices == nearkin.knn_graph(rows).indices).all()

    ((worker, facts),) = client.scheduler_info()["workers"].items()
    for address in client.scheduler.address, worker, facts["nanny"]:
        assert address.startswith("tls://127.0.0.1:")
        assert asyncio.run(identity(address, context_with(keys), 30))["type"]
        for other_key in None, Path():
            with pytest.raises((OSError, RuntimeError, asyncio.TimeoutError)):
                asyncio.run(identity(address, context_with(other_key), 0.5))
print("the job is done")
"""


def test_only_the_jobs_key_opens_the_cluster():
    keys, _, slurm = re.findall(r"^```bash\n(.*?)^```", PAGE.read_text(), re.M | re.S)
    Path("job.py").write_text(JOB)
    done = subprocess.run(
        ["timeout", "120", "bash", "-c", STAND_INS + keys + slurm],
        capture_output=True,
        text=True,
        umask=0o022,
    )
    assert (done.returncode, done.stdout) == (0, "the job is done\n"), done.stderr
    assert not list(Path().glob("keys.*"))
