"""The `spellcheck` defence: the corrector, with what it learns from a data set."""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from raybench._defenses.base import Defense, DefenseRequest, Rewriter
from raybench._defenses.spellcheck import corrector, languages
from raybench._defenses.spellcheck.habits import habits, own_slips, with_endings
from raybench._defenses.spellcheck.learning import common_words, own_words
from raybench._defenses.spellcheck.slips import slips
from raybench._errors import InputError
from raybench._noise import ENGLISH, LEAST_TEXTS
from raybench._store import Store
from raybench._systems.abilities import Instructions
from raybench._systems.worker import Worker
from raybench._tasks import Task

#: Raise this when a change alters any text that the corrector gives.
SPELLCHECK_VERSION = 3
#: Its time for longer texts is scaled up from their starts.
_TIMED_CHARACTERS = 50_000
_CODE = """import sys

sys.path.insert(0, FOLDER)
from corrector import Corrector

correct = Corrector.load(f"{FOLDER}/dictionary.json")
"""


@dataclass(frozen=True)
class Spellcheck(Defense):
    kind, learns_from_text = "spellcheck", True

    version: int
    #: The corpus or else the clean training shard, which it learns words and their context from.
    vocabulary: str | None
    #: In place of English: a language's code, or the shard of the user's own words.
    language: str | None = None
    dictionary: str | None = None
    keep: tuple[str, ...] | None = None
    #: What it has learned from a profile.
    habits: tuple[tuple[str, str], ...] | None = None
    own_slips: tuple[tuple[str, float], ...] | None = None
    #: It never changes these words, nor those that are common in this shard of raw messages.
    protect: tuple[str, ...] | None = None
    traffic: str | None = None
    #: Set where `vocabulary` is a corpus, and not people's messages.
    of_a_corpus: bool | None = None

    @classmethod
    def of(cls, request: DefenseRequest) -> Self:
        shards, profile = request.shards, request.profile
        return cls(
            SPELLCHECK_VERSION,
            vocabulary=shards.get("corpus") or shards.get("train"),
            language=None if request.language == ENGLISH else request.language,
            dictionary=shards.get("dictionary"),
            keep=request.keep or None,
            habits=tuple(habits(profile).items()) if profile else None,
            own_slips=tuple(own_slips(profile).items()) if profile else None,
            protect=_words_of(request.protect) or None,
            traffic=shards.get("test") if request.is_traffic else None,
            of_a_corpus=True if shards.get("corpus") else None,
        )

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.vocabulary, self.dictionary, self.traffic)))

    def load(self, task: Task, inputs: Sequence[str], worker: Worker) -> Rewriter:
        return _loaded(self, task, tuple(inputs), worker.store.files.location)

    def export(
        self, task: Task, inputs: Sequence[str], worker: Worker, folder: Path
    ) -> Instructions:
        if self.version != SPELLCHECK_VERSION:
            raise InputError(
                "these scores are those of an earlier spell-checker, which did more harm to real "
                "text and is gone. Run the job to score today's, and then export."
            )
        shutil.copyfile(corrector.__file__, folder / "corrector.py")
        # Sorted, because the order in which the words were counted would give sentences away.
        known = json.dumps(
            self.knowledge(task, inputs, worker.store), sort_keys=True, separators=(",", ":")
        )
        (folder / "dictionary.json").write_text(known)
        return Instructions((), _CODE, "correct", tuple(self._notes()))

    def knowledge(self, task: Task, inputs: Sequence[str], store: Store) -> dict[str, Any]:
        """The arguments of a `Corrector`, which are also what is exported."""

        def parts(key: str | None) -> Iterator[pa.Table]:
            return store.shard_parts(key) if key else iter(())

        def texts(key: str | None) -> Iterator[str]:
            columns = (task.texts(part, role) for part in parts(key) for role in inputs)
            return (text for column in columns for text in column.to_pylist())

        rows = (row for part in parts(self.dictionary) for row in part.to_pylist())
        if words := {row["word"]: row["count"] for row in rows}:
            general = languages.from_a_dictionary(words)
        else:
            general = languages.language(self.language or ENGLISH)
        common = {word: word for word in common_words(texts(self.traffic), general)}
        protected = {word: word for word in self.protect or ()}
        return {
            "general": general,
            **own_words(texts(self.vocabulary), general, of_a_corpus=bool(self.of_a_corpus)),
            "slips": slips() | dict(self.own_slips or ()),
            "keep": self.keep or (),
            "habits": common | with_endings(dict(self.habits or ()), general) | protected,
        }

    def _notes(self) -> Iterator[str]:
        yield (
            "Pass every input through `correct` before the system reads it. That gives exactly the "
            "text that was scored. It needs only Python, and takes a second or two to load."
        )
        if self.vocabulary or self.traffic:
            yield (
                f"`dictionary.json` has words and pairs of words that are in {LEAST_TEXTS} or more "
                "different messages of yours. It has no rarer word, number, address or sentence."
            )
        if self.dictionary:
            yield "Its general words are those of the data set's `dictionary`."
        else:
            yield "Its word counts come from wordfreq, by Robyn Speer, under CC BY-SA 4.0."
        if not (self.dictionary or self.language):
            yield "Its English words and pairs of words come from SymSpell, by Wolf Garbe."


def _words_of(lines: Sequence[str]) -> tuple[str, ...]:
    """As the corrector reads them, so that `Fire-Stik 4K` protects `fire`, `stik` and `k`."""
    text = "\n".join(lines).lower().replace("’", "'")
    return tuple(sorted({text[start:end] for start, end in corrector.word_spans(text)}))


class _Corrects(Rewriter):
    def __init__(self, correct: corrector.Corrector) -> None:
        self._correct = correct

    def __call__(self, texts: list[str]) -> list[str]:
        corrected = {text: self._correct(text) for text in dict.fromkeys(texts)}
        return [corrected[text] for text in texts]

    def seconds_for(self, texts: list[str]) -> float:
        share = min(_TIMED_CHARACTERS / (sum(map(len, texts)) or 1), 1)
        correct, started = _Corrects(self._correct.afresh()), time.thread_time()
        correct([text[: round(share * len(text))] for text in texts])
        return (time.thread_time() - started) / share


@lru_cache(maxsize=2)
def _loaded(defense: Spellcheck, task: Task, inputs: tuple[str, ...], store: str) -> _Corrects:
    """It takes seconds to build, so a worker keeps it."""
    return _Corrects(corrector.Corrector(**defense.knowledge(task, inputs, Store(store))))
