import re
from functools import cache
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pytest

import raybench
from benchmarks import real_pairs
from raybench._data import read_texts
from raybench._estimate.corrections import from_corrections
from raybench._estimate.estimate import Suspect
from raybench._estimate.unknown_words import from_unknown_words
from raybench._noise import add_noise, count_words
from tests.typists import SENTENCES

DEMO = Path(raybench.__file__).with_name("_demo")


@cache
def corpus(train, test, column):
    (clean,), (texts,) = read_texts(train, [column]), read_texts(test, [column])
    return texts, count_words([pa.array(clean)])


def test_a_worked_example():
    # Half of the five-letter words are spoilt, and 20 of the 23 characters are letters. Slips that
    # leave no unknown word add half a level.
    result = from_unknown_words(["wrold peace wrold music"], {})
    assert result.level == pytest.approx(100 * (1 - 0.5 ** (1 / 5)) * 20 / 23 + 0.5)
    assert result.suspects == (Suspect("wrold", "world", 2),)


def test_names_short_words_and_the_vocabulary_are_not_suspects():
    result = from_unknown_words(["Zbigniew sent teh revolut money"], {"revolut": 1})
    assert (result.level, result.suspects, result.notes) == (0, (), ())


def test_capitals_throughout_make_no_difference():
    text = "please chekc where the money went"
    assert from_unknown_words([text.upper()], {}) == from_unknown_words([text], {})


def test_another_language_is_judged_by_its_own_words():
    text = "Ich habe die Karte noch nicht bekommen, und möchte wissen, wann sie endlich ankommt."
    found = from_unknown_words([text], {})
    assert (found.language, found.level) == ("de", 0)
    slipped = text.replace("wissen", "wisesn")
    assert from_unknown_words([text, slipped], {}).suspects == (Suspect("wisesn", "wissen", 1),)


@pytest.mark.parametrize("word", ["nahi", "mila", "pussi", "bastad", "negor", "wankr"])
def test_no_slur_or_obscenity_is_offered_as_what_was_meant(word):
    suspects = from_unknown_words([f"please tell where this order went {word}"], {}).suspects
    offensive = {"nazi", "milf", "pussy", "bastard", "negro", "wank", "wanker", "faggot"}
    assert offensive.isdisjoint(suspect.meant for suspect in suspects)


def test_american_and_informal_spellings_are_no_typos():
    found = from_unknown_words(["I dont mind traveling some kilometers to recieve it"], {})
    assert [suspect.typed for suspect in found.suspects] == ["recieve"]


def test_the_range_holds_the_level_that_people_really_have(real_data):
    for name in "keystrokes", "noiseqa":
        typed, meant = zip(*chain(*getattr(real_pairs, name)(real_data)), strict=True)
        found = from_unknown_words(typed, {})
        assert found.low <= from_corrections(typed, meant).level <= found.high


def test_the_wrong_language_gets_a_note():
    (note,) = from_unknown_words(["где моя новая карта, скажите пожалуйста"], {}, "en").notes
    assert "100% of the long words are unknown" in note


def test_less_text_gives_a_wider_range():
    texts = ["please chekc where the money went", "thank you kindly"]
    few, many = from_unknown_words(texts, {}), from_unknown_words(texts * 100, {})
    assert few.low < many.low < many.level < many.high < few.high


@pytest.mark.parametrize("level", [0, 2, 5, 10])
def test_the_level_of_the_demos_messages_is_recovered(level):
    texts, vocabulary = corpus(DEMO / "train.csv", DEMO / "test.csv", None)
    result = from_unknown_words(add_noise(texts * 5, level), vocabulary)
    assert result.level == pytest.approx(level, abs=1)
    assert result.low <= level <= result.high


@pytest.mark.parametrize("level", [0, 2, 5, 10])
@pytest.mark.parametrize("kind", ["keyboard", "typing"])
@pytest.mark.parametrize(
    ("train", "test", "column"),
    [
        ("intents/train.csv", "intents/test.csv", None),
        ("sst2/train.tsv", "sst2/dev.tsv", "sentence"),
    ],
)
def test_the_level_of_real_text_is_recovered(real_data, train, test, column, kind, level):
    texts, vocabulary = corpus(real_data / train, real_data / test, column)
    result = from_unknown_words(add_noise(texts, level, kind=kind), vocabulary)
    assert result.level == pytest.approx(level, abs=1)
    assert result.low <= level <= result.high


def test_it_cannot_know_the_level_of_transcripts():
    heard = [
        re.sub(r"[^a-z ]", "", text.lower()) for text in add_noise(SENTENCES, 20, kind="speech")
    ]
    assert "recogniser" in from_unknown_words(heard, {}).cannot_know


def test_another_language_in_latin_letters_is_not_taken_for_typos():
    mixed = [f"mujhe {text} nahin chahiye, yaar." for text in SENTENCES]
    assert "another language" in from_unknown_words(mixed, {}).cannot_know


@pytest.mark.parametrize("level", [0, 2, 10, 20])
def test_typos_in_repetitive_text_can_be_known(level):
    assert not from_unknown_words(add_noise(SENTENCES * 5, level, kind="typing"), {}).cannot_know
