import re

import numpy as np
import pyarrow as pa
import pytest

from raybench._errors import InputError
from raybench._noise import add_noise, check_level
from raybench._noise.kinds import KINDS


@pytest.mark.parametrize("level", [5, 25, 100])
@pytest.mark.parametrize("text", ["d'accord ?  $3.50", " one\ttwo\r\n\nthree\u0085four "])
def test_nothing_is_tokenised_and_joined_again(text, level):
    for new in add_noise([text] * 20, level):
        assert re.sub("[a-z]", "x", new) == re.sub("[a-z]", "x", text)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "texts", [[], [""], ["", "12345 @-", "👩‍👩‍👧 😀", "你好，世界", "e\u0301"]]
)
def test_texts_without_letters_to_change_stay_as_they_are(kind, texts):
    assert add_noise(texts, 100, kind=kind) == texts


@pytest.mark.parametrize("kind", KINDS)
def test_201_words_of_equal_length(kind):
    text = " ".join(["which"] * 201)
    (new,) = add_noise([text], 10, kind=kind)
    assert new != text
    assert len(new.split(" ")) == 201


@pytest.mark.parametrize("container", [tuple, iter, np.array, pa.array])
def test_any_sequence_of_strings_will_do(container):
    texts = ["where is my card", "it never came"]
    assert add_noise(container(texts), 20) == add_noise(texts, 20)


@pytest.mark.parametrize(("level", "expected"), [(5, 5), (0.1 + 0.2, 0.3), (np.float32(2.3), 2.3)])
def test_a_level_may_have_one_decimal(level, expected):
    assert check_level(level) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"level": 101}, "from 0 to 100"),
        ({"level": -1}, "from 0 to 100"),
        ({"level": float("nan")}, "from 0 to 100"),
        ({"level": 0.05}, "5 means 5 edits"),
        ({"level": "5"}, "not a number"),
        ({"level": True}, "not a number"),
        ({"seed": 1.5}, "not an integer"),
        ({"kind": "keybaord"}, "Did you mean 'keyboard'"),
        ({"per": "letter"}, "Did you mean 'letters'"),
        ({"layout": "QWERTZ"}, "Did you mean 'qwertz'"),
        ({"texts": "one text"}, r"pass \[text\]"),
        ({"texts": {"text": ["a"]}}, "not dict"),
        ({"texts": ["a", None]}, r"texts\[1\] is None"),
        ({"texts": ["a", b"b"]}, r"texts\[1\] is b'b'"),
        ({"texts": ["a", "b\ud83d"]}, r"texts\[1\] holds a lone surrogate"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        add_noise(**{"texts": ["text"], "level": 5} | arguments)
