"""Work that any node can do ahead of a trial. The trial finds it in the store, or else does it."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from raybench._plan import Trial
from raybench._systems.abilities import Tokenising
from raybench._systems.worker import Ranks, Worker
from raybench._tasks import TASKS
from raybench._trials.predicting import Predictor


def tokeniser(worker: Worker) -> Callable[[tuple[Trial, str]], None]:
    """A function that takes a trial and the key of a shard."""
    store, sweep = worker.store, worker.scratch.name

    def tokenise(work: tuple[Trial, str]) -> None:
        fit, shard = work[0].fit, work[1]
        assert isinstance(fit.system, Tokenising)
        task, parts = TASKS[fit.task], partial(store.shard_parts, shard)
        if shard in fit.training_shards:
            file = fit.system.tokenise(task, worker, parts)
        else:
            inputs = task.inputs(pa.concat_tables(parts()))
            file = fit.system.tokenise(task, worker, lambda: [inputs])
        if not store.prepared(sweep, file.name):
            store.save_prepared(sweep, file)

    return tokenise


def answerer(trial: Trial, worker: Worker) -> Callable[[slice], None]:
    """A function that takes a share of the examples, and answers them for every prediction."""
    loaded = trial.fit.system.load(TASKS[trial.fit.task], worker)
    predictor = Predictor(trial, loaded, None, worker, Ranks())

    def answer(share: slice) -> None:
        predictor.ask_together(trial.tests, lambda done: None, share)
        for key in trial.tests:
            predictor.answers(key, lambda done: None, share)

    return answer
