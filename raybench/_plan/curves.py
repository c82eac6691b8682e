"""A curve's identity, which stays the same when its job gains or loses a level."""

from collections.abc import Sequence
from dataclasses import replace

from raybench._job import PROTOCOLS
from raybench._keys import make_key
from raybench._plan.plan import Cell, Plan, Shard
from raybench._tasks import TASKS


def curve_key(plan: Plan, cells: Sequence[Cell]) -> str:
    """A key of all that the scores of one curve's cells depend on, other than their levels.

    It hashes whole fits, predictions and shards, so a field that joins their keys joins this one.
    """
    cell = max(cells, key=lambda cell: cell.test_level)
    fit, prediction = plan.fits[cell.fit], plan.predictions[cell.prediction]
    train = plan.shards[fit.train] if fit.train else None
    training_follows_level = PROTOCOLS[cell.protocol].tests_own_level
    train_typos = train.typos if train and not training_follows_level else None
    identity = {
        "fit": replace(fit, train=None, seed=None, tuning=None),
        "train": train and _without_typos(train),
        "tuning": fit.tuning and replace(fit.tuning, validation=""),
        "validation": fit.tuning and _without_typos(plan.shards[fit.tuning.validation]),
        "train_levels": train_typos and train_typos.levels,
        "prediction": replace(prediction, shard=""),
        "test": _without_typos(plan.shards[prediction.shard]),
        "noise": plan.noises.get(cell.noise),
        "seeds": sorted({cell.seed for cell in cells}),
        "metric_version": TASKS[cell.task].metric_version,
        "own_metrics": cell.metrics or None,
    }
    return make_key("curve", identity)


def _without_typos(shard: Shard) -> Shard:
    """The same at every level. A clean shard has no task version, but the fit has it too."""
    return replace(shard, typos=None, task_version=None)
