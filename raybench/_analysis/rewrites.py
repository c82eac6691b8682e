"""What a defence does to text that has no typos of ours, and whether that is harm."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from raybench._analysis.corrections import on_real_messages, undefended
from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._analysis.results import Results
from raybench._defenses.changes import changes
from raybench._store import Store
from raybench._tasks import WORD, Task

#: A defence that changes more of the clean words than this must be seen to gain by it.
MOST_REWRITTEN = 0.05
#: A loss on clean text that is this large is harm, even if it could be chance.
_LARGE_LOSS = 0.02


@dataclass(frozen=True)
class Rewrites:
    """Of one defence on one data set, at level 0."""

    examples: int
    rewritten: int
    #: The share of the words that became others. A change of case or punctuation is not counted.
    word_share: float
    #: How often each piece of text became each other.
    counts: Counter[tuple[str, str]]


def rewrites(results: Results, curve: Curve) -> Rewrites | None:
    """None unless the curve has a defence and level 0, and the store has those texts."""
    if not curve.name.is_defended or 0 not in curve.points:
        return None
    shard = results.plan.test_shard(curve.points[0][0].cell)
    return _rewrites(results.store, (shard.clean.key, shard.key), curve.task, shard.inputs)


@lru_cache(maxsize=16)
def _rewrites(
    store: Store, shards: tuple[str, str], task: Task, inputs: tuple[str, ...]
) -> Rewrites | None:
    clean, defended = map(store.examples, shards)
    if not clean or not defended:
        return None
    counts, rows, words = Counter[tuple[str, str]](), set(), 0
    for field in inputs:
        texts = (task.texts(table, field).to_pylist() for table in (clean, defended))
        for at, (old, new) in enumerate(zip(*texts, strict=True)):
            words += len(WORD.findall(old))
            if old != new:
                rows.add(at)
                counts.update((change.old, change.new) for change in changes(old, new))
    lost = sum(count * (_words(old) - _words(new)).total() for (old, new), count in counts.items())
    return Rewrites(len(clean), len(rows), lost / (words or 1), counts)


def harm(results: Results, curve: Curve) -> Interval | Rewrites | None:
    """If a curve's defence harms clean text: what it costs there, or else what it rewrites."""
    if not curve.name.is_defended:
        return None
    if curve.is_unlabelled:
        # An answer that a defence changes may well be one that it mends, so only labels count.
        pair = on_real_messages(results, curve)
        cost = pair.comparison.loss if pair and pair.comparison.is_judged else None
    else:
        plain = undefended(results, curve)
        cost = plain.lead(curve, 0) if plain else None
    if cost and (cost.low > 0 or cost.value >= _LARGE_LOSS):
        return cost
    found = rewrites(results, curve)
    is_justified = cost and cost.high < 0
    return found if found and found.word_share > MOST_REWRITTEN and not is_justified else None


def _words(text: str) -> Counter[str]:
    return Counter(WORD.findall(text.casefold().replace("'", "").replace("’", "")))
