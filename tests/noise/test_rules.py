"""The rules that every kind obeys."""

import pickle
import re
import unicodedata
from itertools import pairwise
from string import ascii_letters

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from raybench._noise import chunk, load_noise, mixed_levels
from raybench._noise.kinds import KINDS

every_kind = pytest.mark.parametrize("kind", KINDS)

PIECES = [
    *["the", "receive", "Because", "WHICH", "a", "aa", "abab", "d'accord", "x2", "Straße"],
    *["cafe\u0301", "привет", "你好", "😀", "$3.50", " ", " ", " ", "  ", "\t", "\r\n", "\0"],
]
texts = st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), max_size=6)
levels = st.integers(0, 1000).map(lambda tenths: tenths / 10)
SENTENCE = "I believe their address was different, because the first letter never arrived."


def apply(kind, texts, level, per="characters", **settings):
    settings = {
        "seed": 0,
        "split": "test",
        "field": "text",
        "rows": np.arange(len(texts)),
    } | settings
    array = pa.array(texts, pa.string()) if isinstance(texts, list) else texts
    return load_noise(kind, per=per).apply(array, level, **settings)


def fates(edited, row, text):
    """What each character of the old text became."""
    places = np.arange(len(text))
    starts, ends = edited.follow(np.full(len(text), row), places, places + 1)
    new = edited.texts[row].as_py()
    return [new[start:end] for start, end in zip(starts, ends, strict=True)]


def changeable(text):
    """The places of the QWERTY letters that bear no combining mark."""
    return [
        place
        for place, (char, following) in enumerate(pairwise(text + " "))
        if char in ascii_letters and not unicodedata.category(following).startswith("M")
    ]


@every_kind
@given(texts=texts)
def test_level_0_changes_nothing(kind, texts):
    edited = apply(kind, texts, 0)
    assert edited.texts.to_pylist() == texts
    assert not edited.edits.any()


@every_kind
@given(texts=texts, level=levels)
def test_a_text_is_asked_for_its_share_of_edits_rounded_either_way(kind, texts, level):
    for text, asked in zip(texts, apply(kind, texts, level).asked, strict=True):
        assert abs(asked * 1000 - round(level * 10) * len(text)) < 1000


@pytest.mark.parametrize("kind", [kind for kind in KINDS if KINDS[kind].uses_layout])
@given(texts=texts, level=levels)
def test_per_letters_counts_only_the_letters_that_can_change(kind, texts, level):
    for text, asked in zip(texts, apply(kind, texts, level, "letters").asked, strict=True):
        assert abs(asked * 1000 - round(level * 10) * len(changeable(text))) < 1000


@pytest.mark.parametrize("kind", ["keyboard", "insert"])
@given(texts=texts, level=levels)
def test_edits_are_capped_by_the_letters(kind, texts, level):
    edited = apply(kind, texts, level)
    caps = [len(changeable(text)) for text in texts]
    assert edited.edits.tolist() == np.minimum(edited.asked, caps).tolist()


@every_kind
@given(texts=texts, level=levels)
def test_the_recorded_edits_are_enough_to_explain_the_new_text(kind, texts, level):
    edited = apply(kind, texts, level)
    for old, new, edits in zip(texts, edited.texts.to_pylist(), edited.edits, strict=True):
        # Edits side by side can have a shorter explanation, except those that only add or remove.
        distance = OSA.distance(old, new)
        assert distance == edits if kind in ("insert", "delete") else distance <= edits


@every_kind
@pytest.mark.parametrize("level", [2.3, 10])
def test_the_level_is_edits_per_100_characters(kind, level):
    old = [SENTENCE] * 2000
    new = apply(kind, old, level).texts.to_pylist()
    measured = 100 * sum(map(OSA.distance, old, new)) / sum(map(len, old))
    assert measured == pytest.approx(level, rel=0.03)


@every_kind
def test_short_texts_are_unbiased(kind):
    # 0.35 edits each, which any fixed rounding would turn into 0 or 1.
    edited = apply(kind, ["because"] * 10_000, 5)
    assert edited.edits.mean() == pytest.approx(0.35, abs=0.02)


@every_kind
@given(texts=texts, level=levels)
def test_only_letters_change(kind, texts, level):
    edited = apply(kind, texts, level)
    for row, text in enumerate(texts):
        letters = changeable(text)
        for place, fate in enumerate(fates(edited, row, text)):
            assert fate == text[place] or place in letters


@every_kind
@given(texts=texts, pair=st.tuples(levels, levels).map(sorted))
def test_the_typos_of_a_lower_level_are_among_those_of_a_higher_one(kind, texts, pair):
    few, many = (apply(kind, texts, level) for level in pair)
    for row, text in enumerate(texts):
        for old, low, high in zip(text, fates(few, row, text), fates(many, row, text), strict=True):
            assert low in (old, high)


