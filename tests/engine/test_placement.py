import pytest

from raybench import InputError
from raybench._engine.placement import Nodes, Placement, place
from raybench._job import Resources

GIB = 2**30
HEAD, GPU_NODES = Nodes(1, cpus=0), Nodes(8, cpus=48, gpus=4)


def placed(cluster, fits=100, size=0, **resources):
    return place([size] * fits, Resources(**resources), cluster)


@pytest.mark.parametrize(("fits", "threads"), [(100, 1), (8, 1), (4, 2), (3, 2), (1, 8)])
def test_few_fits_share_out_the_cores(fits, threads):
    assert placed([Nodes(1, cpus=8)], fits).threads == threads


def test_fewer_trials_run_at_once_where_memory_is_short():
    # Each needs 1 + 6 x 0.5 = 4 GiB.
    assert placed([Nodes(1, 16, memory=16 * GIB)], size=GIB // 2) == Placement(1, 4, 0, trials=4)


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({}, Placement(workers=1, threads=1, gpus=1, trials=32)),
        ({"workers_per_trial": 8}, Placement(8, 1, 1, trials=4)),
        ({"gpus_per_worker": 0.25}, Placement(1, 1, 0.25, trials=128)),
        ({"gpus_per_worker": 0.4}, Placement(1, 1, 0.4, trials=64)),
        ({"gpus_per_worker": 0}, Placement(1, 3, 0, trials=128)),
    ],
)
def test_gpus_are_used_where_a_node_type_has_them(resources, expected):
    assert placed([HEAD, GPU_NODES], **resources) == expected


@pytest.mark.parametrize(
    ("cluster", "resources", "message"),
    [
        ([Nodes(2, 8)], {"gpus_per_worker": 1}, "no node or node type"),
        ([HEAD, GPU_NODES], {"workers_per_trial": 33}, "room for 32 workers"),
        ([HEAD], {}, "room for 0 workers"),
    ],
)
def test_what_would_wait_for_ever_is_refused(cluster, resources, message):
    with pytest.raises(InputError, match=message):
        placed(cluster, **resources)
