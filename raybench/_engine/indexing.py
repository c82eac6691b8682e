"""Embedding each corpus on the whole cluster with Ray Data, before any trial searches it."""

from functools import cache, partial

import ray.data
from ray.exceptions import RayError

from raybench._activity import advance, stage
from raybench._console import warn
from raybench._engine.context import SweepContext
from raybench._engine.failures import describe
from raybench._engine.placement import Nodes, Placement, place
from raybench._engine.quiet import quiet
from raybench._job import Resources
from raybench._plan import Trial
from raybench._systems.base import Index
from raybench._systems.worker import Worker
from raybench._trials.shards import Row


def build_indexes(trials: list[Trial], context: SweepContext, cluster: list[Nodes]) -> None:
    found = {index.key: (index, one) for one in trials if (index := one.fit.system.index)}
    for index, trial in found.values():
        if parts := index.missing_parts(context.store):
            resources = Resources(gpus_per_worker=min(context.placement(trial).gpus, 1))
            placement = place([trial.fit.system.size] * len(parts), resources, cluster)
            stage(title := f"Embedding the corpus for {trial.title.rpartition(' · ')[0]}")
            faults = []
            try:
                with quiet("ray.data"):
                    work = _work(index, parts, context, placement, context.uses_gpu(trial))
                    for done, row in enumerate(work.iter_rows(), 1):
                        faults.append(row["fault"])
                        advance(f"{title}: {done}/{len(parts)} parts")
            except RayError as error:
                faults.append(describe(error))
            if fault := next(filter(None, faults), None):
                warn(f"{title} failed ({fault}). Its trial tries the rest, on one worker.")


def _work(
    index: Index, parts: list[str], context: SweepContext, placement: Placement, gpu: bool
) -> ray.data.Dataset:
    items = ray.data.from_items([{"part": name} for name in parts], override_num_blocks=len(parts))
    items.context.enable_progress_bars = False
    items.context.max_errored_blocks = -1
    workers = min(placement.trials, len(parts))
    return items.map(
        _Builder,
        fn_constructor_args=(index, context, placement.threads, gpu),
        # An autoscaled cluster may never get all its nodes, so one worker is enough to start.
        compute=ray.data.ActorPoolStrategy(
            min_size=1, initial_size=workers, max_size=workers, max_tasks_in_flight_per_actor=1
        ),
        # A lost worker is replaced. Ray would print an error for each that it might restart.
        max_restarts=0,
        num_cpus=placement.threads,
        num_gpus=placement.gpus,
    )


class _Builder:
    """A fault is returned and not raised, since Ray would print a traceback for every part."""

    def __init__(self, index: Index, context: SweepContext, threads: int, gpu: bool) -> None:
        worker = Worker(context.store, context.scratch(), threads, gpu)
        self._builder, self._fault = cache(partial(index.builder, worker)), ""

    def __call__(self, row: Row) -> Row:
        try:
            if not self._fault:
                self._builder()(row["part"])
        except Exception as error:
            self._fault = describe(error)
        return row | {"fault": self._fault}
