"""The exact level, and the mix of edits, of texts that come with their corrections."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from rapidfuzz.distance import OSA, Levenshtein, Postfix, Prefix

from raybench._errors import InputError
from raybench._spelling.estimate import SUSPECTS, Estimate, Suspect, share_interval

# How many characters each kind of edit takes from the typed text and from the corrected one.
STEPS = {"swap": (2, 2), "keyboard": (1, 1), "delete": (0, 1), "insert": (1, 0)}
# The slip that each of rapidfuzz's edits repairs.
_REPAIRS = {"replace": "keyboard", "insert": "delete", "delete": "insert"}

#: The most characters from a text's first edit to its last. Comparing takes quadratic time.
LONGEST = 50_000
# Finding a shortest script with swaps takes cubic time, so it is kept to stretches this short.
_LONGEST_SCRIPT = 300

_TOKEN = re.compile(r"\w+|\W")


def from_corrections(typed: Sequence[str], meant: Sequence[str]) -> Estimate:
    pairs = list(zip(typed, meant, strict=True))
    for number, pair in enumerate(pairs, 1):
        if bool(pair[0].strip()) != bool(pair[1].strip()):
            raise InputError(
                f"text {number} ({''.join(pair).strip()[:40]!r}) is in only one of the two "
                "columns. Where a text needs no correction, copy it; or delete the row."
            )
        if (size := _differing_length(*pair)) > LONGEST:
            raise InputError(
                f"text {number} differs from its correction over {size:,} characters, and the "
                f"limit is {LONGEST:,}. Split it into several rows."
            )
    edits = np.array([OSA.distance(*pair) for pair in pairs])
    sizes = np.array([len(text) for text in meant])
    level = 100 * float(edits.sum() / sizes.sum())
    low, high = share_interval(edits, sizes)

    slips = Counter(slip for pair in pairs if pair[0] != pair[1] for slip in _slips(*pair))
    kinds: Counter[str] = Counter()
    for slip, count in slips.items():
        for kind in _kinds(*slip):
            kinds[kind] += count
    return Estimate(
        level=level,
        low=min(100 * low, level),
        high=max(100 * high, level),
        method="corrections",
        texts=len(pairs),
        mix={kind: kinds[kind] / (kinds.total() or 1) for kind in sorted(STEPS)},
        suspects=tuple(Suspect(*slip, count) for slip, count in slips.most_common(SUSPECTS)),
    )


def _differing_length(typed: str, meant: str) -> int:
    start = Prefix.similarity(typed, meant)
    end = Postfix.similarity(typed[start:], meant[start:])
    return max(len(typed), len(meant)) - start - end


def _slips(typed: str, meant: str) -> Iterator[tuple[str, str]]:
    """The stretches of words that differ, as typed and as meant."""
    old, new = _TOKEN.findall(typed), _TOKEN.findall(meant)
    for equal, group in groupby(Levenshtein.opcodes(old, new), lambda op: op.tag == "equal"):
        if not equal:
            ops = list(group)
            yield (
                "".join(old[ops[0].src_start : ops[-1].src_end]),
                "".join(new[ops[0].dest_start : ops[-1].dest_end]),
            )


def _kinds(typed: str, meant: str) -> Iterator[str]:
    """The edits in one slip. A long one, as in a script without spaces, is taken in stretches."""
    if max(len(typed), len(meant)) <= _LONGEST_SCRIPT:
        yield from _script(typed, meant)
        return
    # An alignment without swaps may match one character of a swapped pair, but never two.
    blocks = Levenshtein.opcodes(typed, meant)
    for agree, group in groupby(blocks, lambda b: b.tag == "equal" and b.src_end - b.src_start > 1):
        if not agree:
            stretch = list(group)
            old = typed[stretch[0].src_start : stretch[-1].src_end]
            new = meant[stretch[0].dest_start : stretch[-1].dest_end]
            if max(len(old), len(new)) <= _LONGEST_SCRIPT:
                yield from _script(old, new)
            else:
                for block in (block for block in stretch if block.tag != "equal"):
                    size = max(block.src_end - block.src_start, block.dest_end - block.dest_start)
                    yield from [_REPAIRS[block.tag]] * size


def _script(typed: str, meant: str) -> Iterator[str]:
    """The edits of one shortest script. rapidfuzz has no scripts that include swaps."""
    for left in reversed(range(OSA.distance(typed, meant))):
        while typed[:1] == meant[:1]:
            typed, meant = typed[1:], meant[1:]
        kind = next(
            kind
            for kind, (taken, given) in STEPS.items()
            if (kind != "swap" or (len(typed) > 1 and typed[:2] == meant[:2][::-1]))
            and len(typed) >= taken
            and len(meant) >= given
            and OSA.distance(typed[taken:], meant[given:], score_cutoff=left) == left
        )
        yield kind
        taken, given = STEPS[kind]
        typed, meant = typed[taken:], meant[given:]
