"""The sample that every model reads: clean, with typos, and with random letters as a control."""

import random
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, islice

import numpy as np
import pyarrow as pa
import regex

from raybench._errors import InputError
from raybench._noise import Noise
from raybench._wording import counted

Span = tuple[int, int]

#: The more words there are to mistake one for, the fewer are recovered, so the size is fixed.
WORDS = 4000
#: A text is cut to this many characters, so that the sample holds many texts.
_LONGEST = 150
_FEWEST_TEXTS, _FEWEST_MISSPELT = 20, 50
#: The least share of the characters that are spaces. Finnish has 0.11, and Thai 0.03.
_FEWEST_SPACES = 0.05
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:['’]\p{L}[\p{L}\p{M}]*)*")
_LETTER = regex.compile(r"[\p{L}\p{M}]")


@dataclass(frozen=True)
class Marked:
    """Texts with some of their words marked."""

    texts: list[str]
    #: For each text, where its marked words are.
    spans: list[list[Span]]
    #: For each marked word in turn, which of the sample's `words` it stands for.
    origins: list[int]

    @property
    def counts(self) -> np.ndarray:
        return np.array(list(map(len, self.spans)))


@dataclass(frozen=True)
class ProbeSample:
    #: Those of all the clean texts, end to end, without regard to case.
    words: list[str]
    #: Every word is marked.
    clean: Marked
    #: The misspelt words are marked.
    noisy: Marked
    #: The noisy texts, in each of which one misspelt word has become random letters.
    control: Marked


def choose_texts(texts: Iterable[str]) -> list[str]:
    """The distinct texts whose hashes are least, up to `WORDS` words. It holds few at a time."""
    chosen: list[str] = []
    openings = filter(_WORD.search, map(_opening, texts))
    while more := list(islice(openings, 10_000)):
        ranked = sorted({*chosen, *more}, key=lambda text: (zlib.crc32(text.encode()), text))
        words_before = accumulate((len(_WORD.findall(text)) for text in ranked), initial=0)
        chosen = ranked[: next((n for n, words in enumerate(words_before) if words >= WORDS), None)]
    return chosen


def make_sample(texts: list[str], noise: Noise, level: float) -> ProbeSample:
    whole = "".join(texts)
    if whole.count(" ") < _FEWEST_SPACES * len(whole):
        raise InputError(
            "its texts have few or no spaces between words, and the probe compares words. "
            "Give sentences, in a language that is written with spaces."
        )
    if len(texts) < _FEWEST_TEXTS:
        raise InputError(
            f"it is too small: it has {counted(len(texts), 'distinct text')} with words, and "
            f"the probe needs {_FEWEST_TEXTS}. Give a larger file, ideally of {WORDS:,} words."
        )
    words = [word.casefold() for text in texts for word in _WORD.findall(text)]
    spans = [[word.span() for word in _WORD.finditer(text)] for text in texts]
    clean = Marked(texts, spans, list(range(len(words))))
    noisy = _misspell(clean, words, noise, level)
    if len(noisy.origins) < _FEWEST_MISSPELT or np.count_nonzero(noisy.counts) < _FEWEST_TEXTS // 2:
        if noise.coverage(pa.array(texts)) < 0.5:
            advice = "The noise lacks most of its letters: choose another --layout or --kind."
        elif len(words) < WORDS:
            advice = "It is too small: give a larger file, or raise --level."
        else:
            advice = "Raise --level, or choose another --kind."
        raise InputError(
            f"level {level:g} misspells {len(noisy.origins)} of its {len(words):,} words, and "
            f"the probe needs {_FEWEST_MISSPELT}, in {_FEWEST_TEXTS // 2} texts. {advice}"
        )
    return ProbeSample(words, clean, noisy, _scramble(noisy, words))


def _opening(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST else text[: _LONGEST + 1].rsplit(" ", 1)[0]


def _misspell(clean: Marked, words: list[str], noise: Noise, level: float) -> Marked:
    """A change of case alone is no misspelling, since an uncased model would not even see it."""
    rows = np.arange(len(clean.texts))
    edited = noise.keeping_words().apply(
        pa.array(clean.texts), level, seed=0, split="", field="", rows=rows
    )
    owners = np.repeat(rows, clean.counts)
    starts, ends = edited.follow(owners, *np.concatenate(clean.spans).T)
    noisy = Marked(edited.texts.to_pylist(), [[] for _ in rows], [])
    for origin, (row, start, end) in enumerate(zip(owners, starts, ends, strict=True)):
        if _letters(noisy.texts[row][start:end]) not in ([], _letters(words[origin])):
            noisy.spans[row].append((start, end))
            noisy.origins.append(origin)
    return noisy


def _scramble(noisy: Marked, words: list[str]) -> Marked:
    """Only one word of a text changes, so that it has just the context of the misspelt word."""
    draw, letters, origins = random.Random(0), _letters("".join(words)), iter(noisy.origins)
    control = Marked(list(noisy.texts), [[] for _ in noisy.texts], [])
    for row, (text, spans) in enumerate(zip(noisy.texts, noisy.spans, strict=True)):
        if misspelt := list(zip(spans, origins, strict=False)):
            (start, end), origin = draw.choice(misspelt)
            drawn = draw.choices(letters, k=500)
            others = [letter for letter in drawn if letter not in words[origin]]
            scrambled = "".join(draw.choices(others or letters, k=end - start))
            control.texts[row] = text[:start] + scrambled + text[end:]
            control.spans[row].append((start, end))
            control.origins.append(origin)
    return control


def _letters(text: str) -> list[str]:
    return _LETTER.findall(text.casefold())
