"""What differs between a typed text and its correction: which words, and by which edits."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import OSA, LCSseq, Levenshtein, Postfix, Prefix

from raybench._tasks import WORD

# How many characters each kind of edit takes from the typed text and from the corrected one.
STEPS = {"swap": (2, 2), "keyboard": (1, 1), "delete": (0, 1), "insert": (1, 0)}
# The slip that each of rapidfuzz's edits repairs.
_REPAIRS = {"replace": "keyboard", "insert": "delete", "delete": "insert"}
# Finding a shortest script with swaps takes cubic time, so it is kept to stretches this short.
_LONGEST_SCRIPT = 300
_TOKEN = re.compile(r"\w+|\W")


class Edit(NamedTuple):
    kind: str
    #: In the corrected text. An insertion comes before this character.
    at: int
    typed: str


def differing_length(typed: str, meant: str) -> int:
    start = Prefix.similarity(typed, meant)
    end = Postfix.similarity(typed[start:], meant[start:])
    return max(len(typed), len(meant)) - start - end


def spoiled_words(typed: str, meant: str) -> tuple[int, int]:
    """How many of the corrected text's words were not typed, case aside, and how many it has."""
    old, new = WORD.findall(typed.lower()), WORD.findall(meant.lower())
    return len(new) - LCSseq.similarity(old, new), len(new)


def differing_words(typed: str, meant: str) -> Iterator[tuple[str, str]]:
    """The runs of words that differ, as typed and as meant."""
    old, new = _TOKEN.findall(typed), _TOKEN.findall(meant)
    return (("".join(old[a]), "".join(new[b])) for a, b in differing_runs(old, new))


def differing_runs(old: list[str], new: list[str]) -> Iterator[tuple[slice, slice]]:
    """Where two lists of words differ: each run of one, with the run that the other has there."""
    for first, second, is_same in aligned_runs(old, new):
        if not is_same:
            yield slice(first.start, first.stop), slice(second.start, second.stop)


def aligned_runs(old: list[str], new: list[str]) -> Iterator[tuple[range, range, bool]]:
    """Both lists, cut into runs that stand for each other, and whether each two are the same."""
    for is_same, group in groupby(Levenshtein.opcodes(old, new), lambda op: op.tag == "equal"):
        ops = list(group)
        first, last = ops[0], ops[-1]
        yield range(first.src_start, last.src_end), range(first.dest_start, last.dest_end), is_same


def edits(typed: str, meant: str) -> Iterator[Edit]:
    """The fewest edits that make the typed text. A long text is taken in pieces."""
    if max(len(typed), len(meant)) <= _LONGEST_SCRIPT:
        yield from _script(typed, meant, 0)
        return
    # An alignment without swaps may match one character of a swapped pair, but never two.
    blocks = Levenshtein.opcodes(typed, meant)
    for agree, group in groupby(blocks, lambda b: b.tag == "equal" and b.src_end - b.src_start > 1):
        if not agree:
            piece = list(group)
            old = typed[piece[0].src_start : piece[-1].src_end]
            new = meant[(at := piece[0].dest_start) : piece[-1].dest_end]
            if max(len(old), len(new)) <= _LONGEST_SCRIPT:
                yield from _script(old, new, at)
            else:
                for op in Levenshtein.editops(old, new):
                    wrong = "" if op.tag == "insert" else old[op.src_pos]
                    yield Edit(_REPAIRS[op.tag], at + op.dest_pos, wrong)


def _script(typed: str, meant: str, at: int) -> Iterator[Edit]:
    """The edits of one shortest script. rapidfuzz has no scripts that include swaps."""

    def leaves(kind: str, left: int) -> bool:
        taken, given = STEPS[kind]
        return (
            (kind != "swap" or (len(typed) > 1 and typed[:2] == meant[:2][::-1]))
            and len(typed) >= taken
            and len(meant) >= given
            and OSA.distance(typed[taken:], meant[given:], score_cutoff=left) == left
        )

    kind = ""
    for left in reversed(range(OSA.distance(typed, meant))):
        # Words that were added or left out stay one run, though some of their letters would match.
        if kind not in ("insert", "delete") or not leaves(kind, left):
            same = Prefix.similarity(typed, meant)
            typed, meant, at = typed[same:], meant[same:], at + same
            kind = next(kind for kind in STEPS if leaves(kind, left))
        taken, given = STEPS[kind]
        yield Edit(kind, at, typed[:taken])
        typed, meant, at = typed[taken:], meant[given:], at + given
