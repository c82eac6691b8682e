"""Profiles that know words: the built-in ones, and what any of them may hold."""

import hashlib
import json
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from raybench import add_noise
from raybench._defenses.spellcheck.habits import habits
from raybench._estimate.learning import learn
from raybench._noise import english, load_noise
from raybench._noise.loading import CHANNELS

THINGS = ["card", "refund", "transfer", "password", "statement", "balance", "ticket", "parcel"]
PLACES = ["Denver", "Boston", "London", "Dallas", "Madrid"]
FORMS = [
    "Please tell me where my {} is, because I need it in {}.",
    "Can you send the {} to {} before tomorrow morning?",
    "What happened to the {} that you promised people in {}?",
]
TEXTS = [form.format(thing, place) for form in FORMS for thing in THINGS for place in PLACES]
PIECES = st.lists(st.sampled_from([*"ab I.,'’-?1é\n", " the ", "You", " going to "]), max_size=20)


def level_of(noisy, clean):
    return 100 * sum(map(OSA.distance, noisy, clean)) / sum(map(len, clean))


def words(text):
    return Counter(re.findall("[a-z]+", text.lower()))


def saved(pairs, folder):
    (path := folder / "users.json").write_text(learn(*zip(*pairs, strict=True)).to_json())
    return path


def chatty(text):
    return text.replace("Please", "Plz").replace("you", "u").replace("because", "cuz")


@pytest.mark.parametrize("kind", CHANNELS)
@pytest.mark.parametrize("level", [2, 10])
def test_the_level_is_edits_per_100_characters(kind, level):
    clean = TEXTS * 30
    assert level_of(add_noise(clean, level, kind=kind), clean) == pytest.approx(level, rel=0.15)


@pytest.mark.parametrize("kind", CHANNELS)
def test_a_word_that_is_lost_at_one_level_is_lost_at_a_higher_one(kind):
    low, high = (add_noise(TEXTS * 5, level, kind=kind) for level in (3, 9))
    lost = [
        [words(a) - words(b) for a, b in zip(TEXTS * 5, noisy, strict=True)]
        for noisy in (low, high)
    ]
    back = sum((few - many).total() for few, many in zip(*lost, strict=True))
    assert back <= 0.02 * sum(few.total() for few in lost[0])


@pytest.mark.parametrize("kind", CHANNELS)
def test_a_texts_noise_does_not_depend_on_its_neighbours(kind):
    others = [TEXTS[0], "", "x" * 700_000, TEXTS[3]]
    assert add_noise(others, 15, kind=kind)[::3] == add_noise(TEXTS[:4], 15, kind=kind)[::3]


@pytest.mark.parametrize("kind", CHANNELS)
def test_a_kept_link_stays(kind):
    texts = [f"{text} See https://example.org/a?b=1 now" for text in TEXTS]
    noisy = add_noise(texts, 40, kind=kind, keep=r"https?://\S+")
    assert all("https://example.org/a?b=1" in text for text in noisy)


@pytest.mark.parametrize(
    ("kind", "digest"),
    [
        ("people", "aa74ac4a6ebe"),
        ("chat", "7258ac5a98ac"),
        ("speech", "2c7167e52178"),
        ("scan", "a909acee7073"),
    ],
)
def test_a_released_kind_writes_what_it_wrote(kind, digest):
    written = "\n".join(add_noise(TEXTS, 12, kind=kind))
    assert hashlib.sha256(written.encode()).hexdigest()[:12] == digest


@pytest.mark.parametrize("level", [10, 25])
def test_speech_writes_real_words(level):
    noisy = add_noise(TEXTS * 5, level, kind="speech")
    new = sum((words(b) - words(a) for a, b in zip(TEXTS * 5, noisy, strict=True)), Counter())
    assert sum(count for word, count in new.items() if word in english()) > 0.95 * new.total() > 100


def test_chat_writes_short_forms():
    assert {"u", "ppl"} <= words(" ".join(add_noise(TEXTS, 5, kind="chat"))).keys()


def test_a_profile_learns_short_forms_and_the_corrector_undoes_them(tmp_path):
    pairs = [(chatty(text), text) for text in TEXTS]
    noisy = add_noise(
        ["Please, can you help?"] * 50, 25, kind="learned", profile=saved(pairs, tmp_path)
    )
    assert "Plz, can u help?" in noisy
    assert habits(learn(*zip(*pairs, strict=True))) == {
        "plz": "please",
        "u": "you",
        "cuz": "because",
    }


def test_a_profile_holds_no_word_of_fewer_than_three_texts(tmp_path):
    private = [
        ("Okonkwo owes 48213 to Zanzibar", "Okonkwo owes 48213 to Zanzibar"),
        ("tell Marguerit about the herpes", "tell Marguerite about the hernia"),
        ("please xylophone call", "please call"),
        # Copies of a text count once, even with other numbers in them.
        *[(f"Fitzwiliam order {at}", f"Fitzwilliam order {at}") for at in range(9)],
    ]
    content = saved([*((chatty(text), text) for text in TEXTS), *private], tmp_path).read_text()
    assert "plz" in json.loads(content)["words"]["written"]["please"]
    assert not re.search("(?i)okonk|48213|zanz|marg[u]|herpes|hernia|xylo|fitz", content)


@pytest.mark.parametrize("kind", CHANNELS)
@given(st.lists(PIECES.map("".join), max_size=6), st.integers(0, 100))
def test_no_text_differs_by_more_than_its_edits(kind, texts, level):
    texts, rows = texts * 20, np.arange(len(texts) * 20)
    edited = load_noise(kind).apply(
        pa.array(texts, pa.string()), level, seed=0, split="", field="", rows=rows
    )
    assert all(list(map(OSA.distance, texts, edited.texts.to_pylist())) <= edited.edits)
