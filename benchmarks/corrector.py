"""What the corrector mends and breaks in real text, and its speed beside symspellpy's.

python -m benchmarks.corrector --data FOLDER
"""

import gzip
import json
import re
import tempfile
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from benchmarks.options import data_parser
from benchmarks.real_pairs import pairs_in
from raybench._defenses.base import DefenseRequest
from raybench._defenses.spellcheck.corrector import Corrector
from raybench._defenses.spellcheck.defense import SPELLCHECK_VERSION, Spellcheck
from raybench._estimate.learning import learn
from raybench._store import Store
from raybench._systems.worker import Worker
from raybench._tasks import TASKS

Pairs = list[tuple[str, str]]
Correct = Callable[[str], str]
#: JFLEG's file is its dev set, on which the corrector was tuned, and then its test set.
JFLEG_DEV = 754


def real_pairs(data: Path) -> dict[str, Pairs]:
    def read(name: str) -> Pairs:
        with (gzip.open if name.endswith(".gz") else open)(data / name, "rt") as lines:
            return [(row["noisy"], row["clean"]) for row in map(json.loads, lines)]

    jfleg = read("misspellings/jfleg.jsonl")
    return {
        "JFLEG": jfleg,
        "JFLEG, held out": jfleg[JFLEG_DEV:],
        "Tweets, dev": read("chat/tweets-dev.jsonl"),
        "Hinglish, first 1,500": read("chat/hinglish.jsonl.gz")[:1500],
    }


def differing(words: list[str], others: list[str]) -> set[int]:
    """The places of the words that are not in the others."""
    changes = (op for op in Levenshtein.opcodes(words, others) if op.tag != "equal")
    return {at for op in changes for at in range(op.src_start, op.src_end)}


def measure(correct: Correct, pairs: Pairs) -> dict[str, float]:
    """In percent, ignoring case: the word error rate, wrong words fixed, and right ones broken."""
    errors = words = wrong = fixed = broken = 0
    for noisy, clean in pairs:
        typed, given, meant = (text.lower().split() for text in (noisy, correct(noisy), clean))
        before, after = differing(meant, typed), differing(meant, given)
        errors, words = errors + Levenshtein.distance(given, meant), words + len(meant)
        wrong, fixed, broken = (
            wrong + len(before),
            fixed + len(before - after),
            broken + len(after - before),
        )
    shares = {"errors": errors / words, "fixed": fixed / wrong, "broken": broken / (words - wrong)}
    return {name: 100 * share for name, share in shares.items()}


def names_changed(correct: Correct, data: Path) -> float:
    """The percentage of the words of people's names in CoNLL's test set."""
    names = changed = 0
    for block in (data / "conll2003/eng.testb").read_text().split("\n\n"):
        rows = [line.split() for line in block.strip().splitlines()]
        words = [row[0] for row in rows]
        people = {at for at, row in enumerate(rows) if row[-1].endswith("PER")}
        names += len(people)
        changed += len(people & differing(words, correct(" ".join(words)).split()))
    return 100 * changed / names


def load_ours(folder: Path) -> Correct:
    return Corrector.load(folder / "dictionary.json")


def load_symspell(_: Path) -> Correct:
    """Word by word, as its method for sentences would drop the capitals and the punctuation."""
    from symspellpy import SymSpell, Verbosity

    speller = SymSpell()
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)

    def correct(word: re.Match[str]) -> str:
        found = speller.lookup(word[0], Verbosity.TOP, transfer_casing=True)
        return found[0].term if found else word[0]

    return lambda text: re.sub(r"(?<![\w'])[A-Za-z]{3,}(?![\w'])", correct, text)


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    sets = real_pairs(data)
    for name, pairs in sets.items():
        print(f"uncorrected, {name}: errors {measure(str, pairs)['errors']:.2f}%")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        worker = Worker(Store(folder / "store"), folder)
        Spellcheck(SPELLCHECK_VERSION, None).export(
            TASKS["classification"], ["text"], worker, folder
        )
        print(f"dictionary.json has {(folder / 'dictionary.json').stat().st_size / 1e6:.1f} MB")
        for speller, load in ("raybench", load_ours), ("symspellpy", load_symspell):
            started = time.process_time()
            correct, loaded = load(folder), time.process_time()
            for noisy, _ in sets["JFLEG"]:
                correct(noisy)
            each = 1000 * (time.process_time() - loaded) / len(sets["JFLEG"])
            print(
                f"{speller}: loads in {loaded - started:.1f} s, {each:.2f} ms a sentence of JFLEG"
            )
            for name, pairs in sets.items():
                figures = (f"{key} {value:.2f}%" for key, value in measure(correct, pairs).items())
                print(f"{speller}, {name}: {', '.join(figures)}")
            print(f"{speller}, names changed in CoNLL: {names_changed(correct, data):.2f}%")
        profile = learn(*zip(*pairs_in(data, "chat/tweets-train.jsonl"), strict=True))
        request = DefenseRequest(folder, None, {}, None, (), profile)
        Spellcheck.of(request).export(TASKS["classification"], ["text"], worker, folder)
        errors = measure(load_ours(folder), pairs_in(data, "chat/tweets-dev.jsonl"))["errors"]
        print(f"raybench with a profile of other tweets: errors {errors:.2f}%")


if __name__ == "__main__":
    main()
