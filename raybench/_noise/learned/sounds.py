"""Common English words that sound like a given one, as a recogniser might mistake them."""

import re
from collections import defaultdict
from functools import cache
from itertools import islice

from rapidfuzz.distance import OSA

from raybench._noise.vocabulary import INSULTS, SYMSPELL_WORDS, symspell_list

_WORDS, _WORDS_A_SOUND, _CHOICES = 20_000, 10, 4
#: Spellings that stand for other sounds than their letters do. Then vowels and doubles go.
_RULES = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        (r"ph", "f"),
        (r"gh|\bk(?=n)|\bw(?=r)", ""),
        (r"[st]i(?=on)|[cs]h|c(?=[eiy])", "s"),
        (r"\b[aeiou]", "A"),
        (r"\B[aeiouhwy]", ""),
        (r"(\w)\1", r"\1"),
    ]
]
#: A word, its sound and its rank.
_Entry = tuple[str, str, int]
#: Consonants that a microphone blurs are taken as one.
_ALIKE = str.maketrans("pvcgqxtnz", "bfkkkkdms")


@cache
def common_words() -> dict[str, int]:
    """The rank of each, the commonest first."""
    listed = (word for word, _ in symspell_list(SYMSPELL_WORDS))
    words = (
        word for word in listed if word.isalpha() and word[1:] and not re.search(INSULTS, word)
    )
    return {word: rank for rank, word in enumerate(islice(words, _WORDS))}


def sound_alikes(word: str, distance: int) -> list[str]:
    """The few that sound most like it, and are about so many edits from it. There may be none."""
    sound, index = _sound(word), _index()

    def unlikeness(entry: _Entry) -> tuple[int, int]:
        other, heard, rank = entry
        in_spelling = abs(OSA.distance(word, other) - distance)
        return 2 * in_spelling + 3 * OSA.distance(sound, heard) + rank // 4000, rank

    near = {entry for key in _shortened(sound) for entry in index.get(key, ()) if entry[0] != word}
    return [other for other, _, _ in sorted(near, key=unlikeness)[:_CHOICES]]


def _sound(words: str) -> str:
    for pattern, sound in _RULES:
        words = pattern.sub(sound, words)
    return words.translate(_ALIKE)


def _shortened(sound: str) -> set[str]:
    """Itself, and itself without each of its letters. Sounds that share one of these are near."""
    return {sound, *(sound[:at] + sound[at + 1 :] for at in range(len(sound)))} - {""}


@cache
def _index() -> dict[str, list[_Entry]]:
    index: dict[str, list[_Entry]] = defaultdict(list)
    words = list(common_words())
    for rank, sound in enumerate(_sound(" ".join(words)).split(" ")):
        for key in _shortened(sound):
            if len(index[key]) < _WORDS_A_SOUND * (2 if key == sound else 1):
                index[key].append((words[rank], sound, rank))
    return index
