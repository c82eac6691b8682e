import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from raybench._errors import InputError
from raybench._estimate.advice import advise
from raybench._estimate.corrections import from_corrections
from raybench._estimate.estimate import Suspect, share_interval
from raybench._estimate.learning import learn
from raybench._noise import add_noise
from tests.typists import SENTENCES


def test_a_worked_example():
    typed = ["teh cat", "teh dogg", "alot", "my xard", ""]
    meant = ["the cat", "the dog", "a lot", "my card", ""]
    result = from_corrections(typed, meant)
    assert result.level == pytest.approx(100 * 5 / 26)
    assert result.mix == {"swap": 0.4, "insert": 0.2, "delete": 0.2, "keyboard": 0.2}
    assert result.suspects[0] == Suspect("teh", "the", 2)
    assert Suspect("alot", "a lot", 1) in result.suspects
    assert (
        advise(result, None).noise
        == 'noise: {kind: learned, profile: "typos.json", levels: [0, 19.2]}'
    )
    assert result.subjects == {"letter": 0.8, "case": 0, "space": 0.2, "punctuation": 0}
    assert (result.words_spoiled, result.texts_untouched) == (6 / 8, 1 / 5)


@pytest.mark.parametrize("kind", ["keyboard", "delete", "insert", "swap"])
def test_a_single_kind_is_recognised(kind):
    meant = ["Where is the card that I ordered for you"] * 50
    result = from_corrections(add_noise(meant, 5, kind=kind), meant)
    assert result.mix[kind] > 0.97
    assert advise(result, None).noise == f"noise: {{kind: {kind}, levels: [0, 5]}}"


def test_typing_is_advised_only_for_a_mix_like_its_own():
    meant = ["Where is the card that I ordered for you"] * 100
    like = from_corrections(add_noise(meant, 5, kind="typing"), meant)
    assert advise(like, None).noise.startswith("noise: {kind: typing")
    unlike = from_corrections(add_noise(add_noise(meant, 3, kind="delete"), 2, kind="swap"), meant)
    assert "--save" in advise(unlike, None).reason


def test_case_and_punctuation_spoil_no_word():
    result = from_corrections(["where is it"], ["Where is it?"])
    assert (result.words_spoiled, result.subjects["case"]) == (0, 0.5)


def test_text_without_typos_is_at_level_0():
    result = from_corrections(["fine"], ["fine"])
    assert (result.level, result.low, result.suspects) == (0, 0, ())
    assert advise(result, None).noise == "noise: {kind: people, levels: [0]}"


@given(*[st.text("ab c", min_size=1).filter(str.strip)] * 2)
def test_any_pair_gives_whole_shares_and_an_interval_around_the_level(typed, meant):
    result = from_corrections([typed], [meant])
    assert sum(result.mix.values()) == pytest.approx(int(typed.strip() != meant.strip()))
    assert 0 <= result.low <= result.level <= result.high


def test_a_blank_correction_is_not_taken_for_a_deletion():
    with pytest.raises(InputError, match=r"text 2 \('fine'\).*copy it"):
        from_corrections(["teh", "fine"], ["the", ""])


def test_the_interval_is_wilsons_where_texts_are_alike():
    expected = binomtest(20, 400).proportion_ci(method="wilson")
    assert share_interval(np.full(10, 2), np.full(10, 40)) == pytest.approx(expected, rel=1e-3)


def test_the_interval_widens_where_one_text_has_all_the_typos():
    even = share_interval(np.full(10, 2), np.full(10, 40))
    clustered = share_interval(np.array([20] + [0] * 9), np.full(10, 40))
    assert clustered[0] < even[0] < even[1] < clustered[1]


def test_a_long_text_without_spaces_keeps_its_mix():
    meant = "".join(map(chr, range(0x4E00, 0x4E00 + 1000)))
    typed = meant[:10] + meant[11] + meant[10] + meant[12:500] + meant[501:] + "x"
    result = from_corrections([typed], [meant])
    assert result.level == pytest.approx(0.3)
    assert result.mix == {"delete": 1 / 3, "insert": 1 / 3, "keyboard": 0, "swap": 1 / 3}


def test_a_long_run_of_edits_is_counted():
    mix = from_corrections(["x" * 300], ["y" * 400]).mix
    assert mix == {"delete": 0.25, "insert": 0, "keyboard": 0.75, "swap": 0}


def test_edits_that_lie_too_far_apart_are_refused():
    middle = "a" * 50_000
    assert from_corrections([middle + "x" + middle], [middle + "y" + middle]).mix["keyboard"] == 1
    with pytest.raises(InputError, match=r"text 1 .* 50,002 characters.* limit is 50,000"):
        from_corrections([f"x{middle}x"], [f"y{middle}y"])


def test_a_space_at_a_lines_end_is_no_typo():
    result = from_corrections(["a refnud ", "thanks ", " hello"], ["a refund", "thanks", "hello "])
    assert (result.level, result.texts_untouched) == pytest.approx((100 / 19, 2 / 3))


def test_case_punctuation_and_spacing_are_reported_apart():
    result = from_corrections(["hi were is it", "alot"], ["Hi, where is it?", "a lot"])
    assert (result.level, result.level_of_words) == pytest.approx((500 / 21, 100 / 21))


def test_an_empty_transcript_is_a_real_outcome():
    typed, meant = ["", "show flights"], ["hello", "show flights"]
    assert from_corrections(typed, meant).level == pytest.approx(500 / 17)
    assert learn(typed, meant).level == round(500 / 17, 2)


@pytest.mark.parametrize("start", [0, 40, 90])
def test_corrections_that_are_out_of_step_are_refused(start):
    meant = SENTENCES[:100]
    shifted = [*meant[:start], *meant[start + 1 :], "the end"]
    with pytest.raises(InputError, match=f"from text {start + 2} on.* correction {start + 1},"):
        from_corrections(add_noise(meant, 3), shifted)


def test_corrections_of_other_texts_are_refused():
    with pytest.raises(InputError, match="no more like their corrections"):
        from_corrections(SENTENCES[:100], SENTENCES[:-101:-1])


@pytest.mark.parametrize(
    ("message", "private"),
    [
        ("Okonkwo here, card 4111111111111111 was charged for {}", "okonkwo|4111"),
        ("write to zbig.okonkwo@example.com or @zbigniewa about {}", "zbig|okonkwo|example"),
        ("i have hepatitis\nand what about {}", "hepatitis"),
    ],
)
def test_what_one_customer_repeats_stays_out_of_a_profile(message, private):
    repeated = [message.format(topic) for topic in ("pay", "shifts", "travel")]
    meant = [*SENTENCES, *repeated]
    profile = learn([*add_noise(SENTENCES, 5), *repeated], meant)
    assert "the" in profile.words.tokens
    assert not re.search(private, profile.to_json())
