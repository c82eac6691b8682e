"""One trial, as each of its workers runs it: train if need be, then predict what is missing."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from raybench import __version__
from raybench._analysis.cells import score
from raybench._plan import Trial
from raybench._store import Attempt, FitRecord, TrainingRecord, with_retries
from raybench._systems.abilities import Trainable
from raybench._systems.base import Loaded
from raybench._systems.worker import Worker
from raybench._tasks import TASKS, scored_task
from raybench._trials.fitting import Fitter
from raybench._trials.heartbeat import Heart
from raybench._trials.predicting import Answered, Predictor
from raybench._trials.supervisor import Supervisor


def run_trial(trial: Trial, worker: Worker, supervisor: Supervisor) -> None:
    worker = replace(worker, store=worker.store.for_writing(supervisor.note))
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory(dir=worker.scratch)))
        _Runner(trial, worker, supervisor, folder, cleanup).run()


class _Runner:
    def __init__(
        self, trial: Trial, worker: Worker, supervisor: Supervisor, folder: Path, cleanup: ExitStack
    ) -> None:
        self.trial, self.system, self.task = trial, trial.fit.system, TASKS[trial.fit.task]
        self.worker, self.store, self.folder = worker, worker.store, folder
        self.supervisor, self.ranks, self._cleanup = supervisor, supervisor.ranks, cleanup
        #: This machine's copies of stored weights, by their attempt's path.
        self._weights: dict[str, Path] = {}
        self._done = 0.0
        heart = Heart(worker.store, trial.key, is_leader=self.ranks.is_leader)
        heart.begins(trial, worker)
        self._heart = cleanup.enter_context(heart)
        report = partial(self._report, tested=0)
        self._fitter = Fitter(trial, worker, supervisor, heart, folder, report)

    def run(self) -> None:
        if self.trial.leg:
            self._fitter.run_leg(self.trial.leg)
        else:
            self._fit_and_test()
        self._heart.finished()
        self._report(trained=1, tested=1)

    def _fit_and_test(self) -> None:
        loaded, fit = None, self.ranks.by_leader(self._usable_fit)
        if fit is None:
            loaded, record = self._train() if self.trial.fit.train else self._load_untrained()
            fit, is_ours = self.ranks.by_leader(partial(self._publish, record))
            if fit.files and not is_ours:
                # Another driver trained this fit first, and predictions must come from its weights.
                loaded = None
        if missing := self.ranks.by_leader(partial(self._missing, fit)):
            loaded = loaded or self._load(fit)
            with self._heart.timing("testing", self.trial.work_to_test(missing)):
                predictor = Predictor(self.trial, loaded, fit, self.worker, self.ranks)
                predictor.ask_together(missing, partial(self._report, 1))
                for key, answers in predictor.each(missing, partial(self._report, 1)):
                    self._save(predictor, fit, key, answers)

    def _report(self, trained: float, tested: float) -> None:
        self._done = max(self._done, trained * self.trial.training + tested * self.trial.testing)
        self.supervisor.report(self._done / (self.trial.cost or 1))

    def _usable_fit(self) -> Attempt | None:
        """A fit whose weights are gone or damaged is trained again only if a test needs them."""
        fit = self.store.fit(self.trial.key, self.trial.tests)
        if fit and not self._missing(fit):
            return fit
        while fit := self.store.fit_with_weights(self.trial.key):
            if self._local_weights(fit):
                return fit
        return None

    def _local_weights(self, fit: Attempt) -> Path | None:
        if fit.path not in self._weights and (copy := self.store.local_copy(fit, self.folder)):
            self._weights[fit.path] = copy
        return self._weights.get(fit.path)

    def _missing(self, fit: Attempt) -> list[str]:
        return [key for key in self.trial.tests if not self.store.prediction(fit, key)]

    def _load(self, fit: Attempt) -> Loaded:
        if not fit.files:
            return self._load_untrained()[0]
        assert isinstance(self.system, Trainable)
        weights = self._local_weights(fit)
        assert weights, "the leader has checked them"
        return self._closing(self.system.load_trained(self.task, self.worker, weights))

    def _load_untrained(self) -> tuple[Loaded, FitRecord]:
        loaded = self._closing(self.system.load(self.task, self.worker))
        return loaded, self._record(loaded, TrainingRecord(losses=[], seconds=0, resumed_at=0))

    def _train(self) -> tuple[Loaded, FitRecord]:
        trainer, training = self._fitter.fit()
        loaded = self._closing(trainer.loaded)
        if self.ranks.is_leader:
            trainer.save_weights(self.folder / "weights")
        return loaded, self._record(loaded, training)

    def _publish(self, record: FitRecord) -> tuple[Attempt, bool]:
        """The attempt that counts, and whether it is this one: another driver may have won."""
        store, key, ours = self.store, self.trial.key, None
        if not with_retries(self._usable_fit):
            ours = with_retries(store.save_fit, key, self.folder / "weights", record)
            self._weights[ours.path] = self.folder / "weights"
        fit = with_retries(self._usable_fit)
        assert fit, "a fit was just published"
        with_retries(store.remove_checkpoints, [key])
        return fit, ours is not None and ours.path == fit.path

    def _save(self, predictor: Predictor, fit: Attempt, key: str, answers: Answered) -> None:
        if self.ranks.is_leader:
            table, record = predictor.prediction(key, answers)
            save = partial(self.store.save_prediction, fit, key, table, record, answers.requests)
            task = scored_task(self.task.name, self.trial.tests[key].prediction.scoring)
            with_retries(score, self.store, task, with_retries(save))

    def _closing(self, loaded: Loaded) -> Loaded:
        self._cleanup.callback(loaded.close)
        self._heart.runs_on(loaded.hardware())
        return loaded

    def _record(self, loaded: Loaded, training: TrainingRecord) -> FitRecord:
        hardware, supervisor = loaded.hardware(), self.supervisor
        versions = {"raybench": __version__} | hardware["versions"] | supervisor.versions
        hardware["versions"] = versions
        return {**training, **hardware, "gpus": supervisor.gpus, "node": supervisor.node}
