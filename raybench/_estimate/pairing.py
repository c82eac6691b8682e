"""Whether texts and their corrections belong together."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from raybench._errors import InputError

#: Each text is also compared with the corrections of this many rows before it and after it.
_NEIGHBOURS = 3
#: Only this many characters of a text are compared.
_COMPARED = 200
#: Unrelated texts are under 0.5 alike, and related ones over 0.7.
_ALIKE, _CLEAR_LEAD = 0.7, 0.25
#: It is no chance if this many texts in a row each match another row's correction.
_RUN = 3


def check_pairs(typed: Sequence[str], meant: Sequence[str]) -> None:
    old, new = ([text[:_COMPARED].lower() for text in texts] for texts in (typed, meant))

    def likeness(shift: int) -> np.ndarray:
        shifted = new[shift % len(new) :] + new[: shift % len(new)]
        return np.asarray(cpdist(old, shifted, scorer=Indel.normalized_similarity))

    own = likeness(0)
    for shift in (sign * step for step in range(1, _NEIGHBOURS + 1) for sign in (1, -1)):
        other = likeness(shift)
        better = (other > _ALIKE) & (other > own + _CLEAR_LEAD)
        run = min(_RUN, max(len(old) - 1, 1))
        starts = np.flatnonzero(np.convolve(better, np.ones(run), "valid") == run)
        if len(starts):
            at = int(starts[0])
            raise InputError(
                f"from text {at + 1:,} on, the corrections are out of step: {typed[at][:40]!r} "
                f"goes with correction {(at + shift) % len(new) + 1:,}, not with "
                f"{meant[at][:40]!r}. Look there for a missing or an extra line."
            )
    if len(old) > _RUN and np.median(own) < min(np.median(likeness(1)) + 0.05, _ALIKE):
        raise InputError(
            "the texts are no more like their corrections than like other rows'. Check --column "
            "and --corrected, and that both are in the same order."
        )
