"""The typos in a sample of the test texts, word by word: their sort, place and extra tokens."""

import re
import string
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Postfix, Prefix

from raybench._estimate.alignment import differing_runs
from raybench._plan import Shard
from raybench._tasks import Task

#: A prediction's column, with the number of tokens in each word of the sampled examples.
PIECES = "pieces"
_SAMPLED_CHARACTERS = 250_000
_NOT_LETTERS = re.compile(r"[\W_]")
_AROUND_A_WORD = string.punctuation + "“”‘’…"
#: By the letters that an edit takes out of a word, and those that it puts in.
_SINGLE_EDITS = {(1, 1): "a letter replaced", (1, 0): "a letter left out", (0, 1): "a letter added"}
NO_LETTER, _WHOLE_WORD = "no letter changed", "the whole word"
_EXTRA_TOKENS = "no extra token", "1 extra token", "2 extra tokens", "3 or more extra tokens"


class WordTypo(NamedTuple):
    #: As it was written, in lower case. Empty unless the letters of one word changed.
    word: str
    sort: str
    place: str
    #: None where the system's tokens are not known.
    split: str | None


def sampled_words(
    task: Task, shard: Shard, examples: pa.Table, clean: pa.Table
) -> dict[int, list[str]]:
    """The words of all the inputs of evenly spaced examples, by the example's index.

    The spacing comes from the `clean` examples, so every level has the same sample.
    """
    lengths = (pc.utf8_length(task.texts(clean, field)) for field in shard.inputs)
    characters = sum(pc.sum(column).as_py() for column in lengths)
    rows = range(0, len(examples), characters // _SAMPLED_CHARACTERS + 1)
    sample = examples.take(list(rows))
    texts = zip(*(task.texts(sample, field).to_pylist() for field in shard.inputs), strict=True)
    return {at: " ".join(own).split() for at, own in zip(rows, texts, strict=True)}


def pieces_column(
    sample: dict[int, list[str]], rows: int, count: Callable[[list[str]], list[int]]
) -> pa.Array:
    """`count` gives the number of tokens in each of some words."""
    distinct = list({word for words in sample.values() for word in words})
    tokens = dict(zip(distinct, count(distinct) if distinct else [], strict=True))
    counts = {at: [tokens[word] for word in words] for at, words in sample.items()}
    return pa.array(map(counts.get, range(rows)), pa.list_(pa.int32()))


def word_typos(
    written: list[str], typed: list[str], pieces: Sequence[list[int] | None]
) -> Iterator[WordTypo]:
    """`pieces` has the tokens in each word of the two texts, where they are known."""
    before, after = pieces
    for old, new, description in _described(" ".join(written), " ".join(typed)):
        split = None
        if before and after and (len(before), len(after)) == (len(written), len(typed)):
            split = _EXTRA_TOKENS[min(max(sum(after[new]) - sum(before[old]), 0), 3)]
        yield WordTypo(*description, split)


# Models that are compared have read the same texts.
@lru_cache(maxsize=2**13)
def _described(written: str, typed: str) -> list[tuple[slice, slice, tuple[str, str, str]]]:
    before, after = written.split(), typed.split()
    runs = _differences(before, after)
    return [(old, new, _describe(before[old], after[new])) for old, new in runs]


def _differences(written: list[str], typed: list[str]) -> Iterator[tuple[slice, slice]]:
    """Words that stand for each other. Where a space went wrong, that is a run of them."""
    for old, new in differing_runs(written, typed):
        if len(written[old]) == len(typed[new]):
            for a, b in enumerate(range(new.start, new.stop), old.start):
                yield slice(a, a + 1), slice(b, b + 1)
        else:
            yield old, new


def _describe(written: list[str], typed: list[str]) -> tuple[str, str, str]:
    old, new = _NOT_LETTERS.sub("", "".join(written)), _NOT_LETTERS.sub("", "".join(typed))
    old, new = old.lower(), new.lower()
    if old == new:
        is_a_space = old and len(written) != len(typed)
        return "", "a space added or left out" if is_a_space else "case or punctuation", NO_LETTER
    word = "".join(written).lower().strip(_AROUND_A_WORD) if len(written) == 1 else ""
    if not old or not new:
        return word, "a word added or left out", _WHOLE_WORD
    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    taken, given = old[start : len(old) - end], new[start : len(new) - end]
    sort = _SINGLE_EDITS.get((len(taken), len(given)), "several edits")
    if len(taken) == 2 and taken == given[::-1]:
        sort = "two letters swapped"
    if start and end:
        return word, sort, "the middle"
    return word, sort, "the last letter" if start else "the first letter" if end else _WHOLE_WORD
