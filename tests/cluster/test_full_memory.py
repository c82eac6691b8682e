import psutil
import pytest

from raybench._store import Store
from tests.studies import finish, manifests, start, wait_until, write_job

pytestmark = pytest.mark.cluster
#: What Ray and a tiny fit may use before Ray takes the machine for full.
ROOM = 4 * 2**30


def test_a_fit_that_ray_kills_for_memory_goes_on(tmp_path, tiny_bert):
    memory, store = psutil.virtual_memory(), Store(str(tmp_path / "store"))
    if memory.available < 1.5 * ROOM:
        pytest.skip("too little memory is free")
    variables = {
        "RAY_memory_usage_threshold": str(1 - (memory.available - ROOM) / memory.total),
        "RAYBENCH_CHECKPOINT_SECONDS": "0.5",
    }
    job = write_job(tmp_path, tiny_bert, [0], training={"epochs": 40, "batch_size": 7})
    driver = start("run", job, "--store", store, variables=variables)
    wait_until(lambda: manifests(store, "checkpoints"))
    children = psutil.Process(driver.pid).children(recursive=True)
    (worker,) = (child for child in children if child.name().startswith("ray::Implicit"))

    worker.suspend()
    ballast, piece = [], 2**27
    while len(ballast) * piece < ROOM and not psutil.wait_procs([worker], timeout=0.2)[0]:
        ballast.append(b"x" * piece)
    ballast.clear()
    if worker.is_running():
        worker.kill()

    done = finish(driver)
    assert done.returncode == 0, done.stderr
    assert "last checkpoint. Its node ran out of memory." in done.stderr
    assert [fit["record"]["resumed_at"] > 0 for fit in manifests(store, "fits").values()] == [True]
