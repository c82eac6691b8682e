"""Making one prediction: a loaded system's answers to one test shard, and their record."""

from collections import Counter
from collections.abc import Callable

import pyarrow as pa

from raybench._plan import Trial
from raybench._store import Attempt, Store
from raybench._store.records import PredictionRecord
from raybench._systems.base import Loaded
from raybench._tasks import TASKS
from raybench._trials.answering import answer_in_parts
from raybench._trials.editing import conditions
from raybench._trials.searching import LOT, WorstCase


class Predictor:
    def __init__(
        self, trial: Trial, key: str, loaded: Loaded, store: Store, report: Callable[[float], None]
    ) -> None:
        """`key` is the prediction's, and `report` takes the share of it that is done."""
        self._key, self._loaded, self._store, self._report = key, loaded, store, report
        self._task, self._system, test = TASKS[trial.fit.task], trial.fit.system, trial.tests[key]
        self._shard = store.whole_shard(test.prediction.shard)
        self._examples, self._clean = (
            pa.concat_tables(store.parts(shard))
            for shard in (self._shard, store.whole_shard(test.shard.clean.key))
        )
        self._options = test.prediction.options
        self._worst_case = None
        if (search := test.prediction.search) and (typos := test.shard.typos):
            noise = trial.noises[typos.name]
            self._worst_case = WorstCase(
                test.shard, noise, search.queries, store, self._ask_in_lots
            )
        is_one_call = not (self._worst_case or self._system.answers_in_parts)
        loaded.on_progress = report if is_one_call else lambda done: None

    def answers(self, fit: Attempt) -> pa.Table:
        """Every worker of the trial calls this together."""
        progress = self._store, fit, self._key, self._report
        if self._worst_case:
            return answer_in_parts(self._worst_case.answer, self._clean, *progress, LOT)
        inputs = self._task.inputs(self._examples)
        if self._system.answers_in_parts:
            return answer_in_parts(self._ask, inputs, *progress)
        return self._ask(inputs)

    def answer_ahead(self, share: slice) -> None:
        """For a system that stores its replies itself, where the whole trial will find them."""
        if not self._worst_case:
            self._ask(self._task.inputs(self._examples)[share])
            return
        clean = self._clean[share]
        for start in range(0, len(clean), LOT):
            self._report(start / len(clean))
            self._worst_case.answer(clean.slice(start, LOT))

    def prediction(self, answers: pa.Table) -> tuple[pa.Table, PredictionRecord]:
        task, search = self._task, self._worst_case
        examples = search.as_read(self._clean, answers) if search else self._examples
        record: PredictionRecord = {
            "n": len(examples),
            **conditions(self._shard.record),
            **self._loaded.conditions(task.inputs(examples), task.inputs(self._clean), answers),
        }
        table = task.with_gold(examples, answers)
        if search:
            record = {**record, **search.record(self._clean, table)}
        if "fault" in table.column_names:
            record["faults"] = dict(Counter(table["fault"].drop_null().to_pylist()))
            record["unusable_share"] = sum(record["faults"].values()) / len(table)
        return table, record

    def _ask(self, inputs: pa.Table) -> pa.Table:
        return self._loaded.answer(inputs, **self._options)

    def _ask_in_lots(self, inputs: pa.Table) -> pa.Table:
        """A round of a search may be large, and a slow system has a time limit for each call."""
        size = LOT if self._system.answers_in_parts else len(inputs)
        return pa.concat_tables(
            self._ask(inputs.slice(at, size)) for at in range(0, len(inputs), size)
        )
