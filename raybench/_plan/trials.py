"""A trial: one fit with the predictions that a plan wants from it."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from statistics import fmean

from raybench._noise import Noise
from raybench._plan.plan import Cell, Fit, Plan, Prediction, Shard
from raybench._plugins import OwnNoise
from raybench._systems.worker import LocalFiles

#: A system with no weights of its own is taken to cost as much as a small transformer's bytes.
_USUAL_SIZE = 10**7
#: Typos about double the number of tokens at this level. Further ones add ever fewer.
_DOUBLING_LEVEL = 25
#: Of English, and the tokens that mark a text's start and end.
_CHARACTERS_A_TOKEN, _MARKS = 4.5, 2
#: On a CPU, a step of the optimiser takes about as long as training on this many tokens.
_TOKENS_A_STEP = 200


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
    #: The work that remains, in tokens times the model's bytes. It orders trials, weighs their
    #: progress, and forecasts their time.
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
    def workload(self) -> tuple[str, str]:
        """Its model and its task. Trials with the same ones work at about the same speed."""
        fit, searches = self.fit, any(test.prediction.search for test in self.tests.values())
        model = f"{fit.system.kind} {fit.system.about.revision} {fit.parameters.get('precision')}"
        return model, f"{fit.task} search" if searches else fit.task

    def work_to_test(self, keys: Iterable[str]) -> float:
        return _testing(self.fit, (self.tests[key] for key in keys))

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
    training = 0.0
    if fit.train and not trained:
        # A fit that is trained again has new weights, so all its predictions must be made again.
        training, missing = _training(plan, fit), predictions
    testing = _testing(fit, (tests[key] for key in missing))
    typos = plan.hardening_typos(fit)
    title, against = plan.title(cells[0]), typos.name if typos else None
    return Trial(cells[0].fit, title, cells[0].model, fit, tests, training, testing, against)


def _training(plan: Plan, fit: Fit) -> float:
    """Hardening reads each text twice in an epoch, the second time with typos."""
    shards, recipe = [plan.shards[key] for key in fit.training_shards[:2]], fit.parameters
    steps = math.ceil(shards[0].rows / recipe["batch_size"])
    tokens = sum(_tokens(shard, recipe.get("max_length")) for shard in shards)
    # A backward pass costs two forward ones.
    passes = 3 * int(recipe["epochs"])
    return passes * (tokens + steps * _TOKENS_A_STEP) * (fit.system.about.size or _USUAL_SIZE)


def _testing(fit: Fit, tests: Iterable[Test]) -> float:
    tokens, max_length = 0.0, fit.parameters.get("max_length")
    for test in tests:
        search = test.prediction.search
        tokens += _tokens(test.shard, max_length) * (search.queries if search else 1)
    return tokens * (fit.system.about.size or _USUAL_SIZE)


def _tokens(shard: Shard, max_length: int | None) -> float:
    """An estimate, since planning loads no tokenizer."""
    level = fmean(shard.typos.levels) if shard.typos else 0
    growth = 1 + 2 * level / (level + _DOUBLING_LEVEL)
    tokens = growth * shard.characters / _CHARACTERS_A_TOKEN + _MARKS * shard.rows
    return min(tokens, max_length * shard.rows) if max_length else tokens
