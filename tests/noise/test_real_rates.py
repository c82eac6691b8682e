"""Levels on real text, measured by an independent library."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from rapidfuzz.distance import OSA

from raybench._data import read_texts
from raybench._noise import add_noise, load_noise
from raybench._noise.kinds import KINDS


@cache
def corpus(path, stride):
    return read_texts(path, [None])[0][::stride]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("level", [5, 10, 25])
@pytest.mark.parametrize(("file", "stride"), [("intents/test.csv", 1), ("imdb/test.jsonl", 50)])
def test_asked_realised_and_measured_levels_agree(real_data, file, stride, kind, level):
    old = corpus(real_data / file, stride)
    edited = load_noise(kind).apply(
        pa.array(old), level, seed=0, split="", field="", rows=np.arange(len(old))
    )
    measured = sum(map(OSA.distance, old, edited.texts.to_pylist()))
    assert measured == pytest.approx(edited.edits.sum(), rel=0.05)
    assert 100 * edited.asked.sum() / sum(map(len, old)) == pytest.approx(level, rel=0.01)
    # One misspelling a word cannot reach 25, and the counts must show it so that a run can warn.
    falls_short = edited.edits.sum() < 0.95 * edited.asked.sum()
    assert falls_short == ((kind, level) == ("misspelling", 25))


def test_qwertz_noises_umlauts_at_the_same_rate_as_other_letters(real_data):
    (old,) = read_texts(real_data / "stsb-de/stsb-de-dev.csv", ["0"])
    new = add_noise(old, 25, layout="qwertz", per="letters")
    pairs = zip("".join(old), "".join(new), strict=True)
    changed = [before != after for before, after in pairs if before in "äöüÄÖÜß"]
    assert np.mean(changed) == pytest.approx(0.25, abs=0.04)
