"""The function that Tune runs for each trial, on one worker or on several under Ray Train."""

import os
import pickle
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import ray
from ray import train, tune

from raybench._batching import is_out_of_memory
from raybench._engine.context import SweepContext
from raybench._engine.failures import BadNode, Failed, Fault, fault_here
from raybench._engine.nodes import away_from
from raybench._engine.preflight import require_gpu, require_store, version_check
from raybench._engine.progress import Remark
from raybench._plan import Leg, Trial
from raybench._systems.worker import Ranks, Worker
from raybench._trials.runner import run_trial
from raybench._trials.supervisor import Supervisor

#: The next attempt would start at once, while whatever else holds the memory still does.
_SECONDS_FOR_MEMORY = 15


def trainable(trials: Mapping[str, Trial], context: SweepContext) -> Callable[[Any], None]:
    """Ray sends the function whole, so it runs even on a node with another raybench, or none."""
    version_fault = None if context.is_embedded else version_check()

    def attempt(config: dict[str, Any], work: bytes) -> None:
        if version_fault and (cause := version_fault()):
            place = {"node": ray.get_runtime_context().get_node_id(), "host": socket.gethostname()}
            tune.report({"fault": {"cause": cause, "traceback": "", "blame": "node", **place}})
            raise RuntimeError(cause)
        from raybench._engine.trainable import run_attempt

        run_attempt(config, *pickle.loads(work))

    # Pickled, since only the same raybench can read it.
    work = ray.cloudpickle.dumps((trials, context))
    function: Callable[[Any], None] = tune.with_parameters(attempt, work=work)
    return function


def run_attempt(config: dict[str, Any], trials: Mapping[str, Trial], context: SweepContext) -> None:
    """A fault is reported. It is raised too if the worker is suspect, since Tune then ends that."""
    trial = trials[config["fit"]]
    if config["leg"]:
        trial = trial.for_leg(Leg(*config["leg"]))
    try:
        with _as_faults(context):
            if context.placement(trial).workers > 1:
                _on_several(trial, context, config["avoid"])
            else:
                sources = [other.fit.system.about.source for other in trials.values()]
                sharers = sources.count(trial.fit.system.about.source)
                _run(trial, context, tune.report, Ranks(), sharers)
    except Failed as failure:
        [fault] = failure.args
        tune.report({"fault": asdict(fault)})
        if fault.may_pass or fault.blame != "trial":
            raise RuntimeError(fault.cause) from None


@contextmanager
def _as_faults(context: SweepContext) -> Iterator[None]:
    try:
        yield
    except Failed:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            time.sleep(_SECONDS_FOR_MEMORY)
        raise Failed(fault_here(error, store_is_remote=not context.store.files.folder)) from None


def _run(
    trial: Trial,
    context: SweepContext,
    report: Callable[[dict[str, Any]], None],
    ranks: Ranks,
    sharers: int = 1,
) -> None:
    require_store(context.store, context.plan_key)
    if gpu := context.uses_gpu(trial):
        require_gpu()
    placement = context.placement(trial)
    supervisor = Supervisor(
        send=lambda done, notes: report({"progress": done, "notes": notes}),
        ranks=ranks,
        checkpoint_seconds=context.checkpoint_seconds,
        steps_between_reports=16 if placement.workers > 1 else 1,
        node=ray.get_runtime_context().get_node_id(),
        gpus=[str(card) for card in ray.get_gpu_ids()],
        versions={"ray": ray.__version__},
    )
    worker = Worker(
        context.store,
        context.scratch(),
        placement.threads,
        gpu,
        sharers,
        gpu_share=placement.gpus,
        logical_gpu=bool(placement.gpus) and not gpu,
        note=lambda text: supervisor.note(Remark(text)),
    )
    run_trial(trial, worker, supervisor)


def _on_several(trial: Trial, context: SweepContext, avoid: list[str]) -> None:
    from ray.train.torch import TorchTrainer
    from ray.tune.integration.ray_train import TuneReportCallback

    from raybench._engine.distributed import PrivateTorchConfig

    placement = context.placement(trial)
    # NCCL cannot join two workers that share a card.
    backend = "nccl" if placement.gpus == 1 and context.uses_gpu(trial) else "gloo"
    trainer = TorchTrainer(
        _rank,
        train_loop_config={"trial": trial, "context": context, "version_fault": version_check()},
        torch_config=PrivateTorchConfig(backend=backend),
        scaling_config=train.ScalingConfig(
            num_workers=placement.workers,
            use_gpu=bool(placement.gpus),
            resources_per_worker=placement.bundle,
            label_selector=away_from(avoid) or None,
        ),
        run_config=train.RunConfig(
            storage_path=str(context.scratch()), callbacks=[TuneReportCallback()]
        ),
    )
    try:
        trainer.fit()
    except train.WorkerGroupError as error:
        failures = error.worker_failures.values()
        faults: list[Fault] = [each.args[0] for each in failures if isinstance(each, Failed)]
        # When one rank fails, the others fail too, because they lose their peer.
        for fault in faults:
            if fault.blame != "trial" or not fault.may_pass:
                raise Failed(fault) from None
        raise


def _rank(config: dict[str, Any]) -> None:
    from raybench._engine.distributed import TorchRanks

    trial, context = config["trial"], config["context"]
    # Accelerate would give the distributed wrapper the card whose number is the local rank. That
    # is the wrong one when ranks share a card, so let the wrapper follow the model instead.
    os.environ["ACCELERATE_BYPASS_DEVICE_MAP"] = "true"
    if not context.uses_gpu(trial):
        # Ray Train points Accelerate at the worker's GPU, even a logical one.
        os.environ.pop("ACCELERATE_TORCH_DEVICE", None)
    with _as_faults(context):
        if cause := config["version_fault"]():
            raise BadNode(cause)
        _run(trial, context, train.report, TorchRanks())
