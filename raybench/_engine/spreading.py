"""Spreading a test set over the workers that would otherwise stand idle."""

from collections import Counter
from dataclasses import replace

from raybench._activity import advance
from raybench._console import warn
from raybench._engine.context import SweepContext
from raybench._plan import Plan, Trial

#: Each worker loads the model, which a handful of examples does not repay.
_FEWEST_EXAMPLES = 32


def shares_of(plan: Plan, trials: list[Trial], context: SweepContext) -> list[Trial]:
    """Trials that each answer a part of the examples. The whole trial then finds them stored."""
    rivals = Counter(trial.fit.needs for trial in trials)
    shares = []
    for trial in (trial for trial in trials if trial.fit.system.spreads):
        room = context.placement(trial).trials // rivals[trial.fit.needs]
        examples = max(plan.shards[key].rows for key in trial.shards)
        if (count := min(room, examples // _FEWEST_EXAMPLES)) > 1:
            shares += [replace(trial, share=slice(start, None, count)) for start in range(count)]
    return shares


class ShareWatcher:
    """Shows the progress of all the shares together."""

    def __init__(self, shares: list[Trial]) -> None:
        self._done = dict.fromkeys((share.id for share in shares), 0.0)

    def advanced(self, trial: Trial, done: float) -> None:
        self._done[trial.id] = done
        advance(
            f"Answering on {len(self._done)} workers", sum(self._done.values()) / len(self._done)
        )

    def noted(self, trial: Trial, note: str) -> None:
        pass

    def retrying(self, trial: Trial, cause: str) -> None:
        pass

    def ended(self, trial: Trial, failure: str | None) -> None:
        if failure:
            warn(f"{trial.title}: one worker's share failed, and is left to the trial. {failure}")
        self.advanced(trial, 1.0)
