"""Ray's private names still do what raybench needs of them."""

import inspect

import pytest
from ray._private import accelerators, services
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.autoscaler._private.kuberay.autoscaling_config import AutoscalingConfigProducer
from ray.exceptions import OutOfMemoryError, RayActorError

from raybench._engine import ray_internals
from raybench._engine.placement import Nodes, place
from raybench._job import Resources


def with_gpus(monkeypatch, **counts):
    for maker in "Nvidia", "Apple", "AMD", "Intel":
        manager = getattr(accelerators, f"{maker}GPUAcceleratorManager")
        count = counts.get(maker, 0)
        monkeypatch.setattr(manager, "get_current_node_num_accelerators", lambda n=count: n)


@pytest.mark.parametrize("maker", ["Apple", "AMD", "Intel"])
def test_a_gpu_that_training_cannot_use_is_not_counted(monkeypatch, maker):
    with_gpus(monkeypatch, **{maker: 1})
    gpus = ray_internals.embedded_resources()["num_gpus"]
    placement = place([0] * 12, Resources(), [Nodes(1, cpus=10, gpus=gpus)])
    assert (gpus, placement.gpus, placement.trials) == (0, 0, 10)


def test_the_loopback_switch_decides_the_nodes_address():
    with ray_internals.listening_on_loopback():
        assert services.get_node_ip_address() == "127.0.0.1"


def test_a_worker_killed_for_memory_counts_as_lost(monkeypatch):
    parameters = inspect.signature(RayActorManager._actor_task_failed).parameters
    assert list(parameters) == ["self", "tracked_actor_task", "exception"]

    seen = []
    monkeypatch.setattr(RayActorManager, "_actor_task_failed", lambda *given: seen.append(given[2]))
    with ray_internals.retrying_when_out_of_memory():
        RayActorManager._actor_task_failed(None, None, OutOfMemoryError("killed"))
    assert isinstance(seen[0], RayActorError)


def test_the_drivers_aws_keys_stay_out_of_a_trials_environment(monkeypatch):
    from ray.tune.execution.class_cache import _ActorClassCache

    def variables():
        return _ActorClassCache().get(type("Trial", (), {}))._default_options["runtime_env"]

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    assert "made-up" in str(variables())
    with ray_internals.keeping_aws_keys_here():
        assert "made-up" not in str(variables())


def test_idle_workers_are_kept_only_while_more_will_come_and_none_waits():
    from ray.tune.execution import tune_controller

    more_will_come = True
    with ray_internals.keeping_idle_workers(lambda: more_will_come):
        assert "_ObjectCache(" in inspect.getsource(tune_controller.TuneController.__init__)
        cache = tune_controller._ObjectCache(may_keep_one=True)
    assert all(cache.cache_object("one core", worker) for worker in "abcd")
    assert not [*cache.flush_cached_objects()]
    cache.increase_max("one core", 3)
    assert [*cache.flush_cached_objects()] == ["a"]
    cache.decrease_max("one core", 3)
    more_will_come = False
    assert [*cache.flush_cached_objects()] == ["b", "c", "d"]


def test_ray_trains_errors_share_a_class():
    from ray.train import ControllerError, WorkerGroupError

    assert all(
        issubclass(error, ray_internals.train_error())
        for error in (ControllerError, WorkerGroupError)
    )


def test_kuberays_config_is_asked_for_by_name_and_namespace():
    assert len(inspect.signature(AutoscalingConfigProducer).parameters) == 2
