import pickle
import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from raybench._noise import add_noise
from raybench._spelling import Spellchecker, count_words


def correct(text, vocabulary=None):
    return Spellchecker(vocabulary or {}).correct(pa.array([text])).texts[0].as_py()


def test_words_are_counted_in_lower_case_across_batches():
    batches = [pa.array(["Top-up my Card", ""]), pa.array(["my CARD's 2nd größe"])]
    assert count_words(batches) == {"top": 1, "up": 1, "my": 2, "card": 2, "s": 1, "größe": 1}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Teh  quixk\tBROWB fox,\n$3.50!", "The  quick\tBROWN fox,\n$3.50!"),
        ("I didn't recieve my acount", "I didn't receive my account"),
        ("unfortnatly", "unfortunately"),
    ],
)
def test_typos_are_corrected_and_the_rest_is_kept(typed, meant):
    assert correct(typed) == meant


@pytest.mark.parametrize(
    "text",
    ["", "doesn't we'll I've", "x q", "mp3 my_varaible", "你好 привет 😀", "zxqjvkwz", "eMail"],
)
def test_what_is_known_or_far_from_any_word_is_left_alone(text):
    assert correct(text) == text


def test_the_vocabulary_protects_and_restores_the_domains_words():
    assert correct("Revolut") == "Revolt"
    assert correct("Revolut revplut", {"revolut": 1}) == "Revolut revolut"


def test_the_domains_common_word_wins_among_equally_near_ones():
    assert correct("xard") == "card"
    assert correct("xard", {"yard": 5, "the": 95}) == "yard"


def test_a_tie_does_not_depend_on_the_order_of_the_vocabulary():
    assert correct("qzqzc", {"qzqzb": 1, "qzqza": 1}) == "qzqza"
    assert correct("qzqzc", {"qzqza": 1, "qzqzb": 1}) == "qzqza"


def test_edits_are_counted_and_spans_follow():
    edited = Spellchecker({}).correct(pa.array(["fine", "the goverment of Norwya fell"]))
    assert edited.edits.tolist() == [0, 2]
    (start,), (end,) = edited.follow([1], [17], [23])
    assert edited.texts[1].as_py()[start:end] == "Norway"


@given(st.lists(st.text("abdenot ÉİẞT'-1\u0301", max_size=30), max_size=4))
def test_tokens_are_never_split_joined_or_lost(texts):
    edited = Spellchecker({}).correct(pa.array(texts, pa.string()))
    for row, (old, new) in enumerate(zip(texts, edited.texts.to_pylist(), strict=True)):
        spans = np.array([token.span() for token in re.finditer("[^ ]+", old)]).reshape(-1, 2)
        starts, ends = edited.follow(np.full(len(spans), row), *spans.T)
        tokens = [new[start:end] for start, end in zip(starts, ends, strict=True)]
        assert tokens == new.split()
        assert re.findall("[ '1-]", new) == re.findall("[ '1-]", old)


def test_most_keyboard_typos_are_undone():
    clean = ["Please explain why another transfer arrived without the right reference"] * 100
    noisy = add_noise(clean, 5)
    fixed = Spellchecker(count_words([pa.array(clean)])).correct(pa.array(noisy)).texts.to_pylist()
    assert sum(map(OSA.distance, clean, fixed)) < 0.2 * sum(map(OSA.distance, clean, noisy))


def test_a_used_checker_travels_without_its_index():
    checker, texts = Spellchecker({"revolut": 1}), pa.array(["revplut"])
    expected = checker.correct(texts).texts
    assert len(pickled := pickle.dumps(checker)) < 1000
    assert pickle.loads(pickled).correct(texts).texts == expected


def test_importing_the_package_does_not_import_symspellpy():
    code = "import sys, raybench._spelling; sys.exit('symspellpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@given(st.lists(st.sampled_from([*"tehTé1_ -'\u0301ßİя²\n", "crad", "Goverment"])).map("".join))
def test_the_corrector_that_is_exported_splits_words_as_the_defence_does(text):
    checker = Spellchecker({})
    assert checker._corrector(text) == checker.correct(pa.array([text])).texts[0].as_py()
