"""Systems that do little better than a constant prediction, which never reads the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from raybench._analysis.cells import Result
from raybench._plan import Plan
from raybench._store import Store
from raybench._tasks import BestConstant

#: Scores as shares of the way from a constant's score to a very good one. A fit under the first
#: barely learned. One over the second learned, whatever its loss.
LOW_SCORE, HIGH_SCORE = 0.2, 0.9
#: The same share, for a system that is only tested. Chance alone seldom reaches it.
CHANCE_SCORE = 0.1
#: A fit whose loss ends above this share of a constant's barely learned.
HIGH_LOSS = 0.85
#: One that barely learned, though its loss ends under this share, has overfitted.
LOW_LOSS = 0.1


@dataclass(frozen=True)
class Shortfall:
    """The evidence that a system does little better than a constant prediction."""

    #: The system's best result on the kind of text that it was made for.
    result: Result
    trained: bool
    constant: BestConstant
    #: The training loss at the end, if it was near the constant's.
    high_loss: float | None = None
    #: The same, if it was near 0.
    low_loss: float | None = None


class Shortfalls:
    """Judges every system of a job, the first time that one is asked about."""

    def __init__(self, plan: Plan, store: Store, results: list[Result]) -> None:
        self._plan, self._store, self._results = plan, store, results
        self._constants: dict[str, BestConstant | None] = {}

    def of(self, result: Result) -> Shortfall | None:
        return self._by_fit.get((result.cell.dataset, result.cell.fit))

    def all(self) -> list[Shortfall]:
        return list(self._by_fit.values())

    @cached_property
    def _by_fit(self) -> dict[tuple[str, str], Shortfall]:
        # A system that is only tested has one fit, whatever the data set.
        groups: dict[tuple[str, str], list[Result]] = {}
        for result in self._results:
            groups.setdefault((result.cell.dataset, result.cell.fit), []).append(result)
        return {key: found for key, group in groups.items() if (found := self._judge(group))}

    def _judge(self, results: list[Result]) -> Shortfall | None:
        done = [result for result in results if result.score]
        if not done or not (constant := self._constant(done[0])):
            return None
        trained = self._plan.fits[done[0].cell.fit].train is not None
        # A low score on noisier text than it was trained on is what typos cost, and no fault.
        random = (result for result in done if not self._plan.is_searched(result.cell))
        fair = [result for result in random if _is_fair_test(result, trained)]
        best = max(fair or done, key=lambda result: _score(result, constant))
        gain = _score(best, constant) - constant.score
        room = max(best.task.good_score - constant.score, 0)

        loss = final_loss(best.fit.record["losses"] if best.fit else ())
        if loss and constant.loss and loss > HIGH_LOSS * constant.loss and gain < HIGH_SCORE * room:
            return Shortfall(best, trained, constant, loss)
        if fair and gain <= (LOW_SCORE if trained else CHANCE_SCORE) * room:
            # Where a constant's loss is unknown, as for spans and summaries, it is well over 1.
            is_low = loss is not None and loss < LOW_LOSS * (constant.loss or 1)
            return Shortfall(best, trained, constant, low_loss=loss if is_low else None)
        return None

    def _constant(self, result: Result) -> BestConstant | None:
        """None where there is nothing to beat, as when all the gold answers are the same."""
        assert result.prediction
        if (dataset := result.cell.dataset) not in self._constants:
            gold = self._store.table(result.prediction)["gold"]
            found = result.task.best_constant(gold)
            self._constants[dataset] = found if found and found.score < 1 else None
        return self._constants[dataset]


def _is_fair_test(result: Result, trained: bool) -> bool:
    cell = result.cell
    if not trained:
        return cell.test_level == 0
    # A fit with no training level was trained on a mix of all the levels tested.
    return cell.train_level is None or cell.test_level <= cell.train_level


def _score(result: Result, constant: BestConstant) -> float:
    """A correlation is undefined when the prediction is itself a constant."""
    return constant.score if result.value is None else result.value


def final_loss(losses: Sequence[float]) -> float | None:
    """The mean over the last fifth of the steps, since one batch's loss is noisy."""
    return fmean(losses[-max(len(losses) // 5, 1) :]) if losses else None
