"""Choosing the stored answers to ask for again, so that a few requests can show most changes."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest
from typing import TypeVar

import numpy as np
import pyarrow as pa

from raybench._answers.asking_again import Stored, answer_of
from raybench._attack import with_typos_found
from raybench._keys import request_key
from raybench._plan import Cell, Plan
from raybench._store import AnswerLog, Reply, Store
from raybench._systems.base import Loaded
from raybench._tasks import TASKS, Task, each_row
from raybench._upgrading.plans import saved_plans

T = TypeVar("T")
#: The stored answers of one shard that the sample is chosen from.
_POOL = 600
#: Where a job has new levels, this many of the store's latest plans show what it may reuse.
_OTHER_PLANS = 4


def sample_of(
    plan: Plan, loaded: Mapping[str, Loaded], log: AnswerLog, store: Store
) -> list[Stored]:
    """Each level takes its turn. `loaded` has the systems that share the log, by their fit's key.

    The order is always the same, so that `run` and `check` agree.
    """
    pools: list[list[Stored]] = []
    by_fit = plan.cells_by_fit()
    for key, system in loaded.items():
        cells, task = by_fit[key], TASKS[plan.fits[key].task]
        found = list(_tested(plan, cells, store))
        if not all(store.shard(plan.test_shard(cell).key) for cell in cells):
            # Levels nest, so a new one shares many of its texts with those that ran before.
            for other in filter(None, (saved.plan for saved in saved_plans(store)[-_OTHER_PLANS:])):
                found += _tested(other, [c for c in other.cells if c.task == task.name], store)
        pools += (_pool(system, task, *tables, log) for tables in dict(found).values())
    return list({one.key: one for one in _in_turn(pools)}.values())


def sample_of_rewrites(log: AnswerLog) -> list[Stored]:
    """For a defence: the texts that it changed take turns with those that it left."""
    groups: dict[bool, list[Stored]] = {}
    # Keys are hashes, so their order mixes the levels.
    for key, reply in sorted(log.items())[:_POOL]:
        is_changed = reply["prediction"] != reply["asked"]["text"]
        groups.setdefault(is_changed, []).append(
            Stored(key, reply["asked"], {"prediction": reply["prediction"]})
        )
    return list(_in_turn(groups.values()))


def _tested(
    plan: Plan, cells: list[Cell], store: Store
) -> Iterator[tuple[str, tuple[pa.Table, pa.Table]]]:
    """Under a name for each: the texts that the cells were tested on, and the same when clean."""
    for key, cell in {cell.prediction: cell for cell in cells}.items():
        shard = plan.test_shard(cell)
        if not (clean := store.examples(shard.clean.key)):
            continue
        yield shard.clean.key, (clean, clean)
        if noisy := store.examples(shard.key):
            yield shard.key, (noisy, clean)
        fit = store.fit(cell.fit) if plan.is_searched(cell) else None
        if searched := fit and store.prediction(fit, key):
            yield key, (with_typos_found(clean, store.table(searched)), clean)


def _pool(
    system: Loaded, task: Task, examples: pa.Table, clean: pa.Table, log: AnswerLog
) -> list[Stored]:
    """The doubtful answers take turns with the others, and within each so does every class.

    An answer is doubtful if typos changed it, or if the system was among its least sure. Such
    answers lie near a model's boundaries, and are the first to move when it is trained again.
    """
    order, is_clean = np.random.RandomState(0).permutation(len(examples)), examples.equals(clean)

    def stored() -> Iterator[tuple[Stored, Reply | None]]:
        """Each with the reply to its clean text."""
        rows = (each_row(task.inputs(table).take(order)) for table in (examples, clean))
        for example, original in zip(*rows, strict=True):
            # The clean shard stands for the texts that typos left alone.
            if is_clean or example != original:
                # An example may take a request for each label. The first stands for them all.
                request, before = system.requests(example)[0], system.requests(original)[0]
                if (key := request_key(request)) in log:
                    clean_reply = log.get(request_key(before))
                    gist = system.gist(request, log[key])
                    yield (
                        Stored(key, request, gist),
                        clean_reply and system.gist(before, clean_reply),
                    )

    found = list(islice(stored(), _POOL))
    confidences = sorted(filter(None, (one.reply.get("confidence") for one, _ in found)))
    unsure = confidences[len(confidences) // 10] if confidences else 0
    groups: dict[bool, dict[str, list[Stored]]] = {True: {}, False: {}}
    for one, before in found:
        answer, confidence = _chosen(one.reply), one.reply.get("confidence") or 1
        is_doubtful = confidence < unsure or (before is not None and _chosen(before) != answer)
        groups[is_doubtful].setdefault(answer, []).append(one)
    doubtful, others = (list(_in_turn(groups[key].values())) for key in (True, False))
    # Two in three are doubtful, while there are any.
    return list(_in_turn([doubtful[::2], others, doubtful[1::2]]))


def _chosen(reply: Reply) -> str:
    """The answer, without its confidence."""
    return json.dumps(answer_of(reply | {"confidence": None}))


def _in_turn(groups: Iterable[list[T]]) -> Iterator[T]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))
