"""Made-up typists, whose habits a profile should learn."""

import csv
import random

from raybench._estimate.learning import learn
from tests.studies import ROOT

with (ROOT / "raybench/_demo/train.csv").open(newline="") as file:
    SENTENCES = [row["text"] for row in csv.DictReader(file)]


def sloppy(text, seed):
    """Makes every sort of slip."""
    chance, typed = random.Random(seed), []
    for word in text.split(" "):
        at = chance.randrange(len(word) or 1)
        slips = [
            word[:at] + word[at + 1 :] or word,
            word[:at] + "x" + word[at + 1 :],
            word[:at] + word[at] * 3 + word[at:],
            word[:at] + word[at : at + 2][::-1] + word[at + 2 :],
            f"{word[:at]} {word[at:]}",
            f"{word} {word}",
            word + "\0",
            word + ",",
            word.swapcase(),
        ]
        typed.append(chance.choice(slips) if chance.random() < 0.15 else word)
    return " ".join(typed).replace("\0 ", "").replace("\0", "")


def save_profile(path, typed, meant):
    path.write_text(learn(typed, meant).to_json())
    return path


def save_sloppy_profile(folder):
    typed = [sloppy(text, seed) for seed, text in enumerate(SENTENCES)]
    return save_profile(folder / "sloppy.json", typed, SENTENCES)
