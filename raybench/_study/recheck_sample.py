"""Choosing the stored answers to ask for again: first those most likely to show a change, then
enough at random to find any change that could turn a check, and then the rest."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, zip_longest
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from raybench._answers.asking_again import Stored, answer_of
from raybench._attack import with_typos_found
from raybench._keys import request_key
from raybench._plan import Cell, Plan
from raybench._plan.saved_plans import saved_plans
from raybench._store import AnswerLog, Store
from raybench._systems.base import Loaded
from raybench._tasks import TASKS, Task, each_row

T = TypeVar("T")
#: How often a change that could turn a check may escape.
_MISS_RATE = 0.01
#: The likeliest answers to show a change are this many, chosen among so many of each shard.
_TELLING, _POOL = 48, 600
#: No more of one shard's answers are ever cheap to ask for.
_MOST_OF_A_SHARD = 20_000
#: Where a job has new levels, this many of the store's latest plans show what it may reuse.
_OTHER_PLANS = 4


class Sample(NamedTuple):
    stored: list[Stored]
    #: How many of them, from the first, the job's checks need.
    needed: int


class _Tested(NamedTuple):
    """The texts that some cells were tested on, and the same when clean."""

    examples: pa.Table
    clean: pa.Table


def sample_of(
    plan: Plan,
    loaded: Mapping[str, Loaded],
    log: AnswerLog,
    store: Store,
    margins: Mapping[Cell, float],
) -> Sample:
    """`loaded` has the systems that share the log, by their fit's key.

    The order is always the same, so that `run` and `check` agree.
    """
    pools, needed, rest = list[list[Stored]](), list[Stored](), list[Stored]()
    by_fit = plan.cells_by_fit()
    for key, system in loaded.items():
        cells, task = by_fit[key], TASKS[plan.fits[key].task]
        tested = dict(_tested(plan, cells, store))
        if not all(store.shard(plan.test_shard(cell).key) for cell in cells):
            # Levels nest, so a new one shares many of its texts with those that ran before.
            for other in filter(None, (saved.plan for saved in saved_plans(store)[-_OTHER_PLANS:])):
                alike = [cell for cell in other.cells if cell.task == task.name]
                tested.update(_tested(other, alike, store))
        for name, (examples, clean) in tested.items():
            checked = (cell for cell in cells if cell in margins and name in _names(plan, cell))
            share = max((_share_to_ask(plan, cell, margins[cell]) for cell in checked), default=0)
            count = math.ceil(share * len(examples))
            order = np.random.RandomState(0).permutation(len(examples))
            stored = _stored(
                system, task, examples.take(order[: max(count, _MOST_OF_A_SHARD)]), log
            )
            before = _stored(system, task, clean.take(order[:_POOL]), log)
            pools.append(_pool(system, stored, before, is_clean=examples is clean))
            needed += filter(None, stored[:count])
            rest += filter(None, stored)
    return _in_order(pools, needed, rest)


def sample_of_rewrites(plan: Plan, log: AnswerLog, margins: Mapping[Cell, float]) -> Sample:
    """For a defence: the texts that it changed take turns with those that it left."""
    # Keys are hashes, so their order is random, and mixes the levels.
    stored = [Stored(key, reply["asked"], reply) for key, reply in sorted(log.items())]
    pools: dict[bool, list[Stored]] = {}
    for text in stored[:_POOL]:
        pools.setdefault(text.reply["prediction"] != text.request["text"], []).append(text)
    share = max((_share_to_ask(plan, *margin) for margin in margins.items()), default=0)
    return _in_order(pools.values(), stored[: math.ceil(share * len(stored))], stored)


def _share_to_ask(plan: Plan, cell: Cell, margin: float) -> float:
    """Of a cell's answers, so that a random sample meets one of any that move it by the margin."""
    test = plan.datasets[cell.dataset].test
    # Macro F1 moves fastest in the rarest class, and an answer counts in two classes.
    examples = min(test.rows, len(test.counts) * min(test.counts.values(), default=0) or test.rows)
    changed_answers = max(math.ceil(margin * examples / 2), 1)
    return 1 if changed_answers == 1 else float(1 - _MISS_RATE ** (1 / changed_answers))


def _in_order(pools: Iterable[list[Stored]], needed: list[Stored], rest: list[Stored]) -> Sample:
    telling = list(_in_turn(pools))[:_TELLING]
    first = {stored.key: stored for stored in (*telling, *needed)}
    every = first | {stored.key: stored for stored in rest}
    return Sample(list(every.values()), len(first) if needed else 0)


def _names(plan: Plan, cell: Cell) -> list[str]:
    """Of the texts that a cell's score rests on. Without labels, the clean ones give the gold."""
    shard = plan.test_shard(cell)
    own = cell.prediction if plan.is_searched(cell) else shard.key
    return [own, shard.clean.key] if cell.scored_task.is_unlabelled else [own]


def _tested(plan: Plan, cells: list[Cell], store: Store) -> Iterator[tuple[str, _Tested]]:
    for key, cell in {cell.prediction: cell for cell in cells}.items():
        shard = plan.test_shard(cell)
        if not (clean := store.examples(shard.clean.key)):
            continue
        yield shard.clean.key, _Tested(clean, clean)
        if shard != shard.clean and (noisy := store.examples(shard.key)):
            yield shard.key, _Tested(noisy, clean)
        fit = store.fit(cell.fit) if plan.is_searched(cell) else None
        if searched := fit and store.prediction(fit, key):
            yield key, _Tested(with_typos_found(clean, store.table(searched)), clean)


def _stored(system: Loaded, task: Task, examples: pa.Table, log: AnswerLog) -> list[Stored | None]:
    """An example may take a request for each label. The first stands for them all."""
    requests = [system.requests(example)[0] for example in each_row(task.inputs(examples))]
    keyed = zip(map(request_key, requests), requests, strict=True)
    return [Stored(key, request, log[key]) if key in log else None for key, request in keyed]


def _pool(
    system: Loaded, stored: list[Stored | None], clean: list[Stored | None], *, is_clean: bool
) -> list[Stored]:
    """The doubtful answers take turns with the others, and within each so does every class.

    An answer is doubtful if typos changed it, or if the system was among its least sure. Such
    answers lie near a model's boundaries, and are the first to move when it is trained again.
    """

    def chosen(stored: Stored) -> str:
        gist = system.gist(stored.request, stored.reply)
        return json.dumps(answer_of(gist, with_confidence=False))

    # The clean shard stands for the texts that typos left alone.
    found = [
        (noisy, before, system.gist(noisy.request, noisy.reply).get("confidence") or 1)
        for noisy, before in zip(stored, clean, strict=False)
        if noisy and (is_clean or noisy != before)
    ]
    unsure = sorted(confidence for *_, confidence in found)[len(found) // 10] if found else 0
    groups: dict[bool, dict[str, list[Stored]]] = {True: {}, False: {}}
    for noisy, before, confidence in found:
        is_doubtful = confidence < unsure or (
            before is not None and chosen(before) != chosen(noisy)
        )
        groups[is_doubtful].setdefault(chosen(noisy), []).append(noisy)
    doubtful, others = (list(_in_turn(groups[key].values())) for key in (True, False))
    # Two in three are doubtful, while there are any.
    return list(_in_turn([doubtful[::2], others, doubtful[1::2]]))


def _in_turn(groups: Iterable[list[T]]) -> Iterator[T]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))
