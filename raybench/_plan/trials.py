"""A trial: one fit with the predictions that a plan wants from it."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean

from raybench._noise import Noise
from raybench._plan.plan import Cell, Fit, Plan, Prediction, Shard
from raybench._plan.tuning import Leg
from raybench._plugins import OwnNoise
from raybench._systems.worker import LocalFiles
from raybench._training.token_estimate import estimate_tokens

#: A system with no weights of its own is taken to cost as much as a small transformer's bytes.
_USUAL_SIZE = 10**7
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
    #: By name, for a worst-case search or a hardened fit to draw typos from.
    noises: Mapping[str, Noise] = field(default_factory=dict)
    #: The work of training each of the fit's recipes to its end.
    candidates: tuple[float, ...] = ()
    #: The shard that they are compared on, if there are several.
    validation: Shard | None = None
    #: If the trial only takes one candidate of the fit's search up to one rung.
    leg: Leg | None = None

    @property
    def name(self) -> str:
        """Unlike its key, this tells it from the other trials of its fit."""
        return f"{self.key} {self.leg.candidate} {self.leg.rung}" if self.leg else self.key

    def for_leg(self, leg: Leg) -> "Trial":
        """The winner's last leg is the fit's own trial, which goes on to the tests."""
        tuning = self.fit.tuning
        assert tuning
        share = tuning.share(leg.rung) - tuning.share(leg.rung - 1)
        trial = replace(self, training=share * self.candidates[leg.candidate])
        return trial if leg.rung == tuning.last_rung else replace(trial, testing=0, leg=leg)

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
        validation = [self.fit.tuning.validation] if self.fit.tuning else []
        tested = (test.prediction.shard for test in self.tests.values())
        return [*self.fit.training_shards, *validation, *tested]


def make_trial(plan: Plan, cells: list[Cell], missing: Collection[str], *, trained: bool) -> Trial:
    """For the cells of one fit, which lacks the `missing` predictions."""
    fit = plan.fits[cells[0].fit]
    predictions = {cell.prediction: plan.predictions[cell.prediction] for cell in cells}
    tests = {
        key: Test(prediction, plan.shards[prediction.shard])
        for key, prediction in predictions.items()
    }
    count = len(fit.tuning.recipes) if fit.tuning else int(bool(fit.train))
    candidates = tuple(_training(plan, fit.of_candidate(at)) for at in range(count))
    training = 0.0
    if fit.train and not trained:
        # A fit that is trained again has new weights, so all its predictions must be made again.
        training, missing = _searching(plan, fit, fmean(candidates)), predictions
    testing = _testing(fit, (tests[key] for key in missing))
    typos = plan.hardening_typos(fit)
    title, against = plan.title(cells[0]), typos.name if typos else None
    trial = Trial(cells[0].fit, title, cells[0].model, fit, tests, training, testing, against)
    validation = plan.shards[fit.tuning.validation] if fit.tuning else None
    return replace(trial, candidates=candidates, validation=validation)


def _searching(plan: Plan, fit: Fit, one_recipe: float) -> float:
    """All the legs of a fit's search with their validation, or else just its one recipe."""
    if not (tuning := fit.tuning):
        return one_recipe
    validation = _tokens(plan.shards[tuning.validation], fit.parameters.get("max_length"))
    validations = sum(map(tuning.places, range(tuning.last_rung)))
    size = fit.system.about.size or _USUAL_SIZE
    return one_recipe * tuning.fits_trained + validations * validation * size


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
    tokens = estimate_tokens(shard.characters, level, shard.rows)
    return min(tokens, max_length * shard.rows) if max_length else tokens
