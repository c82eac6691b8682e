"""How likely each slip is, in a word that has one: by the keyboard, and by real misspellings."""

import math
from collections import Counter
from functools import cache
from itertools import pairwise, permutations
from string import ascii_lowercase

from rapidfuzz.distance import Prefix

from raybench._noise.wordlist import built_in_lines

#: The share of slips that are a finger's and not a speller's, and how a finger's divide.
_BY_A_FINGER = 0.5
_WRONG_KEY, _MISSED_KEY, _EXTRA_KEY, _SWAPPED = 0.45, 0.27, 0.21, 0.07
LETTERS_A_WORD, _NEIGHBOURS_A_KEY = 5, 4.5
#: One in so many of the misspellings is enough to count slips.
_EVERY = 4
_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


@cache
def slips() -> dict[str, float]:
    """The log of each one's probability, under names such as `a>s`, `ck>c`, `c>cx` and `ie>ei`.

    Any other slip is under how many letters it takes and gives, such as `1>0`.
    """
    chance = {name: _BY_A_FINGER * share / LETTERS_A_WORD for name, share in _by_a_finger().items()}
    for name, share in _by_a_speller().items():
        meant, typed = name.split(">")
        shape = f"{int(len(meant) >= len(typed))}>{int(len(typed) >= len(meant))}"
        if len(meant) == len(typed) == 2:
            shape = "2>2"
        chance[name] = chance.get(name, chance[shape]) + (1 - _BY_A_FINGER) * share
    return {name: round(math.log(value), 2) for name, value in chance.items()}


def _by_a_finger() -> dict[str, float]:
    places = {
        key: (at + row / 2, row) for row, keys in enumerate(_ROWS) for at, key in enumerate(keys)
    }
    shares = {"1>1": _WRONG_KEY / 250, "1>0": _MISSED_KEY, "0>1": _EXTRA_KEY / 20, "2>2": _SWAPPED}
    shares |= {f"{key}>{key}{key}": _EXTRA_KEY / 3 for key in ascii_lowercase}
    for key, other in permutations(ascii_lowercase, 2):
        if math.dist(places[key], places[other]) < 1.5:
            shares[f"{key}>{other}"] = _WRONG_KEY / _NEIGHBOURS_A_KEY
            shares[f"{key}>{key}{other}"] = _EXTRA_KEY / _NEIGHBOURS_A_KEY
    return shares


def _by_a_speller() -> dict[str, float]:
    """From the built-in misspellings that are one slip from their word."""
    made, chances = Counter[str](), Counter[str]()
    for line in built_in_lines()[::_EVERY]:
        typed, _, meant = line.partition("->")
        if name := _one_slip(f"^{meant}", f"^{typed}"):
            made[name] += 1
            chances.update(f"^{meant}")
            chances.update(map("".join, pairwise(f"^{meant}")))
    return {name: count / (chances[name.partition(">")[0]] + 20) for name, count in made.items()}


def _one_slip(meant: str, typed: str) -> str | None:
    at = Prefix.similarity(meant, typed)
    if meant[at + 1 :] == typed[at + 1 :] and len(meant) == len(typed) > at:
        return f"{meant[at]}>{typed[at]}"
    if meant[at + 1 :] == typed[at:] and len(meant) > at:
        return f"{meant[at - 1 : at + 1]}>{meant[at - 1]}"
    if meant[at:] == typed[at + 1 :] and len(typed) > at:
        return f"{meant[at - 1]}>{typed[at - 1 : at + 1]}"
    is_swap = meant[at : at + 2] == typed[at : at + 2][::-1] and meant[at + 2 :] == typed[at + 2 :]
    return f"{meant[at : at + 2]}>{typed[at : at + 2]}" if is_swap and meant != typed else None
