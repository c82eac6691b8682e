"""The function that Tune runs for each trial, on one worker or on several under Ray Train."""

import os
import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import ray
from ray import train, tune

from raybench._batching import is_out_of_memory
from raybench._engine import failures
from raybench._engine.context import SweepContext
from raybench._engine.preflight import gpu_fault, require_store
from raybench._engine.progress import Remark
from raybench._errors import describe
from raybench._plan import Trial
from raybench._secrets import redact
from raybench._systems.worker import Ranks, Worker
from raybench._trials.runner import run_trial
from raybench._trials.supervisor import Supervisor

#: Tune would try again at once, while whatever else holds the memory still does.
_SECONDS_FOR_MEMORY = 15


def trainable(config: dict[str, str], trials: Mapping[str, Trial], context: SweepContext) -> None:
    """Tune tries again whatever is raised, so a failure that would only recur is reported."""
    trial = trials[config["fit"]]
    try:
        if context.placement(trial).workers > 1:
            _on_several(trial, context)
        else:
            sources = [other.fit.system.about.source for other in trials.values()]
            _run(trial, context, tune.report, Ranks(), sources.count(trial.fit.system.about.source))
    except Exception as error:
        if failures.may_pass(error):
            if is_out_of_memory(error):
                time.sleep(_SECONDS_FOR_MEMORY)
            raise
        tune.report(
            {
                "cause": describe(error),
                "traceback": redact(traceback.format_exc()),
                "fatal": failures.ends_the_sweep(error),
            }
        )


def _run(
    trial: Trial,
    context: SweepContext,
    report: Callable[[dict[str, Any]], None],
    ranks: Ranks,
    sharers: int = 1,
) -> None:
    require_store(context.store, context.plan_key)
    gpu = context.uses_gpu(trial)
    if gpu and (fault := gpu_fault()):
        raise failures.UnusableGpu(fault)
    supervisor = Supervisor(
        send=lambda done, notes: report({"progress": done, "notes": notes}),
        ranks=ranks,
        checkpoint_seconds=context.checkpoint_seconds,
        node=ray.get_runtime_context().get_node_id(),
        gpus=[str(one) for one in ray.get_gpu_ids()],
        versions={"ray": ray.__version__},
    )
    placement = context.placement(trial)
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


def _on_several(trial: Trial, context: SweepContext) -> None:
    from ray.train.torch import TorchTrainer
    from ray.tune.integration.ray_train import TuneReportCallback

    from raybench._engine.distributed import PrivateTorchConfig

    placement = context.placement(trial)
    # NCCL cannot join two workers that share a card.
    backend = "nccl" if placement.gpus == 1 and context.uses_gpu(trial) else "gloo"
    trainer = TorchTrainer(
        _rank,
        train_loop_config={"trial": trial, "context": context},
        torch_config=PrivateTorchConfig(backend=backend),
        scaling_config=train.ScalingConfig(
            num_workers=placement.workers,
            use_gpu=bool(placement.gpus),
            resources_per_worker=placement.bundle,
        ),
        run_config=train.RunConfig(
            storage_path=str(context.scratch()), callbacks=[TuneReportCallback()]
        ),
    )
    try:
        trainer.fit()
    except train.WorkerGroupError as error:
        # When one rank fails, the others fail too, because they lose their peer.
        for failure in error.worker_failures.values():
            if not failures.may_pass(failure):
                raise failure from error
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
    _run(trial, context, train.report, TorchRanks())