@every_kind
@given(texts=texts, level=levels, data=st.data())
def test_a_row_gets_the_same_typos_in_any_batch(kind, texts, level, data):
    whole = apply(kind, texts, level).texts.to_pylist()
    rows = data.draw(st.permutations(range(len(texts))))[:3]
    part = apply(kind, [texts[row] for row in rows], level, rows=np.array(rows, int))
    assert part.texts.to_pylist() == [whole[row] for row in rows]


@every_kind
def test_one_shard_and_seven_hold_the_same_text(kind):
    array = pa.array([f"{SENTENCE[row % 40 :]} é{row}" for row in range(100)])
    shards = [
        apply(kind, array.slice(rows[0], len(rows)), 15, rows=rows).texts
        for rows in np.array_split(np.arange(100), 7)
    ]
    assert pa.concat_arrays(shards) == apply(kind, array, 15).texts


@every_kind
def test_chunk_size_and_arrow_type_make_no_difference(kind, monkeypatch):
    texts = ["", SENTENCE, "é😀 because", "", SENTENCE * 3, ""]
    expected = apply(kind, texts, 20)
    monkeypatch.setattr(chunk, "CHUNK_BYTES", 8)
    for array in pa.array(texts, pa.large_string()), pa.chunked_array([texts[:2], texts[2:]]):
        edited = apply(kind, array, 20)
        assert edited.texts == expected.texts
        assert fates(edited, 4, texts[4]) == fates(expected, 4, texts[4])


@every_kind
@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"split": "train"}, {"field": "question"}, {"rows": np.array([1])}]
)
def test_seed_split_field_and_row_each_change_the_typos(kind, change):
    assert apply(kind, [SENTENCE], 10, **change).texts != apply(kind, [SENTENCE], 10).texts


@every_kind
@given(texts=texts, level=levels)
def test_the_characters_fates_make_up_the_new_text(kind, texts, level):
    edited = apply(kind, texts, level)
    pieces = ["".join(fates(edited, row, text)) for row, text in enumerate(texts)]
    assert pieces == edited.texts.to_pylist()


@every_kind
@given(texts=texts, level=levels)
def test_every_token_survives_and_can_be_followed(kind, texts, level):
    edited = apply(kind, texts, level)
    for row, (old, new) in enumerate(zip(texts, edited.texts.to_pylist(), strict=True)):
        spans = np.array([token.span() for token in re.finditer("[^ ]+", old)]).reshape(-1, 2)
        starts, ends = edited.follow(np.full(len(spans), row), *spans.T)
        tokens = [new[start:end] for start, end in zip(starts, ends, strict=True)]
        assert tokens == re.findall("[^ ]+", new)


def test_an_answer_follows_letters_inserted_before_it():
    edited = apply("insert", ["née in Oslo."], 100)
    (start,), (end,) = edited.follow([0], [7], [11])
    # Each of n, e, i and n gains a letter, and so does each letter of the answer.
    assert (start, end) == (11, 19)
    assert edited.texts[0].as_py()[start:end] + "." == edited.texts[0].as_py().split()[-1]


@every_kind
def test_a_text_at_a_mixed_level_is_that_text_at_that_level(kind):
    mixed = mixed_levels([0, 5, 25], seed=0, rows=np.arange(30))
    pure = {level: apply(kind, [SENTENCE] * 30, level).texts.to_pylist() for level in (0, 5, 25)}
    expected = [pure[level][row] for row, level in enumerate(mixed)]
    assert apply(kind, [SENTENCE] * 30, mixed).texts.to_pylist() == expected


def test_mixed_levels_are_drawn_evenly_and_fixed_for_each_row():
    drawn = mixed_levels([0, 5, 25], seed=0, rows=np.arange(9000))
    assert [(drawn == level).mean() for level in (0, 5, 25)] == pytest.approx([1 / 3] * 3, abs=0.02)
    assert (mixed_levels([25, 0, 5], seed=0, rows=np.arange(50, 90)) == drawn[50:90]).all()


@every_kind
def test_every_part_of_a_text_is_as_likely_to_be_hit(kind):
    new = apply(kind, [" ".join(["because"] * 4)] * 4000, 5).texts.to_pylist()
    hits = (np.array([text.split() for text in new]) != "because").sum(axis=0)
    assert hits == pytest.approx([hits.mean()] * 4, rel=0.08)


def test_a_pickled_noise_gives_the_same_text():
    noise = pickle.loads(pickle.dumps(load_noise("typing")))
    edited = noise.apply(pa.array([SENTENCE]), 10, seed=0, split="test", field="text", rows=[0])
    assert edited.texts == apply("typing", [SENTENCE], 10).texts
