"""Scoring one of a search's candidates on the validation data."""

from contextlib import closing

import pyarrow as pa

from raybench._answers.asking import ask_all
from raybench._plan import Trial
from raybench._systems.abilities import AnswersShards
from raybench._systems.base import Loaded
from raybench._systems.worker import Worker
from raybench._tasks import TASKS, Task, Unlabelled, each_row
from raybench._tasks.roles import ARROW_TYPES


def validation_score(trial: Trial, loaded: Loaded, worker: Worker) -> float | None:
    """The task's primary metric. Every worker of the trial calls this together."""
    assert trial.validation
    task = TASKS[trial.fit.task]
    examples = pa.concat_tables(worker.store.shard_parts(trial.validation.key))
    if task.columns.has_corpus:
        # A query encoder trains without judgements, and should find with typos what the original
        # finds without them.
        clean = pa.concat_tables(worker.store.shard_parts(trial.validation.clean.key))
        with closing(trial.fit.system.load(task, worker)) as original:
            answers = _answers(original, task, clean)
        no_gold = pa.nulls(len(examples), ARROW_TYPES["judgements"])
        examples = examples.append_column(task.columns.target.name, no_gold)
        examples = Unlabelled(task).with_reference(examples, answers)
    predictions = task.with_gold(examples, _answers(loaded, task, examples))
    return task.score(task.tally(predictions))[task.metrics[0]]


def _answers(loaded: Loaded, task: Task, examples: pa.Table) -> pa.Table:
    """No log keeps these, as the weights that give them are passing."""
    inputs = task.inputs(examples)
    if isinstance(loaded, AnswersShards):
        return loaded.answer_shard(inputs)
    return pa.Table.from_pylist(ask_all(loaded, list(each_row(inputs))))
