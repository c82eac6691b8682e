"""Making a fit's predictions: its answers to each test shard, and their record."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from itertools import chain, starmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._analysis.typos import PIECES, pieces_column, sampled_words
from raybench._answers.answerer import Answerer, Report
from raybench._errors import AnswerError
from raybench._keys import make_key
from raybench._plan import Trial
from raybench._reading.reader import advice
from raybench._store import Attempt, PredictionRecord
from raybench._store.records import OwnChangeRecord
from raybench._systems.abilities import AnswersShards
from raybench._systems.base import Changeable, Loaded, Needs, answer_options
from raybench._systems.worker import Ranks, Worker
from raybench._tasks import TASKS, USAGE, Task, distinct_requests, each_row, scored_task
from raybench._trials.asking_twice import ask_twice
from raybench._trials.editing import conditions, rewriter
from raybench._trials.reference import with_reference
from raybench._trials.searching import WorstCase

_TRIED_FIRST = 12


@dataclass(frozen=True)
class Answered:
    table: pa.Table
    #: The examples as the system read them, and the same without typos.
    examples: pa.Table
    clean: pa.Table
    worst_case: WorstCase | None = None
    #: Of a language model under a search: what all the attempts took, and not only the last.
    requests: pa.Table | None = None
    own_change: OwnChangeRecord = field(default_factory=OwnChangeRecord)


class Predictor:
    def __init__(
        self, trial: Trial, loaded: Loaded, fit: Attempt | None, worker: Worker, ranks: Ranks
    ) -> None:
        """`fit` may be None only for a system that names its own log."""
        self._trial, self._loaded, self._worker = trial, loaded, worker
        self._store = store = worker.store
        self._task, system = TASKS[trial.fit.task], trial.fit.system
        # Two attempts at one fit may have other weights, so each has a log of its own.
        log = loaded.log or make_key("fit", [fit and fit.path, answer_options(system, self._task)])
        # The clean shard is needed beside each noisy one.
        self._shard = lru_cache(2)(lambda key: pa.concat_tables(store.shard_parts(key)))
        self._may_vary = isinstance(system, Changeable)

        @cache
        def asking(earlier: int) -> Answerer:
            """A text that is asked once more has that answer in a further log."""
            name = f"{log}-again-{earlier}" if earlier else log
            return Answerer(loaded, self._task, store, name, ranks, may_cost=self._may_vary)

        self._asking, self._answerer = asking, asking(0)
        #: The answers to the clean examples that were tested last.
        self._clean_answers: dict[object, pa.Table] = {}
        self._is_untried = system.needs is Needs.CONNECTION and not (
            fit and any(store.prediction(fit, key) for key in trial.tests)
        )

    def ask_together(self, keys: Iterable[str], report: Report, share: slice = slice(None)) -> None:
        """Put the replies for several predictions into the log at once.

        A language model can then share the work on an example's prompt among all its levels.
        """
        if not self._trial.fit.system.about.spreads:
            return
        tests = (self._trial.tests[key].prediction for key in keys)
        shards = [self._shard(test.shard)[share] for test in tests if not test.search]
        if len(shards) > 1:
            self._answerer.ask(
                chain(*(each_row(self._task.inputs(shard)) for shard in shards)), report
            )

    def each(self, keys: Sequence[str], report: Report) -> Iterator[tuple[str, Answered]]:
        """A system that may change gives all its answers first, and is then checked for that."""

        def answered(done: int, key: str) -> tuple[str, Answered]:
            report(done / len(keys))
            return key, self.answers(key, lambda share: report((done + share) / len(keys)))

        found = starmap(answered, enumerate(keys))
        return iter(self._with_own_change(dict(found)).items()) if self._may_vary else found

    def _with_own_change(self, answered: dict[str, Answered]) -> dict[str, Answered]:
        system, checked = self._trial.fit.system, {}
        by_data: dict[object, OwnChangeRecord] = {}
        for key, answers in answered.items():
            test, task = self._trial.tests[key], self._scored(key)
            if (data := (test.shard.clean.key, task)) not in by_data:
                first = self._shard((test.shard.clean if answers.worst_case else test.shard).key)
                by_data[data] = ask_twice(system, self._loaded, task, first, self._asking)
            checked[key] = replace(answers, own_change=by_data[data])
        return checked

    def answers(self, key: str, report: Report, share: slice = slice(None)) -> Answered:
        """For the prediction with this key. Every worker of the trial calls this together."""
        test, task = self._trial.tests[key], self._scored(key)
        examples, clean = (
            self._shard(shard)[share] for shard in (test.prediction.shard, test.shard.clean.key)
        )
        if self._is_untried and len(examples) >= 2 * _TRIED_FIRST:
            self._try_a_few(examples)

        def answer_clean() -> pa.Table:
            if (key := (test.shard.clean.key, len(clean), share.start)) not in self._clean_answers:
                self._clean_answers = {key: self._answer(clean, report)}
            return self._clean_answers[key]

        clean, examples = with_reference(task, test.shard, clean, examples, answer_clean)
        if test.shard == test.shard.clean:
            return Answered(answer_clean(), examples, clean)
        if (search := test.prediction.search) and (typos := test.shard.typos):
            noise = self._trial.noises[typos.name]
            with rewriter(test.shard, self._worker) as rewrite:
                again = self._answer_again if search.confirms else None
                worst_case = WorstCase(task, test.shard, noise, search.queries, rewrite, again)
                return self._search(worst_case, clean, report)
        return Answered(self._answer(examples, report), examples, clean)

    def prediction(self, key: str, answers: Answered) -> tuple[pa.Table, PredictionRecord]:
        task, test = self._scored(key), self._trial.tests[key]
        shard = self._store.whole_shard(test.prediction.shard)
        inputs, clean = task.inputs(answers.examples), task.inputs(answers.clean)
        record: PredictionRecord = {
            "n": len(inputs),
            **conditions(shard.record),
            **self._loaded.conditions(inputs, clean, answers.table),
            **answers.own_change,
        }
        table = task.with_gold(answers.examples, answers.table)
        if (tokenizer := self._loaded.tokenizer()) is not None:
            sample = sampled_words(task, test.shard, answers.examples, answers.clean)
            pieces = pieces_column(sample, len(table), partial(_token_counts, tokenizer))
            table = table.append_column(PIECES, pieces)
        if answers.worst_case:
            record = {**record, **answers.worst_case.record(answers.clean, table)}
        if failures := task.failures(table):
            record["failures"] = failures
        if "fault" in table.column_names:
            record["faults"] = dict(Counter(table["fault"].drop_null().to_pylist()))
            record["unusable_share"] = sum(record["faults"].values()) / len(table)
        if "prompt_tokens" in table.column_names:
            used = answers.requests or table
            record["prompt_tokens"] = pc.sum(used["prompt_tokens"]).as_py()
            record["reply_tokens"] = pc.sum(used["reply_tokens"]).as_py()
            record["token_ratio"] = _token_ratio(table, self._answerer.logged(clean))
        return table, record

    def _scored(self, key: str) -> Task:
        return scored_task(self._task.name, self._trial.tests[key].prediction.scoring)

    def _answer(self, examples: pa.Table, report: Report) -> pa.Table:
        inputs, self._loaded.on_progress = self._task.inputs(examples), report
        if isinstance(self._loaded, AnswersShards):
            return self._loaded.answer_shard(inputs)
        return self._answerer.answer(inputs, report)

    def _answer_again(self, inputs: pa.Table, earlier: int) -> pa.Table:
        return self._asking(earlier).answer(inputs)

    def _try_a_few(self, examples: pa.Table) -> None:
        """Stop before the rest are paid for if no reply can be used."""
        self._is_untried = False
        few = examples.take(np.linspace(0, len(examples) - 1, _TRIED_FIRST, dtype=int))
        table = self._task.with_gold(few, self._answerer.answer(self._task.inputs(few)))
        if not table["fault"].null_count:
            [(fault, _)] = Counter(faults := table["fault"].to_pylist()).most_common(1)
            reply = table["reply"][faults.index(fault)].as_py()
            raise AnswerError(
                f"none of the first {len(few)} replies could be used, so the rest were not asked "
                f"for. Most were {fault}, such as {reply[:200]!r}. "
                + advice(fault, is_prompted=set(USAGE) <= set(table.column_names))
            )

    def _search(self, worst_case: WorstCase, clean: pa.Table, report: Report) -> Answered:
        """A search is repeatable, so one that was cut off finds its attempts in the log."""
        usage = []

        def ask(inputs: pa.Table) -> pa.Table:
            answers = self._answerer.answer(inputs, lambda _: report(worst_case.done))
            if set(USAGE) <= set(answers.column_names):
                usage.append(answers.select(USAGE))
            return answers

        self._loaded.on_progress = lambda _: None
        table = worst_case.answer(clean, ask)
        requests = distinct_requests(usage) if usage else None
        return Answered(table, worst_case.as_read(clean, table), clean, worst_case, requests)


def _token_counts(tokenizer: Any, words: list[str]) -> list[int]:
    """Each word has the space before it that it would have in a text."""
    encoded = tokenizer([f" {word}" for word in words], add_special_tokens=False, verbose=False)
    return list(map(len, encoded["input_ids"]))


def _token_ratio(answers: pa.Table, clean: pa.Table | None) -> float | None:
    """Known only if the clean texts were asked too, and the model counted their tokens."""
    if clean is None:
        return None
    noisy_tokens, clean_tokens = answers["prompt_tokens"], clean["prompt_tokens"]
    counted = pc.and_(noisy_tokens.is_valid(), clean_tokens.is_valid())
    noisy_sum, clean_sum = (
        pc.sum(tokens.filter(counted)).as_py() for tokens in (noisy_tokens, clean_tokens)
    )
    return noisy_sum / clean_sum if clean_sum else None
