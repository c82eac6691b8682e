"""A trial: one fit with the predictions that a plan wants from it."""

from collections.abc import Collection
from dataclasses import dataclass

from raybench._plan.plan import Cell, Fit, Plan, Prediction
from raybench._systems.base import Trainable

#: Training makes three passes over a token where prediction makes one.
_TRAINING_COST = 3
#: Noise about doubles the number of tokens at this level.
_DOUBLING_LEVEL = 25
#: A system with no weights of its own is taken to be as slow as a small transformer.
_UNKNOWN_SIZE = 10**7


@dataclass(frozen=True)
class Test:
    prediction: Prediction
    #: The clean shard, whose tokens the noisy one's are compared with.
    clean: str


@dataclass(frozen=True)
class Trial:
    key: str
    title: str
    fit: Fit
    #: By the key of the prediction.
    tests: dict[str, Test]
    #: Rough costs, only for comparing trials with each other.
    training_cost: float
    testing_cost: float

    @property
    def cost(self) -> float:
        return self.training_cost + self.testing_cost

    @property
    def shards(self) -> list[str]:
        tested = [test.prediction.shard for test in self.tests.values()]
        return [self.fit.train, *tested] if self.fit.train else tested


def trials(plan: Plan, fits: Collection[str], trained: Collection[str]) -> list[Trial]:
    """The longest first, so that no core waits at the end for one long fit."""
    by_fit = plan.cells_by_fit()
    found = [_trial(plan, by_fit[key], trained=key in trained) for key in fits]
    return sorted(found, key=lambda trial: -trial.cost)


def _trial(plan: Plan, cells: list[Cell], *, trained: bool) -> Trial:
    fit = plan.fits[cells[0].fit]

    def cost(key: str) -> float:
        shard = plan.shards[key]
        levels = shard.typos.levels if shard.typos else (0,)
        growth = 1 + sum(levels) / len(levels) / _DOUBLING_LEVEL
        return (fit.system.size or _UNKNOWN_SIZE) * shard.characters * growth

    predictions = {cell.prediction: plan.predictions[cell.prediction] for cell in cells}
    tests = {key: Test(one, plan.shards[one.shard].clean.key) for key, one in predictions.items()}
    training = 0.0
    if fit.train and isinstance(fit.system, Trainable) and not trained:
        training = _TRAINING_COST * fit.system.epochs * cost(fit.train)
    testing = sum(cost(one.shard) for one in predictions.values())
    return Trial(cells[0].fit, plan.title(cells[0]), fit, tests, training, testing)
