"""Making a trial of each leg of a search, so that a fit's candidates spread over the cluster."""

from collections.abc import Mapping
from contextlib import suppress

from raybench._plan import Leg, Trial
from raybench._store import Store


class Searches:
    """A fit's own trial comes last. It runs any leg that is still missing, such as a failed one."""

    def __init__(self, trials: Mapping[str, Trial], store: Store) -> None:
        self.trials, self._store = trials, store
        #: By the key of their fit: the legs that were handed out, and whether each has ended.
        self._has_ended: dict[str, dict[Leg | None, bool]] = {key: {} for key in trials}

    def ready(self, key: str) -> list[Trial]:
        """The trials of a fit that can run now."""
        trial, handed_out = self.trials[key], self._has_ended[key]
        legs = []
        if trial.fit.tuning and trial.training:
            with suppress(OSError):
                legs = trial.fit.tuning.state(self._store.legs(key)).to_run
        if not legs or handed_out.keys() & {*legs}:
            return [trial]
        trials = list(map(trial.for_leg, legs))
        handed_out |= {trial.leg: False for trial in trials if trial.leg}
        return trials

    def awaits_a_rung(self) -> bool:
        """Whether some leg has yet to end, so that more trials are to come."""
        return not all(all(legs.values()) for legs in self._has_ended.values())

    def after(self, ended: Trial) -> list[Trial]:
        """The trials that were waiting for the end of this leg."""
        has_ended = self._has_ended[ended.key]
        has_ended[ended.leg] = True
        return self.ready(ended.key) if all(has_ended.values()) else []
