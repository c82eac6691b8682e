"""Matches of the `keep` patterns get no typos."""

import re

import pytest
from rapidfuzz.distance import OSA

from raybench._errors import InputError
from raybench._job import NoiseSpec, named_noises
from raybench._noise import add_noise, load_noise
from raybench._noise.kinds import KINDS

KEEP = [r"https?://\S+", r"\[[A-Z]+\]"]
TEXT = "Café 😀 because https://because.org/their they [ADDRESS] believe their address"


@pytest.mark.parametrize("kind", KINDS)
def test_matches_stay_and_the_rest_changes(kind):
    for noisy in add_noise([TEXT] * 5, 100, kind=kind, keep=KEEP):
        assert re.findall("|".join(KEEP), noisy) == ["https://because.org/their", "[ADDRESS]"]
        assert not noisy.endswith("believe their address")


@pytest.mark.parametrize("kind", KINDS)
def test_a_pattern_that_matches_nothing_changes_no_typo(kind):
    assert add_noise([TEXT], 20, kind=kind, keep="zzz") == add_noise([TEXT], 20, kind=kind)


def test_each_text_is_searched_on_its_own():
    noisy = add_noise(["one two", "one two"], 100, keep=r"^\w+")
    assert [(text[:4], text[4:] == "two") for text in noisy] == [("one ", False)] * 2


@pytest.mark.parametrize(("per", "edits"), [("characters", 10), ("letters", 5)])
def test_a_match_counts_among_the_characters_but_not_the_letters(per, edits):
    text = "A" * 50 + "k" * 50
    assert OSA.distance(text, *add_noise([text], 10, per=per, keep="A+")) == edits


def test_patterns_are_part_of_the_identity_only_when_there_are_some():
    assert list(load_noise(keep=[]).identity) == ["kind", "version", "per", "table"]
    assert load_noise(keep=KEEP).identity == load_noise(keep=KEEP[::-1]).identity
    assert load_noise(keep=KEEP).identity != load_noise(keep=KEEP[0]).identity


def test_a_job_tells_noises_apart_by_their_patterns(tmp_path):
    noises = named_noises([NoiseSpec(), NoiseSpec(keep="@USER")])
    assert {name: spec.load(tmp_path).keep for name, spec in noises.items()} == {
        "keyboard": (),
        "keyboard (keeping @USER)": ("@USER",),
    }


@pytest.mark.parametrize(("keep", "message"), [("[SEP", "not a regular"), (3, "not a string")])
def test_a_bad_pattern_is_refused(keep, message):
    with pytest.raises(InputError, match=message):
        add_noise([TEXT], 5, keep=keep)
