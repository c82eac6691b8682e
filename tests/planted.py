"""A shop's traffic, and systems and defences whose truth on it is known.

A message's number, which no typo touches, decides what is planted in it. One in ten has a real typo
in its keyword, so the live bot is right on 90%.
"""

import csv
import re
from pathlib import Path

from typer.testing import CliRunner

from raybench._cli import app
from tests.studies import run_here

KEYS = ["refund", "cancel", "delivery", "invoice", "warranty"]
TRUTH = {
    f"my {KEYS[n % 5] + 'x' * (n // 5 % 10 == 0)} for order {n}": KEYS[n % 5] for n in range(600)
}
_CODE = f"""
import random
KEYS, chance, asked = {KEYS}, random.Random(), []

def live(text):
    return next((word for word in text.split() if word in KEYS), "other")

def number(text):
    return int("".join(filter(str.isdigit, text)))

def shifted(text):
    return dict(zip(KEYS, KEYS[1:] + KEYS[:1])).get(live(text), "other")

def intent(texts):
    return [asked.append(text) or ANSWER for text in texts]
"""
SYSTEMS = {
    "unchanged": "live(text)",
    "better": "live(text.replace('x ', ' '))",
    # It loses 24 of the 600 messages.
    "slightly worse": "'other' if number(text) % 50 in (11, 12) else live(text)",
    "constant": "'refund'",
    "shifted": "shifted(text)",
    "random": "chance.choice(KEYS) if chance.random() < 0.1 else live(text)",
    "typo-proof": "KEYS[number(text) % 5] if number(text) // 5 % 10 else 'other'",
    "swapped": "live(text) if len(asked) <= 600 else shifted(text)",
}
DEFENSES = """
def helps(texts):
    return [text.replace("x ", " ") for text in texts]

def idles(texts):
    return [text + " " for text in texts]

def harms(texts):
    return [text.replace("refund ", "") for text in texts]
"""


def open_shop():
    """Writes the files into the working directory."""
    Path("messages.txt").write_text("\n".join(TRUTH))
    with Path("test.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *TRUTH.items()])
    Path("defenses.py").write_text(DEFENSES)
    deploy("unchanged")


def deploy(system):
    Path("bot.py").write_text(_CODE.replace("ANSWER", f"({SYSTEMS[system]})"))


def cli(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def read_review(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def label(path, truth=TRUTH, rows=slice(None)):
    """Fills in a review, as a person who knows the truth would."""
    found = read_review(path)
    for row in found[rows]:
        row["label"] = truth[row["text"]]
    with Path(path).open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, found[0])
        writer.writeheader()
        writer.writerows(found)


def audit(labels, options=""):
    """Audits the deployed bot with `all` labels, a `few` or `none`, and saves bot.yaml."""
    data = "test.csv" if labels == "all" else "messages.txt"
    line = (
        f"audit bot.py:intent {data} --kind keyboard --levels 0,5 --store raybench-store {options}"
    )
    if labels == "few" and "was not written" not in cli(f"{line} --to-review review.csv").stdout:
        label("review.csv")
        line += " --reviewed review.csv"
    return cli(f"{line} --save bot.yaml").stdout


def gate(options=""):
    """As CI runs it: with no store from an earlier run."""
    run_here("bot.yaml", "ci-store")
    return cli(f"check bot.yaml --store ci-store {options}")


def per_thousand(said, what):
    """The count that follows these words, and its bounds."""
    found = re.search(rf"{what} (-?\d+) .*?in 1,000 messages \((-?\d+) to (-?\d+)\)", said)
    assert found, said
    return tuple(map(int, found.groups()))
