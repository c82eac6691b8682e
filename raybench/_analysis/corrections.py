"""What a defence does to the user's real messages, which decides whether it is worth having."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from raybench._analysis.comparison import outcome
from raybench._analysis.curves import Curve
from raybench._analysis.pairs import Pair
from raybench._analysis.results import Results


@dataclass(frozen=True)
class Correction:
    text: str
    corrected: str
    answer: str
    new_answer: str
    #: How often the message occurs.
    count: int
    #: `mended`, `broken` or `no better`. None where no label tells.
    outcome: str | None


def undefended(results: Results, curve: Curve) -> Curve | None:
    return next((other for other in results.curves if other.name == curve.name.undefended), None)


def on_real_messages(results: Results, defended: Curve) -> Pair | None:
    """The first seed's answers without the defence and with it. None unless both are done.

    The real messages are those that people typed, if the job has them, and else those of level 0.
    """
    plain = undefended(results, defended)
    level = max(defended.points) if defended.name.is_real else 0
    if not plain or plain is defended or level not in plain.points:
        return None
    before, after = plain.points[level][0], defended.points[level][0]
    return Pair(results, before, after) if before.score and after.score else None


def corrections(pair: Pair) -> list[Correction]:
    """The messages whose answer the defence changes, the commonest first."""
    if not pair.examples:
        return []
    changed = np.flatnonzero(pair.comparison.differs)
    texts = list(zip(*(column.take(changed).to_pylist() for column in pair.texts), strict=True))
    places = dict(zip(texts, changed.tolist(), strict=True))
    found = []
    for (text, corrected), count in Counter(texts).most_common():
        _, answer, new_answer = pair.shown(at := places[text, corrected])
        effect = pair.comparison.effects[at]
        found.append(Correction(text, corrected, answer, new_answer, count, outcome(effect)))
    return found
