"""A prediction whose typos are searched for, and not drawn at random."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._attack import (
    BROKE,
    EDITS,
    QUERIES,
    AnswerAgain,
    Space,
    Text,
    search,
    with_typos_found,
)
from raybench._defenses.base import Rewriter
from raybench._noise import Noise, english
from raybench._plan import Shard
from raybench._store import SearchRecord
from raybench._tasks import Task
from raybench._trials.editing import add_typos, defend

#: The examples that are searched together.
_BATCH = 32
#: Asks the system about some inputs.
Ask = Callable[[pa.Table], pa.Table]


@dataclass
class WorstCase:
    task: Task
    #: The shard with random typos, which gives the level, the seed, the inputs and the defence.
    shard: Shard
    noise: Noise
    queries: int
    rewrite: Rewriter | None
    #: For a system that may vary by chance. It takes inputs.
    ask_again: AnswerAgain | None = None
    #: The share of the examples that have been searched.
    done: float = 0

    def answer(self, clean: pa.Table, ask: Ask) -> pa.Table:
        found = []
        for start in range(0, len(clean), _BATCH):
            self.done = start / len(clean)
            found.append(self._search(clean.slice(start, _BATCH), ask))
        return pa.concat_tables(found)

    def as_read(self, clean: pa.Table, answers: pa.Table) -> pa.Table:
        """The examples that the system gave these answers to."""
        return defend(with_typos_found(clean, answers), self.shard, self.rewrite)

    def record(self, clean: pa.Table, predictions: pa.Table) -> SearchRecord:
        task, typos = self.task, self.shard.typos
        assert typos
        edits, queries = (predictions[name].to_numpy() for name in (EDITS, QUERIES))
        is_right = task.right(task.tally(predictions))
        # An answer that is wrong on the clean text is left without typos.
        broken = ~is_right & (edits > 0) & predictions[BROKE].to_numpy()
        right = int(np.sum(is_right | broken))
        characters = sum(pc.sum(pc.utf8_length(clean[name])).as_py() for name in typos.fields)
        return {
            "realised_level": 100 * int(edits.sum()) / (characters or 1),
            "broken_share": int(broken.sum()) / right if right else None,
            "edits_to_break": float(edits[broken].mean()) if broken.any() else None,
            "queries_to_break": float(queries[broken].mean()) if broken.any() else None,
        }

    def _search(self, clean: pa.Table, ask: Ask) -> pa.Table:
        """Every attempt passes through the defence, so the search can get round it."""
        task, typos, again = self.task, self.shard.typos, self.ask_again
        assert typos

        def inputs(examples: pa.Table) -> pa.Table:
            return task.inputs(defend(examples, self.shard, self.rewrite))

        by_field = [self._texts(clean, field, typos.seed) for field in typos.fields]
        spaces = [
            Space(dict(zip(typos.fields, texts, strict=True)), english())
            for texts in zip(*by_field, strict=True)
        ]
        return search(
            task,
            clean,
            spaces,
            lambda examples: ask(inputs(examples)),
            queries=self.queries,
            seed=typos.seed,
            answer_again=(lambda examples, asking: again(inputs(examples), asking))
            if again
            else None,
        )

    def _texts(self, clean: pa.Table, field: str, seed: int) -> list[Text]:
        random = add_typos(clean, field, self.shard, self.noise)
        assert self.shard.typos
        [level] = self.shard.typos.levels
        budgets = self.noise.budgets(clean[field].combine_chunks(), level, random)
        fits = random.edits <= budgets
        return [
            Text(
                clean=text,
                random=random.texts[at].as_py() if fits[at] else text,
                random_edits=int(random.edits[at] * fits[at]),
                budget=int(budgets[at]),
                typos=self.noise.possible_typos(text, seed=seed, field=field, row=row),
            )
            for at, (row, text) in enumerate(
                zip(clean["row"].to_pylist(), clean[field].to_pylist(), strict=True)
            )
        ]
