"""A trial's training: a whole fit, or the legs of its search among recipes."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from raybench._analysis.shortfalls import final_loss
from raybench._errors import InputError
from raybench._plan import Leg, Trial, Tuning
from raybench._plan.tuning import SearchState
from raybench._store import LegRecord, TrainingRecord, with_retries
from raybench._systems.abilities import Trainable, Trainer, TrainingData
from raybench._systems.worker import Worker
from raybench._tasks import TASKS
from raybench._trials.checkpoints import Checkpoints
from raybench._trials.heartbeat import Heart
from raybench._trials.supervisor import Supervisor
from raybench._trials.validating import validation_score


@dataclass(frozen=True)
class Fitter:
    """Every worker of the trial calls its methods together."""

    trial: Trial
    worker: Worker
    supervisor: Supervisor
    heart: Heart
    folder: Path
    #: Takes the share of the trial's training that is done.
    report: Callable[[float], None]

    def fit(self) -> tuple[Trainer, TrainingRecord]:
        """Train to the end. The caller closes the system. A search first runs any legs it lacks."""
        if not (tuning := self.trial.fit.tuning):
            return self._train_to_the_end(Leg(0, 0))
        while legs := self._state(tuning).to_run:
            if (leg := legs[0]).rung < tuning.last_rung:
                self.run_leg(leg)
                continue
            started = time.monotonic()
            try:
                trainer, record = self._train_to_the_end(leg)
            except FloatingPointError:
                self._save(tuning, _record(leg, started))
            else:
                return trainer, record | {"chosen": leg.candidate, "legs": self._records()}
        raise InputError(
            f"the loss of all {len(tuning.recipes)} candidates stopped being finite. Lower "
            "`learning_rate`, or set `precision: fp32`."
        )

    def run_leg(self, leg: Leg) -> None:
        """Train a candidate up to a rung, and store its checkpoint and its validation score."""
        tuning, started = self.trial.fit.tuning, time.monotonic()
        assert tuning
        # An attempt may have been cut off after its work was stored.
        if leg not in self._state(tuning).to_run:
            return
        trainer = self._start(leg)
        with closing(trainer.loaded), self._checkpoints(leg) as checkpoints:
            try:
                self._train(trainer, leg, checkpoints)
                losses = trainer.steps.losses
                score = validation_score(self.trial, trainer.loaded, self.worker)
            except FloatingPointError:
                record = _record(leg, started)
            else:
                checkpoints.save(trainer.steps, len(losses))
                record = _record(leg, started, losses, score)
        self._save(tuning, record)

    def _train_to_the_end(self, leg: Leg) -> tuple[Trainer, TrainingRecord]:
        started, trainer = time.monotonic(), self._start(leg)
        with ExitStack() as on_failure, self._checkpoints(leg) as checkpoints:
            on_failure.callback(trainer.loaded.close)
            resumed_at = self._train(trainer, leg, checkpoints)
            on_failure.pop_all()
        losses, seconds = trainer.steps.losses, time.monotonic() - started
        return trainer, TrainingRecord(losses=losses, seconds=seconds, resumed_at=resumed_at)

    def _start(self, leg: Leg) -> Trainer:
        fit = self.trial.fit.of_candidate(leg.candidate)
        assert isinstance(fit.system, Trainable)
        assert fit.seed is not None
        parts, *noisy = (partial(self.worker.store.shard_parts, key) for key in fit.training_shards)
        noise = self.trial.noises[name] if (name := self.trial.hardened_against) else None
        data = TrainingData(parts, fit.seed, noisy, noise)
        trainer = fit.system.start_training(TASKS[fit.task], self.worker, data)
        if (tuning := self.trial.fit.tuning) and tuning.is_held_out:
            trained, held = (self._rows(str(key)) for key in (fit.train, tuning.validation))
            steps = math.ceil(tuning.share(tuning.last_rung - 1) * trainer.steps.steps)
            trainer.steps.hold_out(np.flatnonzero(np.isin(trained, held)), steps)
        self.heart.runs_on(trainer.loaded.hardware())
        return trainer

    def _rows(self, shard: str) -> np.ndarray:
        """Each example's place in the file that it was read from."""
        return np.concatenate([part["row"] for part in self.worker.store.shard_parts(shard)])

    def _train(self, trainer: Trainer, leg: Leg, checkpoints: Checkpoints) -> int:
        """From the latest checkpoint up to the leg's rung. Returns that checkpoint's step."""
        steps, tuning = trainer.steps, self.trial.fit.tuning
        shares = (tuning.share(leg.rung - 1), tuning.share(leg.rung)) if tuning else (0, 1)
        first, last = int(shares[0] * steps.steps), math.ceil(shares[1] * steps.steps)
        checkpoints.restore(steps, up_to=last)
        resumed_at = len(steps.losses)
        work = self.trial.candidates[leg.candidate] * (last - resumed_at) / steps.steps
        with self.heart.timing("training", work):
            # The loop frees its gradients only if it runs to its own end.
            for step in steps if shares[1] == 1 else islice(steps, last - resumed_at):
                self.heart.stepped(steps, step)
                if step % self.supervisor.steps_between_reports == 0:
                    self.report(max(step - first, 0) / (last - first))
                checkpoints.save_if_due(steps, step)
        return resumed_at

    def _checkpoints(self, leg: Leg) -> Checkpoints:
        """A candidate's are in its fit's folder, which is removed when the fit is finished."""
        key = f"{self.trial.key}/{leg.candidate}" if self.trial.fit.tuning else self.trial.key
        return Checkpoints(self.worker.store, key, self.folder, self.supervisor)

    def _records(self) -> list[LegRecord]:
        read = partial(with_retries, self.worker.store.legs, self.trial.key)
        return self.supervisor.ranks.by_leader(read)

    def _state(self, tuning: Tuning) -> SearchState:
        return tuning.state(self._records())

    def _save(self, tuning: Tuning, record: LegRecord) -> None:
        """The leg that completes a rung also removes the losers' checkpoints."""
        store, is_leader = self.worker.store, self.supervisor.ranks.is_leader
        if is_leader:
            with_retries(store.save_leg, self.trial.key, record)
        entrants = self._state(tuning).entrants
        for candidate in range(len(tuning.recipes)) if is_leader else ():
            if candidate not in entrants:
                with_retries(store.remove_candidate, self.trial.key, candidate)


def _record(
    leg: Leg, started: float, losses: Sequence[float] = (), score: float | None = None
) -> LegRecord:
    """Without losses, that of a candidate that diverged."""
    return LegRecord(
        candidate=leg.candidate,
        rung=leg.rung,
        step=len(losses),
        loss=final_loss(losses),
        score=score,
        seconds=time.monotonic() - started,
    )
