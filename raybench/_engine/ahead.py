"""Using the whole cluster ahead of the trials, with Ray Data. What fails is left to its trial."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import ray.data
from ray.exceptions import RayError

from raybench._activity import advance, stage
from raybench._console import warn
from raybench._engine.context import SweepContext
from raybench._engine.nodes import away_from
from raybench._engine.placement import Placement, place
from raybench._engine.quiet import quiet
from raybench._engine.shards import tasks_for
from raybench._errors import describe
from raybench._job import Resources
from raybench._keys import make_key
from raybench._plan import Plan, Trial
from raybench._systems.abilities import Tokenising, index_of
from raybench._systems.worker import Worker
from raybench._trials.ahead import answerer, tokeniser

#: Loads what it takes on one worker, and returns a function that does one item of the work.
Start = Callable[[Worker], Callable[[Any], object]]

#: Each worker loads the model, which a handful of examples does not repay.
_FEWEST_EXAMPLES = 32


def tokenise(plan: Plan, trials: list[Trial], context: SweepContext) -> None:
    """On the cluster's cores, so that no trial does it while it holds a GPU."""
    on_gpus = [
        t for t in trials if isinstance(t.fit.system, Tokenising) and context.placement(t).gpus
    ]
    work = {
        (make_key("system", t.fit.system), shard): (t, shard) for t in on_gpus for shard in t.shards
    }
    workers = min(tasks_for(plan, (shard for _, shard in work)), context.cores_for_text)
    placement = Placement(workers=1, threads=1, gpus=0, trials=workers)
    _spread("Tokenising", tokeniser, list(work.values()), context, placement)


def build_indexes(trials: list[Trial], context: SweepContext) -> None:
    for trial in trials:
        index = index_of(trial.fit.system)
        if index and (parts := index.missing_parts(context.store)):
            resources = Resources(gpus_per_worker=min(context.placement(trial).gpus, 1))
            placement = place(
                [trial.fit.system.about.size] * len(parts), resources, [*context.cluster]
            )
            title = f"Embedding the corpus for {trial.model}"
            _spread(title, index.builder, parts, context, placement)


def share_test_sets(plan: Plan, trials: list[Trial], context: SweepContext) -> None:
    """Among the workers that would otherwise stand idle."""
    rivals = Counter(trial.fit.needs for trial in trials)
    for trial in (trial for trial in trials if trial.fit.system.about.spreads):
        placement = context.placement(trial)
        examples = max(plan.shards[key].rows for key in trial.shards)
        count = min(placement.trials, examples // _FEWEST_EXAMPLES)
        if count > 1 and placement.trials >= 2 * rivals[trial.fit.needs]:
            shares = min(count * len(trial.tests), examples // _FEWEST_EXAMPLES)
            work = [slice(at, None, shares) for at in range(shares)]
            title, pool = f"Answering on {count} workers", replace(placement, trials=count)
            _spread(title, partial(answerer, trial), work, context, pool)


def _spread(
    title: str, start: Start, items: list[Any], context: SweepContext, placement: Placement
) -> None:
    if not items:
        return
    stage(title)
    faults, workers = [], min(placement.trials, len(items))
    gpu = bool(placement.gpus) and not context.gpus_are_logical
    try:
        with quiet("ray.data"):
            work = ray.data.from_items(list(range(len(items))), override_num_blocks=len(items))
            work.context.enable_progress_bars, work.context.max_errored_blocks = False, -1
            # An autoscaled cluster may never get all its nodes, so one worker is enough to start.
            pool = ray.data.ActorPoolStrategy(
                min_size=1, initial_size=workers, max_size=workers, max_tasks_in_flight_per_actor=1
            )
            work = work.map(
                _Actor,
                fn_constructor_args=(start, items, context, placement.threads, gpu),
                compute=pool,
                # A lost worker is replaced. Ray would print an error for each restart.
                max_restarts=0,
                num_cpus=placement.threads,
                num_gpus=placement.gpus,
                label_selector=away_from(context.bad_nodes),
            )
            for row in work.iter_rows():
                faults.append(row["fault"])
                advance(f"{title}: {len(faults)}/{len(items)} parts")
    except RayError as error:
        faults.append(describe(error))
    for fault in dict.fromkeys(filter(None, faults)):
        warn(f"{title} failed ({fault}). The trial tries the rest, on its own worker.")


class _Actor:
    """A fault is returned and not raised, since Ray would print a traceback for every item."""

    def __init__(
        self, start: Start, items: list[Any], context: SweepContext, threads: int, gpu: bool
    ) -> None:
        worker = Worker(context.store, context.scratch(), threads, gpu)
        self._items, self._start = items, cache(partial(start, worker))

    def __call__(self, row: dict[str, int]) -> dict[str, str]:
        try:
            self._start()(self._items[row["item"]])
        except Exception as error:
            return {"fault": describe(error)}
        return {"fault": ""}
