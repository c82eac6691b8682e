"""What the corrector learns from a profile: these users' short forms, and their slips."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from rapidfuzz.distance import Prefix

from raybench._defenses.spellcheck.slips import LETTERS_A_WORD, slips
from raybench._noise import LEAST_TEXTS, english
from raybench._noise.learned.profile import SEEN, Profile

#: The usual slips weigh as much as this many of the profile's.
_USUAL_SLIPS = 300
_LEAST_WITH_AN_ENDING = 5


def habits(profile: Profile) -> dict[str, str]:
    """Each word that these users mostly write for something else, such as `plz`, and what for.

    A word that they use and the dictionary may lack stands for itself.
    """
    if not profile.words:
        return {}
    meanings: dict[str, Counter[str]] = defaultdict(Counter)
    for meant, counts in profile.words.written.items():
        for typed, count in counts.items():
            meanings[typed][meant] = count
    found = {
        word: word
        for word, counts in profile.words.tokens.items()
        if counts.get(SEEN, 0) >= LEAST_TEXTS and _is_a_word(word) and word not in english()
    }
    for typed, counts in sorted(meanings.items()):
        [(meant, count)] = counts.most_common(1)
        as_itself = profile.words.tokens.get(typed, {}).get(SEEN, 0)
        as_itself -= sum(profile.words.written.get(typed, {}).values())
        if _is_a_word(typed) and count > max((counts.total() + as_itself) / 2, 1):
            found[typed] = meant
    return found


def own_slips(profile: Profile) -> dict[str, float]:
    """The scores of the wrong and the extra keys that the profile saw, named as in `slips`."""
    usual, found = slips(), {}
    made = sum(n for name, n in profile.slips.items() if "letter" in name)
    letters = sum(n for sign, n in profile.characters.items() if sign.isalpha())
    for sort, shape in ("replace letter", "1>1"), ("append letter", "0>1"):
        for meant, counts in sorted(profile.written.get(sort, {}).items()):
            # How many slips would have met this letter, if they fell anywhere.
            chances = made * LETTERS_A_WORD * profile.characters.get(meant, 0) / (letters or 1)
            prior = _USUAL_SLIPS * chances / (made or 1) + 1
            for typed, count in sorted(counts.items()):
                name = f"{meant}>{typed}" if shape == "1>1" else f"{meant}>{meant}{typed}"
                expected = prior * math.exp(usual.get(name, usual[shape]))
                found[name] = round(math.log((count + expected) / (chances + prior)), 2)
    return found


def with_endings(habits: Mapping[str, str], general: Mapping[str, Any]) -> dict[str, str]:
    """An ending that several habits share, as `goin` and `doin` do, holds for all words."""
    words = general["words"]
    endings = Counter(
        (typed[same - 2 :], meant[same - 2 :])
        for typed, meant in habits.items()
        if (same := Prefix.similarity(typed, meant)) > 2 and typed != meant and " " not in meant
    )
    more = {
        word.removesuffix(meant) + typed: word
        for (typed, meant), count in endings.items()
        if count >= _LEAST_WITH_AN_ENDING
        for word in words
        if word.endswith(meant) and len(word) > len(meant) + 2
    }
    return {
        typed: meant
        for typed, meant in more.items()
        if typed not in english() and general["misspellings"].get(typed, meant) == meant
    } | dict(habits)


def _is_a_word(token: str) -> bool:
    return token.replace("'", "").isalpha()
