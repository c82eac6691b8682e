"""Searching many examples at once, so that the system gets all their attempts in one batch."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from random import Random

import numpy as np
import pyarrow as pa

from raybench._attack.space import Space, edits_in
from raybench._attack.strategy import strategy
from raybench._tasks import Task, replace_column

#: Raise this when a change alters what a search finds.
SEARCH_VERSION = 2
#: The columns that a search adds to a system's answers, and the prefix of those with its texts.
EDITS, QUERIES, _TYPED = "search_edits", "search_queries", "typed_"
_BROKEN = -np.inf


def with_typos_found(examples: pa.Table, answers: pa.Table) -> pa.Table:
    """The clean examples, with the texts that a search ended on."""
    for name in examples.column_names:
        if _TYPED + name in answers.column_names:
            examples = replace_column(examples, name, answers[_TYPED + name])
    return examples


@dataclass(frozen=True)
class _Variant:
    texts: dict[str, str]
    edits: int


@dataclass
class _Best:
    """Of one example: the attempt with the lowest margin so far, and the system's answer to it."""

    attempt: _Variant = field(init=False)
    answer: pa.Table = field(init=False)
    margin: float = np.inf
    queries: int = 0


def search(
    task: Task,
    examples: pa.Table,
    spaces: Sequence[Space],
    answer: Callable[[pa.Table], pa.Table],
    *,
    queries: int,
    seed: int,
) -> pa.Table:
    """For each clean example, the system's answer to the most harmful typos that were found.

    `answer` takes examples. Each example is asked about at most `queries` times, clean included.
    """
    seeds = (Random(f"{seed} {row}") for row in examples["row"].to_pylist())
    plans = [_attempts(space, queries, rng) for space, rng in zip(spaces, seeds, strict=True)]
    progress = [_Best() for _ in plans]
    waiting = {at: next(plan) for at, plan in enumerate(plans)}
    while waiting:
        asked = [(at, attempt) for at, attempts in waiting.items() for attempt in attempts]
        batch = examples.take([at for at, _ in asked])
        for name in spaces[0].texts:
            batch = replace_column(batch, name, pa.array([one.texts[name] for _, one in asked]))
        answers = answer(batch)
        margins = task.margins(task.with_gold(batch, answers)).tolist()
        for place, ((at, attempt), margin) in enumerate(zip(asked, margins, strict=True)):
            one = progress[at]
            one.queries += 1
            if margin < one.margin:
                one.attempt, one.answer, one.margin = attempt, answers.take([place]), margin
        in_order = iter(margins)
        replies = {at: list(islice(in_order, len(attempts))) for at, attempts in waiting.items()}
        unbroken = (at for at in waiting if progress[at].margin != _BROKEN)
        waiting = {at: more for at in unbroken if (more := plans[at].send(replies[at]))}

    found = pa.concat_tables(one.answer for one in progress).combine_chunks()
    for name in spaces[0].texts:
        found = found.append_column(_TYPED + name, [[p.attempt.texts[name] for p in progress]])
    found = found.append_column(EDITS, [[one.attempt.edits for one in progress]])
    return found.append_column(QUERIES, [[one.queries for one in progress]])


def _attempts(
    space: Space, queries: int, random: Random
) -> Generator[list[_Variant], list[float], None]:
    """One example's rounds, ending with an empty one. Each is sent the margins of the last."""
    [clean_margin] = yield [_Variant(space.typed(frozenset()), 0)]
    left, rounds = queries - 2, strategy(space, clean_margin, queries, random)
    moves = next(rounds, []) if space.words else []
    while moves := moves[:left]:
        margins = yield [_Variant(space.typed(one), edits_in(t for _, t in one)) for one in moves]
        left -= len(moves)
        try:
            moves = rounds.send(margins) if left else []
        except StopIteration:
            break
    # The last query is for the random typos, so that the search never does less harm than they do.
    if edits := sum(text.random_edits for text in space.texts.values()):
        yield [_Variant({name: text.random for name, text in space.texts.items()}, edits)]
    yield []
