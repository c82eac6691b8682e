"""`add_noise` against a plain Python loop and nlpaug, on short and on long texts.

python -m benchmarks.noise --data FOLDER
"""

import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nlpaug.augmenter.char import KeyboardAug
from rapidfuzz.distance import OSA

from benchmarks import real_pairs
from benchmarks.options import data_parser
from benchmarks.real_typos import save_profile
from raybench._data import read_texts
from raybench._noise import add_noise, load_noise
from raybench._noise.loading import CHANNELS

LEVEL = 10
ROUNDS = 5
CORPORA = {"SST-2": ("sst2/train.tsv", "sentence"), "IMDB": ("imdb/train.jsonl", "text")}
CHARACTERS = 2_000_000
# nlpaug gets every tenth text, or it would take minutes.
NLPAUG_STRIDE = 10

Noiser = Callable[[list[str]], list[str]]


def plain_loop(texts: list[str]) -> list[str]:
    """The same number of typos from the same table, with one generator for all the texts."""
    neighbours, generator, results = dict(load_noise().table.options), random.Random(0), []
    for text in texts:
        characters = list(text)
        letters = [index for index, character in enumerate(text) if character in neighbours]
        count = min(int(LEVEL * len(text) / 100 + generator.random()), len(letters))
        for index in generator.sample(letters, count):
            characters[index] = generator.choice(neighbours[text[index]])
        results.append("".join(characters))
    return results


def nlpaug() -> Noiser:
    """Letters only, at about the same level, without the default cap of ten words a text."""
    return KeyboardAug(
        aug_word_p=0.17,
        aug_word_max=None,
        include_special_char=False,
        include_numeric=False,
        include_upper_case=False,
    ).augment


def measure(texts: list[str], profile: Path) -> list[tuple[str, float, float]]:
    """Each method's level and its best speed, in millions of characters a CPU second."""
    methods = {
        "`add_noise`": (partial(add_noise, level=LEVEL), texts),
        "`learned`": (partial(add_noise, level=LEVEL, kind="learned", profile=profile), texts),
        **{f"`{kind}`": (partial(add_noise, level=LEVEL, kind=kind), texts) for kind in CHANNELS},
        "plain loop": (plain_loop, texts),
        "nlpaug": (nlpaug(), texts[::NLPAUG_STRIDE]),
    }
    seconds, outputs = dict.fromkeys(methods, float("inf")), {}
    # In turns, so that a busy spell of the machine slows them all.
    for _ in range(ROUNDS):
        for name, (method, sample) in methods.items():
            start = time.process_time()
            outputs[name] = method(sample)
            seconds[name] = min(seconds[name], time.process_time() - start)
    rows = []
    for name, (_, sample) in methods.items():
        size = sum(map(len, sample))
        # nlpaug also respaces the text, which is not counted as noise.
        ignored = " " if name == "nlpaug" else ""
        pairs = zip(sample, outputs[name], strict=True)
        edits = sum(OSA.distance(a.replace(ignored, ""), b.replace(ignored, "")) for a, b in pairs)
        rows.append((name, 100 * edits / size, size / seconds[name] / 1e6))
    return rows


def main(folder: Path, profile: Path) -> None:
    save_profile(real_pairs.keystrokes(folder)[0], profile)
    print("| Texts | Method | Level | Million characters a second | `add_noise` is faster by |")
    print("|---|---|--:|--:|--:|")
    for corpus, (file, column) in CORPORA.items():
        (texts,) = read_texts(folder / file, [column])
        mean = sum(map(len, texts)) / len(texts)
        rows = measure(texts[: round(CHARACTERS / mean)], profile)
        for name, level, speed in rows:
            print(
                f"| {corpus}, {mean:,.0f} characters each | {name} | {level:.1f} | {speed:.2f} "
                f"| {rows[0][2] / speed:.1f} |"
            )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(data_parser(__doc__).parse_args().data, Path(scratch, "profile.json"))
