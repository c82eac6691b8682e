"""A trial: one fit with the predictions that a plan wants from it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from statistics import fmean

from raybench._noise import Noise
from raybench._plan.plan import Cell, Fit, Plan, Prediction, Shard
from raybench._plugins import OwnNoise
from raybench._systems.worker import LocalFiles

#: A system with no weights of its own is taken to cost as much as a small transformer's bytes.
_USUAL_SIZE = 10**7
#: Typos about double the number of tokens at this level.
_DOUBLING_LEVEL = 25


@dataclass(frozen=True)
class Test:
    prediction: Prediction
    shard: Shard


@dataclass(frozen=True)
class Trial:
    key: str
    title: str
    #: The job's name for its system.
    model: str
    fit: Fit
    #: By the key of the prediction.
    tests: dict[str, Test]
    #: The work that remains, in characters times the model's bytes. It orders trials, and weighs
    #: their progress.
    training: float
    testing: float
    #: The name of the noise that a hardened fit trains on.
    hardened_against: str | None = None
    #: By name, for a search or a hardened fit to draw typos from.
    noises: Mapping[str, Noise] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        return self.training + self.testing

    @property
    def local_files(self) -> list[LocalFiles]:
        """Those of its system, its defences and the job's own noises."""
        defenses = filter(None, (test.shard.defense for test in self.tests.values()))
        systems = filter(None, (self.fit.system, *(defense.changeable for defense in defenses)))
        own = (
            noise.plugin.function for noise in self.noises.values() if isinstance(noise, OwnNoise)
        )
        return [files for system in (*systems, *own) for files in system.about.local_files]

    @property
    def shards(self) -> list[str]:
        return [*self.fit.training_shards, *(test.prediction.shard for test in self.tests.values())]


def make_trial(plan: Plan, cells: list[Cell], missing: Collection[str], *, trained: bool) -> Trial:
    """For the cells of one fit, which lacks the `missing` predictions."""
    fit = plan.fits[cells[0].fit]
    predictions = {cell.prediction: plan.predictions[cell.prediction] for cell in cells}
    tests = {
        key: Test(prediction, plan.shards[prediction.shard])
        for key, prediction in predictions.items()
    }

    def reading(key: str) -> float:
        shard = plan.shards[key]
        growth = 1 + fmean(shard.typos.levels) / _DOUBLING_LEVEL if shard.typos else 1
        return growth * shard.characters * (fit.system.about.size or _USUAL_SIZE)

    training = 0.0
    if fit.train and not trained:
        # A backward pass costs two forward ones. Hardening reads each text twice.
        passes = 3 * fit.parameters["epochs"] * (2 if fit.hardening else 1)
        # A fit that is trained again has new weights, so all its predictions must be made again.
        training, missing = passes * reading(fit.train), predictions
    to_test = (predictions[key] for key in missing)
    testing = sum(
        reading(test.shard) * (test.search.queries if test.search else 1) for test in to_test
    )
    typos = plan.hardening_typos(fit)
    title, against = plan.title(cells[0]), typos.name if typos else None
    return Trial(cells[0].fit, title, cells[0].model, fit, tests, training, testing, against)
