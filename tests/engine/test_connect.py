"""Leaving Ray, and where a trial's workers listen."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.studies import finish, start, write_job

pytestmark = pytest.mark.long

#: As Tune does, it leaves object references in cycles. As the mirror does, a thread collects them.
PROGRAM = """
import gc, threading, time, ray
from raybench._engine.connect import connected

def collect():
    while ray.is_initialized():
        time.sleep(0.001)
    while cycles:
        cycles.pop()
        gc.collect()
        time.sleep(0.001)

with connected():
    cycles = [[ray.put(number)] for number in range(300)]
    for cycle in cycles:
        cycle.append(cycle)
    threading.Thread(target=collect, daemon=True).start()
print("the tables")
"""


def test_a_thread_that_collects_garbage_while_ray_shuts_down_ends_nothing():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "the tables\n"), done.stderr


def test_two_workers_on_one_machine_listen_only_on_loopback(tmp_path, tiny_bert):
    job = write_job(tmp_path, tiny_bert, [0], resources={"workers_per_trial": 2})
    driver, addresses = start("run", job, "--store", tmp_path / "store"), set()
    while driver.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(driver.pid).children(recursive=True):
                if "RayTrainWorker" in " ".join(child.cmdline()):
                    found = child.net_connections("tcp")
                    addresses |= {
                        connection.laddr.ip for connection in found if connection.status == "LISTEN"
                    }
        time.sleep(0.5)
    assert finish(driver).returncode == 0
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}


def test_embedded_ray_lacks_the_process_that_probes_metadata_services():
    """Only Ray's dashboard head calls `get_cluster_config_to_report`."""
    program = (
        "import psutil\nfrom raybench._engine.connect import connected\nwith connected():\n"
        "    print([child.cmdline()[:3] for child in psutil.Process().children()])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "raylet" in done.stdout
    assert "dashboard.py" not in done.stdout
