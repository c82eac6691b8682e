"""A long text is compared a window at a time, which must not show in the changes."""

import random

import pytest

from raybench._defenses.changes import changes


def test_each_change_in_a_long_text_is_found():
    words = [f"word{number}" for number in range(30_000)]
    edits = {
        at: random.Random(at).choice(["", "other ", "two words "]) for at in range(5, 29_990, 7)
    }
    new = "".join(edits.get(at, f"{word} ") for at, word in enumerate(words)).rstrip()
    found = [(change.old.strip(), change.new.strip()) for change in changes(" ".join(words), new)]
    assert found == [(words[at], written.strip()) for at, written in edits.items()]


@pytest.mark.parametrize("is_added", [True, False])
def test_a_change_may_be_longer_than_a_window(is_added):
    start, middle, end = (" ".join(f"{name}{at}" for at in range(5000)) + " " for name in "abc")
    texts = start + end, start + middle + end
    [change] = changes(*texts) if is_added else changes(*reversed(texts))
    assert change == ((len(start), "", middle) if is_added else (len(start), middle, ""))
