"""A released kind's output never changes: stored results depend on it. Never update these."""

from hashlib import sha256

import pytest

from raybench._noise import LAYOUTS, add_noise, load_noise, mixed_levels
from raybench._noise.kinds import KINDS

SENTENCE = "The quick brown fox received 3 letters, didn't it?"
BY_KIND = {
    "keyboard": ("The wuick brown fox rsceived 3 odtters, didn't ir?", "5eacba37dbc6"),
    "delete": ("The qick brown fox reeive 3 etters, didn't t?", "b75458ea8c2e"),
    "insert": ("The wquick brown fox rseceived 3 lodetters, didn't irt?", "605296b2600f"),
    "swap": ("The uqick borwn fox rceeived 3 lteters, dind't it?", "6a11b8166154"),
    "typing": ("The wuick brown fox rsceived 3 odetters, didn't ir?", "bc257fa6c774"),
    "ocr": ("The guick brown fox reoeived 3 lclters, didn't il?", "c78747d3fc7b"),
    "misspelling": ("Rhe qucik brown fox receivced 3 lettters, didn't eit?", "a0b38a10e48d"),
}
BY_LAYOUT = {
    "qwerty": ("Where is my new card?", "Wbers is jy ndw vare?", "9b822d45f28a6695"),
    "qwertz": ("Größere Übungen für Bären", "Grüßede Übujgen rßr Gäreb", "055f6e1580a2bcca"),
    "azerty": ("Où est passée ma carte ?", "Om esf paswée ùé carts ?", "5b4ce502a732c8de"),
    "spanish": ("El niño añade mañana", "Ek nilo alade nañanq", "719bd9e9e9035c5b"),
    "russian": ("Где моя новая карта?", "Гбе мгя нгвач картп?", "493edc8a50472962"),
    "dvorak": ("Where is my new card?", "Wberp is by njw rarf?", "a6f21a7de0870dec"),
    "phone": ("Where is my new card?", "Wbers is jy ndw vare?", "f7c5e50147a8ffe0"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind(kind):
    sentence, digest = BY_KIND[kind]
    assert add_noise([SENTENCE], 10, kind=kind) == [sentence]

    languages = " ".join(text for text, _, _ in BY_LAYOUT.values())
    texts = [f"{SENTENCE} {languages} {row}" for row in range(200)]
    noisy = [
        text for level in (2.3, 25, 100) for text in add_noise(texts, level, kind=kind, seed=7)
    ]
    assert sha256("\n".join(noisy).encode()).hexdigest()[:12] == digest


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout(layout):
    text, noisy, digest = BY_LAYOUT[layout]
    assert add_noise([text], 25, layout=layout) == [noisy]
    assert load_noise(layout=layout).identity["table"] == digest


def test_the_built_in_word_list():
    assert load_noise("misspelling").identity["table"] == "81cddfdcc41a4df0"


def test_mixed_levels():
    assert mixed_levels([0, 5, 10], seed=0, rows=range(8)).tolist() == [5, 0, 0, 5, 10, 5, 5, 0]
