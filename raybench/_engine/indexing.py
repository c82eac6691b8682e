"""Embedding each corpus on the whole cluster with Ray Data, before any trial searches it."""

from collections.abc import Callable
from contextlib import suppress

import ray.data
from ray.exceptions import RayError

from raybench._activity import advance, stage
from raybench._engine.context import SweepContext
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
            # If this fails, the trial embeds the missing parts itself.
            with quiet("ray.data"), suppress(RayError):
                work = _work(index, parts, context, placement, context.uses_gpu(trial))
                for done, _ in enumerate(work.iter_rows(), 1):
                    advance(f"{title}: {done}/{len(parts)} parts")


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
    """A part that fails is left to the trial, which meets the same fault and reports it."""

    def __init__(self, index: Index, context: SweepContext, threads: int, gpu: bool) -> None:
        self._build: Callable[[str], object] | None = None
        with suppress(Exception):
            self._build = index.builder(Worker(context.store, context.scratch(), threads, gpu))

    def __call__(self, row: Row) -> Row:
        if self._build:
            try:
                self._build(row["part"])
            except Exception:
                self._build = None
        return row
