"""Writing the shards on the whole cluster with Ray Data."""

from collections.abc import Callable, Collection, Iterable, Iterator

import ray.data

from raybench._engine.nodes import away_from
from raybench._engine.preflight import require_store
from raybench._engine.quiet import quiet
from raybench._errors import AnswerError, InputError
from raybench._plan import Plan
from raybench._store import Store
from raybench._trials.shards import Mapper, ShardPart

#: Starting a worker takes seconds, which less text than this does not repay.
_CHARACTERS_A_TASK = 10**6


def tasks_for(plan: Plan, shards: Iterable[str]) -> int:
    return 1 + sum(plan.shards[key].characters for key in shards) // _CHARACTERS_A_TASK


def ray_data(
    store: Store,
    plan: Plan,
    shards: Iterable[str],
    cores: int | None = None,
    avoid: Collection[str] = (),
) -> Mapper:
    """`shards` are those that will be worked on, and `avoid` has the ids of some nodes."""
    most_tasks, plan_key = tasks_for(plan, shards), plan.key

    def mapper(
        function: Callable[[ShardPart], ShardPart], rows: list[ShardPart]
    ) -> Iterator[ShardPart]:
        def task(row: ShardPart) -> ShardPart:
            require_store(store, plan_key)
            return function(row)

        try:
            with quiet("ray.data"):
                # Ray Data's own Parquet reader and writer keep neither the order of rows nor the
                # names of files, and the reader is slow to start. So each task moves its own part.
                work = ray.data.from_items(rows, override_num_blocks=min(len(rows), most_tasks))
                work.context.enable_progress_bars = False
                work.context.raise_original_map_exception = True
                limits = ray.data.ExecutionResources.for_limits(cpu=cores)
                work.context.execution_options.resource_limits = limits
                yield from work.map(task, label_selector=away_from(avoid)).iter_rows()
        except (AnswerError, InputError, OSError) as error:
            raise getattr(error, "cause", error) from None

    return mapper
