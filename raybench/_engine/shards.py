"""Spreading the work on shards over the cluster with Ray Data."""

from collections.abc import Callable, Iterable, Iterator

import ray.data

from raybench._activity import advance, stage
from raybench._console import warn
from raybench._engine.context import SweepContext
from raybench._engine.failures import describe
from raybench._engine.preflight import require_store
from raybench._engine.quiet import quiet
from raybench._errors import AnswerError, InputError
from raybench._plan import Plan, Trial, make_key
from raybench._store import Store
from raybench._systems.worker import Worker
from raybench._trials.shards import Mapper, Row

#: Starting a worker takes seconds, which less text than this does not repay.
_CHARACTERS_A_TASK = 10**6


def ray_data(store: Store, plan: Plan, shards: Iterable[str]) -> Mapper:
    """`shards` are those that will be worked on."""
    most_tasks = 1 + sum(plan.shards[key].characters for key in shards) // _CHARACTERS_A_TASK
    plan_key = plan.key

    def mapper(function: Callable[[Row], Row], rows: list[Row]) -> Iterator[Row]:
        def task(row: Row) -> Row:
            require_store(store, plan_key)
            return function(row)

        try:
            with quiet("ray.data"):
                # Ray Data's own Parquet reader and writer keep neither the order of rows nor the
                # names of files, and the reader is slow to start. So each task moves its own part.
                work = ray.data.from_items(rows, override_num_blocks=min(len(rows), most_tasks))
                work.context.enable_progress_bars = False
                work.context.raise_original_map_exception = True
                yield from work.map(task).iter_rows()
        except (AnswerError, InputError, OSError) as error:
            raise getattr(error, "cause", error) from None

    return mapper


def prepare_ahead(plan: Plan, trials: list[Trial], context: SweepContext) -> None:
    """Tokenise on all the cluster's cores, so that no trial does it while it holds a GPU."""
    work = {(make_key("system", t.fit.system), shard): t for t in trials for shard in t.shards}
    jobs = [(trial, shard) for (_, shard), trial in work.items()]

    def prepare(row: Row) -> Row:
        from raybench._trials.runner import prepare_shard

        try:
            prepare_shard(*jobs[row["index"]], Worker(context.store, context.scratch()))
        except Exception as error:  # One model's fault must not stop the other models' trials.
            return row | {"fault": describe(error)}
        return row | {"fault": ""}

    stage("Tokenising")
    rows = [{"index": index} for index in range(len(jobs))]
    mapper = ray_data(context.store, plan, (shard for _, shard in jobs))
    faults = {}
    for done, row in enumerate(mapper(prepare, rows), 1):
        if row["fault"]:
            faults[row["fault"]] = jobs[row["index"]][0].title
        advance(f"Tokenising: {done}/{len(jobs)} shards")
    for fault, title in faults.items():
        warn(f"{title}: tokenising ahead failed ({fault}). The trial tries it on its GPU's node.")
