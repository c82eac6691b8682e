"""One system's answers to the same examples, without typos and with them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._analysis.cells import Result
from raybench._analysis.comparing import whole_texts
from raybench._analysis.comparison import Comparison
from raybench._analysis.curves import Curve
from raybench._analysis.results import Results
from raybench._analysis.typos import PIECES, WordTypo, sampled_words, word_typos
from raybench._attack import with_typos_found
from raybench._plan import Shard
from raybench._store import Attempt
from raybench._tasks import Task

#: The characters of a document that name it.
_TITLE = 50


@dataclass(frozen=True)
class Pair:
    """Two finished results of one curve and seed. Every table has a row for each example."""

    results: Results
    clean: Result
    noisy: Result

    @classmethod
    def of(cls, results: Results, curve: Curve, level: float) -> "Pair | None":
        """For the first seed. None unless both level 0 and this one are done."""
        if not level or 0 not in curve.points or curve.state(0, level) in ("failed", "missing"):
            return None
        return cls(results, curve.points[0][0], curve.points[level][0])

    @property
    def task(self) -> Task:
        return self.noisy.task

    @property
    def shard(self) -> Shard:
        return self.results.plan.test_shard(self.noisy.cell)

    @cached_property
    def before(self) -> pa.Table:
        return self._table(self.clean.prediction)

    @cached_property
    def after(self) -> pa.Table:
        return self._table(self.noisy.prediction)

    @cached_property
    def tallies(self) -> tuple[pa.Table, pa.Table]:
        return self._table(self.clean.score), self._table(self.noisy.score)

    @property
    def comparison(self) -> Comparison:
        return self.results.comparisons.of_one_system(self.clean, self.noisy)

    @cached_property
    def broken(self) -> np.ndarray:
        """Without labels: the answers that changed."""
        found = self.comparison
        return found.differs if self.task.is_unlabelled else found.effects > 0

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """In the answers with typos, where the system gives one with each."""
        if "confidence" not in self.after.column_names or self.after["confidence"].null_count:
            return None
        return np.asarray(self.after["confidence"].to_numpy())

    @cached_property
    def examples(self) -> tuple[pa.Table, pa.Table] | None:
        """As they were written, and as they were typed. None if the store has lost them."""
        read = self.results.examples
        first = self.results.plan.test_shard(self.clean.cell) if self.is_of_a_defense else None
        if (written := read((first or self.shard.clean).key)) is None:
            return None
        if self.results.plan.is_searched(self.noisy.cell):
            return written, with_typos_found(written, self.after)
        return None if (typed := read(self.shard.key)) is None else (written, typed)

    @property
    def is_of_a_defense(self) -> bool:
        """Whether its second text has no more typos than its first, but is behind a defence."""
        return self.noisy.cell.test_level == self.clean.cell.test_level

    @cached_property
    def texts(self) -> list[pa.Array]:
        """As written and as read: the first input with typos, or all that a defence may change."""
        assert self.examples
        fields = self.shard.inputs if self.is_of_a_defense else (self.field,)
        return [whole_texts(self.task, table, fields) for table in self.examples]

    @cached_property
    def typos(self) -> dict[int, list[WordTypo]]:
        """By index, those of the sampled examples that were right without typos and got some."""
        if self.examples is None:
            return {}
        written, typed = (
            sampled_words(self.task, self.shard, table, self.examples[0]) for table in self.examples
        )
        tokens = [
            table[PIECES].to_pylist() if PIECES in table.column_names else [None] * len(table)
            for table in (self.before, self.after)
        ]
        was_right = self.task.right(self.tallies[0])
        return {
            at: list(word_typos(written[at], typed[at], [counts[at] for counts in tokens]))
            for at in written
            if was_right[at] and written[at] != typed[at]
        }

    @cached_property
    def field(self) -> str:
        """The first input that got typos."""
        typing = self.results.plan.datasets[self.noisy.cell.dataset].typing
        source = self.shard.typos or typing
        return source.fields[0] if source else self.shard.inputs[0]

    def named(self, answer: Any) -> Any:
        """An answer with the model's own names, where the data has only numbers for its classes."""
        if isinstance(answer, list):
            return list(map(self.named, answer))
        if not isinstance(answer, str) or not answer.isdecimal():
            return answer
        return self.results.plan.fits[self.noisy.cell.fit].system.about.class_names.get(
            answer, answer
        )

    def shown(self, at: int) -> tuple[str, str, str]:
        """For people: one example's gold answer, and its answers without typos and with them."""
        assert self.examples
        task, target = self.task, self.task.columns.target.name
        [written], [typed] = (table.slice(at, 1).to_pylist() for table in self.examples)
        before, after = (self.named(t["prediction"][at].as_py()) for t in (self.before, self.after))
        if task.is_unlabelled:
            written[target] = self.before["gold"][at].as_py()
            typed[target] = self.after["gold"][at].as_py()
        written["titles"] = typed["titles"] = self._titles
        gold = task.show_gold(written | {target: self.named(written[target])})
        return gold, task.show_answer(written, before), task.show_answer(typed, after)

    @cached_property
    def _titles(self) -> dict[str, str]:
        """For search: each document's opening words, which start with its title, by its id."""
        corpus = self.results.plan.datasets[self.noisy.cell.dataset].corpus
        key = corpus and Shard("corpus", self.task.name, corpus.digest).key
        if not key or (documents := self.results.store.examples(key)) is None:
            return {}
        openings = pc.utf8_slice_codeunits(documents["text"], 0, _TITLE + 1).to_pylist()
        return {
            name: f"“{opening if len(opening) <= _TITLE else opening[:_TITLE] + '…'}” ({name})"
            for name, opening in zip(documents["id"].to_pylist(), openings, strict=True)
        }

    def _table(self, attempt: Attempt | None) -> pa.Table:
        assert attempt
        return self.results.store.table(attempt)
