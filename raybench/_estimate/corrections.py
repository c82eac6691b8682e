"""The exact level, and the mix of edits, of texts that come with their corrections."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import OSA

from raybench._errors import InputError
from raybench._estimate import alignment
from raybench._estimate.estimate import SUSPECTS, Estimate, Suspect, share_interval
from raybench._estimate.pairing import check_pairs
from raybench._estimate.slips import subject

#: The most characters from a text's first edit to its last. Comparing takes quadratic time.
LONGEST = 50_000
SUBJECTS = ("letter", "case", "space", "punctuation")


def from_corrections(typed: Sequence[str], meant: Sequence[str]) -> Estimate:
    # A space at a line's end is the file's doing, and no typo.
    typed, meant = ([text.strip() for text in texts] for texts in (typed, meant))
    pairs = list(zip(typed, meant, strict=True))
    check_pairs(typed, meant)
    for number, pair in enumerate(pairs, 1):
        # The other way round is a real outcome: a recogniser that heard nothing.
        if pair[0] and not pair[1]:
            raise InputError(
                f"text {number} ({pair[0][:40]!r}) has no correction. Where a text needs none, "
                "copy it; or delete the row."
            )
        if (size := alignment.differing_length(*pair)) > LONGEST:
            raise InputError(
                f"text {number} differs from its correction over {size:,} characters, and the "
                f"limit is {LONGEST:,}. Split it into several rows."
            )
    edits = np.array([OSA.distance(*pair) for pair in pairs])
    sizes = np.array([len(text) for text in meant])
    level = 100 * float(edits.sum() / sizes.sum())
    low, high = share_interval(edits, sizes)

    kinds, subjects, suspects = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for wrong, right in (pair for pair in pairs if pair[0] != pair[1]):
        suspects.update(alignment.differing_words(wrong, right))
        for edit in alignment.edits(wrong, right):
            kinds[edit.kind] += 1
            subjects[subject(edit, right)] += 1
    spoiled, words = np.sum([alignment.spoiled_words(*pair) for pair in pairs], axis=0)
    return Estimate(
        level=level,
        low=min(100 * low, level),
        high=max(100 * high, level),
        method="corrections",
        texts=len(pairs),
        mix={kind: kinds[kind] / (kinds.total() or 1) for kind in sorted(alignment.STEPS)},
        suspects=tuple(Suspect(*slip, count) for slip, count in suspects.most_common(SUSPECTS)),
        words_spoiled=float(spoiled / (words or 1)),
        subjects={name: subjects[name] / (subjects.total() or 1) for name in SUBJECTS},
        level_of_words=100 * sum(OSA.distance(*map(_words, pair)) for pair in pairs) / sizes.sum(),
        texts_untouched=float((edits == 0).mean()),
    )


def _words(text: str) -> str:
    """Without case, punctuation and spacing."""
    return "".join(filter(str.isalnum, text.lower()))
