"""A trial: one fit with the predictions that a plan wants from it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from raybench._noise import Noise
from raybench._plan.plan import Cell, Fit, Plan, Prediction, Shard
from raybench._systems.work import Work
from raybench._systems.worker import LocalFiles
from raybench._tasks import TASKS

#: Where a system cannot foresee its work, take that of a small transformer, for each character.
_USUAL_OPERATIONS = 10**6


@dataclass(frozen=True)
class Test:
    prediction: Prediction
    shard: Shard


@dataclass(frozen=True)
class Trial:
    key: str
    title: str
    fit: Fit
    #: By the key of the prediction.
    tests: dict[str, Test]
    #: The work that remains, for ordering trials, showing progress and forecasting.
    training: Work
    testing: Work
    #: False where that work is only a placeholder.
    is_foreseen: bool
    #: Set where the trial only answers every `step`th example from `start`, ahead of the fit's own.
    share: slice | None = None
    #: The name of the noise that a hardened fit trains on.
    hardened_against: str | None = None
    #: By name, for a search or a hardened fit to draw typos from.
    noises: Mapping[str, Noise] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.key if self.share is None else f"{self.key}-{self.share.start}"

    @property
    def cost(self) -> float:
        return self.training.cost + self.testing.cost

    @property
    def local_files(self) -> list[LocalFiles]:
        """Those of its system and of its defences."""
        defenses = filter(None, (test.shard.defense for test in self.tests.values()))
        systems = filter(None, (self.fit.system, *(one.changeable for one in defenses)))
        return [files for system in systems for files in system.local_files]

    @property
    def shards(self) -> list[str]:
        return [*self.fit.training_shards, *(test.prediction.shard for test in self.tests.values())]


def trials(
    plan: Plan, missing: Mapping[str, Collection[str]], trained: Collection[str]
) -> list[Trial]:
    """From each fit's missing predictions. The longest comes first, so no core waits at the end."""
    by_fit = plan.cells_by_fit()
    found = [_trial(plan, by_fit[key], missing[key], trained=key in trained) for key in missing]
    return sorted(found, key=lambda trial: -trial.cost)


def _trial(plan: Plan, cells: list[Cell], missing: Collection[str], *, trained: bool) -> Trial:
    fit = plan.fits[cells[0].fit]
    predictions = {cell.prediction: plan.predictions[cell.prediction] for cell in cells}
    tests = {key: Test(one, plan.shards[one.shard]) for key, one in predictions.items()}

    def foreseen(shard: str, *, training: bool = False) -> Work | None:
        return fit.system.work(TASKS[fit.task], plan.shards[shard].size, training=training)

    def work(shard: str, *, training: bool = False) -> Work:
        usual = Work(_USUAL_OPERATIONS * plan.shards[shard].characters)
        return foreseen(shard, training=training) or usual

    to_train, index = None if trained else fit.train, fit.system.index
    training = work(to_train, training=True) if to_train else Work()
    if to_train and fit.hardening:
        # The noisy copies are read in the same steps as the clean ones.
        training += Work(work(fit.hardening.shards[0], training=True).operations)
    # A fit that is trained again has new weights, so all its predictions must be made again.
    to_test = [predictions[key] for key in (predictions if to_train else missing)]
    testing = (work(one.shard) * (one.search.queries if one.search else 1) for one in to_test)
    typos = plan.hardening_typos(fit)
    return Trial(
        key=cells[0].fit,
        title=plan.title(cells[0]),
        fit=fit,
        tests=tests,
        training=training,
        testing=sum(testing, index.work if index and not trained else Work()),
        is_foreseen=all(foreseen(one.shard) for one in to_test),
        hardened_against=typos.name if typos else None,
    )
