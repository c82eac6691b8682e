"""People's own typos beside their corrections, in two halves that share no typist or paragraph."""

import gzip
import json
from pathlib import Path

#: As typed, and as meant.
Pair = tuple[str, str]
Halves = tuple[list[Pair], list[Pair]]
NOISEQA = {"test": "xquad-context-en-question-en.json", "typed": "xquad-keyboard-natural.json"}
SPOKEN = {"spoken": "xquad-asr-natural.json"}


def keystrokes(data: Path) -> Halves:
    lines = gzip.decompress((data / "keystrokes/sentences.tsv.gz").read_bytes()).decode()
    halves: Halves = [], []
    for typist, meant, typed in (line.split("\t") for line in lines.split("\n")[1:] if line):
        halves[int(typist) % 2].append((typed, meant))
    return halves


def ruspellru(data: Path) -> Halves:
    names = "sources.txt", "corrections.txt"
    typed, meant = ((data / "ruspellru" / name).read_text().splitlines() for name in names)
    pairs = list(zip(typed, meant, strict=True))
    return pairs[::2], pairs[1::2]


def paragraphs(data: Path, side: str) -> list[dict]:
    articles = json.loads((data / "noiseqa" / (NOISEQA | SPOKEN)[side]).read_text())["data"]
    return [paragraph for article in articles for paragraph in article["paragraphs"]]


def noiseqa(data: Path, side: str = "typed") -> Halves:
    halves: Halves = [], []
    both = zip(paragraphs(data, side), paragraphs(data, "test"), strict=True)
    for number, (typed, meant) in enumerate(both):
        questions = zip(typed["qas"], meant["qas"], strict=True)
        halves[number % 2].extend((old["question"], new["question"]) for old, new in questions)
    return halves


def records(path: Path) -> list[dict]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def pairs_in(data: Path, *names: str) -> list[Pair]:
    """From files with a `noisy` and a `clean` side."""
    return [(row["noisy"], row["clean"]) for name in names for row in records(data / name)]
