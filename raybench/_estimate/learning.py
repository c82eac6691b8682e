"""Learning a profile from typed texts and their corrections. It looks at no model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA
from scipy.optimize import brentq
from scipy.special import gammainc, gammaincinv

from raybench._estimate.slips import slips
from raybench._estimate.word_learning import in_order, learn_words
from raybench._noise.chunk import chunks
from raybench._noise.learned.odds import lower
from raybench._noise.learned.places import PLACE_NAMES, Places
from raybench._noise.learned.profile import Profile, slip_name
from raybench._noise.ragged import Ints

#: Texts are taken to fall into this many groups of equal size, from careful to careless.
_GROUPS = 32
#: The range of the gamma distribution's shape: from strong clustering to none.
_SHAPES = 0.1, 1000


def learn(typed: Sequence[str], meant: Sequence[str]) -> Profile:
    typed, meant = ([text.strip() for text in texts] for texts in (typed, meant))
    level = 100 * sum(map(OSA.distance, typed, meant)) / sum(map(len, meant))
    names, places, characters = Counter[str](), Counter[str](), Counter[str]()
    edited_places: dict[str, Counter[str]] = defaultdict(Counter)
    edited_characters: dict[str, Counter[str]] = defaultdict(Counter)
    written: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    words, slip_counts = learn_words(typed, meant), []
    # The slips are whatever edits are left once the errors of whole words have been made.
    sizes, meant = np.array([len(text) for text in meant]), words.texts
    for rows, chunk in chunks(pa.array(meant, pa.large_string())):
        found = Places.of(chunk)
        places += Counter(dict(zip(PLACE_NAMES, np.bincount(found.place).tolist(), strict=False)))
        for character, count in zip(found.characters, np.bincount(found.character), strict=True):
            characters[lower(character)] += int(count)
        for wrong, right, origin in zip(typed[rows], meant[rows], chunk.offsets, strict=False):
            own = slips(wrong, right) if wrong != right and right else []
            slip_counts.append(len(own))
            names.update(slip_name([(edit.sort, edit.length) for edit in slip]) for slip in own)
            for edit in (edit for slip in own for edit in slip):
                character = lower(right[edit.at])
                edited_places[edit.sort][PLACE_NAMES[found.place[origin + edit.at]]] += 1
                edited_characters[edit.sort][character] += 1
                if edit.written:
                    written[edit.sort][character].update(map(lower, edit.written))
    shape, regularity = _spread(np.add(slip_counts, words.errors), sizes)
    return Profile(
        texts=len(meant),
        level=max(round(level, 2), 0.01),
        clustering=[int(rate) for rate in np.rint(1000 * _rates(shape))],
        regularity=round(100 * regularity),
        slips=in_order(names),
        places=in_order(places),
        characters=in_order(characters),
        edited_places={sort: in_order(counts) for sort, counts in edited_places.items()},
        edited_characters={sort: in_order(counts) for sort, counts in edited_characters.items()},
        written={s: {c: in_order(n) for c, n in table.items()} for s, table in written.items()},
        words=words.counts,
    )


def _spread(slip_counts: Ints, sizes: Ints) -> tuple[float, float]:
    """The shape of the texts' rates, and the regularity, that leave as many texts with no typo."""
    strongest, none = _SHAPES
    means = sizes * slip_counts.sum() / sizes.sum()
    if not slip_counts.any():
        return none, 0
    if np.exp(-means).sum() < 1 and slip_counts.all():
        # If every text has a typo, the untouched share cannot show clustering. Use the variance.
        excess = ((slip_counts - means) ** 2 - means).sum() / (means**2).sum()
        return max(1 / max(excess, 1 / none), strongest), 0
    distinct, texts = np.unique(means, return_counts=True)

    def surplus(shape: float, regularity: float) -> float:
        expected = np.outer(distinct, _rates(shape))
        regular = np.minimum(regularity * expected, 1)
        untouched = ((1 - regular) * np.exp(regular - expected)).mean(axis=1)
        return float(texts @ untouched - (slip_counts == 0).sum())

    if surplus(none, 0) > 0:
        return none, _zero(lambda regularity: surplus(none, regularity), 0, 1)
    return _zero(lambda shape: surplus(shape, 0), none, strongest), 0


def _zero(function: Callable[[float], float], start: float, end: float) -> float:
    """Where the function crosses zero, or `end` if it has not by then."""
    return float(brentq(function, start, end)) if function(start) * function(end) <= 0 else end


def _rates(shape: float) -> np.ndarray:
    """The mean of each of the equally likely slices of a gamma distribution whose mean is 1."""
    bounds = gammaincinv(shape, np.linspace(0, 1, _GROUPS + 1))
    return _GROUPS * np.diff(gammainc(shape + 1, bounds))
