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
#: The columns that a search adds to a system's answers.
EDITS, QUERIES, BROKE = "search_edits", "search_queries", "search_broke"
#: Starts the name of each column that holds the texts which a search ended on.
_TYPED = "typed_"
#: The margin of a wrong answer.
_BROKEN = -np.inf
#: Among hundreds of attempts, a system that varies gives some wrong answers by chance. So a wrong
#: answer counts only if it comes this many times more.
_CONFIRMATIONS = 2
#: Margins this close are the same, since a model's rounding depends on its batch.
_SAME_MARGIN = 1e-3
#: Takes examples and how often they have been asked before, and gives fresh answers to them.
AnswerAgain = Callable[[pa.Table, int], pa.Table]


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
    answer_again: AnswerAgain | None = None,
) -> pa.Table:
    """For each clean example, the system's answer to the most harmful typos that were found.

    `answer` takes examples. Each example is tried in at most `queries` forms, clean included.
    A system that may vary by chance needs `answer_again`.
    """
    seeds = (Random(f"{seed} {row}") for row in examples["row"].to_pylist())
    plans = [_attempts(space, queries, rng) for space, rng in zip(spaces, seeds, strict=True)]
    progress = [_Best() for _ in plans]
    waiting = {at: next(plan) for at, plan in enumerate(plans)}
    has_varied = False
    while waiting:
        asked = [(at, attempt) for at, attempts in waiting.items() for attempt in attempts]
        batch = _typed(examples, asked)
        answers = answer(batch)
        margins = _margins(task, batch, answers)
        if answer_again:
            has_typos = np.array([attempt.edits > 0 for _, attempt in asked])
            answers = _confirmed(task, batch, answers, has_typos, answer_again)
            margins, at_first = _margins(task, batch, answers), margins
            has_varied |= not np.allclose(margins, at_first, atol=_SAME_MARGIN)
        for place, ((at, attempt), margin) in enumerate(zip(asked, margins, strict=True)):
            best = progress[at]
            best.queries += 1
            if margin < best.margin:
                best.attempt, best.answer, best.margin = attempt, answers.take([place]), margin
        in_order = iter(margins)
        replies = {at: list(islice(in_order, len(attempts))) for at, attempts in waiting.items()}
        unbroken = (at for at in waiting if progress[at].margin != _BROKEN)
        waiting = {at: more for at in unbroken if (more := plans[at].send(replies[at]))}

    found = pa.concat_tables(best.answer for best in progress).combine_chunks()
    if answer_again and has_varied:
        # These answers were picked for being bad, or for being right at last, so they are biased.
        ended_on = _typed(examples, list(enumerate(best.attempt for best in progress)))
        found = answer_again(ended_on, _CONFIRMATIONS + 1)
    found = found.append_column(BROKE, [[best.margin == _BROKEN for best in progress]])
    for name in spaces[0].texts:
        found = found.append_column(_TYPED + name, [[p.attempt.texts[name] for p in progress]])
    found = found.append_column(EDITS, [[best.attempt.edits for best in progress]])
    return found.append_column(QUERIES, [[best.queries for best in progress]])


def _typed(examples: pa.Table, attempts: Sequence[tuple[int, _Variant]]) -> pa.Table:
    """Each attempt comes with the index of its example."""
    batch = examples.take([at for at, _ in attempts])
    for name in attempts[0][1].texts:
        batch = replace_column(batch, name, pa.array([tried.texts[name] for _, tried in attempts]))
    return batch


def _margins(task: Task, examples: pa.Table, answers: pa.Table) -> list[float]:
    return list(task.margins(task.with_gold(examples, answers)).tolist())


def _confirmed(
    task: Task, examples: pa.Table, answers: pa.Table, has_typos: np.ndarray, again: AnswerAgain
) -> pa.Table:
    """The answers, with each one that is in doubt replaced by that of a later asking."""
    for asking in range(1, _CONFIRMATIONS + 1):
        is_wrong = np.equal(_margins(task, examples, answers), _BROKEN)
        # Without labels, the first answer to the clean text is the gold, and may itself be chance.
        rows = np.flatnonzero(np.where(has_typos, is_wrong, asking == 1))
        if len(rows):
            order = np.arange(len(answers))
            order[rows] = len(answers) + np.arange(len(rows))
            both = [answers, again(examples.take(rows), asking)]
            answers = pa.concat_tables(both, promote_options="default").take(order)
    return answers


def _attempts(
    space: Space, queries: int, random: Random
) -> Generator[list[_Variant], list[float], None]:
    """One example's rounds, ending with an empty one. Each is sent the margins of the last."""
    [clean_margin] = yield [_Variant(space.typed(frozenset()), 0)]
    left, rounds = queries - 2, strategy(space, clean_margin, queries, random)
    moves = next(rounds, []) if space.words else []
    while moves := moves[:left]:
        margins = yield [
            _Variant(space.typed(tried), edits_in(t for _, t in tried)) for tried in moves
        ]
        left -= len(moves)
        try:
            moves = rounds.send(margins) if left else []
        except StopIteration:
            break
    # The last query is for the random typos, so that the search never does less harm than they do.
    if edits := sum(text.random_edits for text in space.texts.values()):
        yield [_Variant({name: text.random for name, text in space.texts.items()}, edits)]
    yield []
