"""The checkpoints of a fit that is training. They are uploaded while it goes on."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from raybench._store import Attempt, Store, is_full
from raybench._systems.abilities import Steps
from raybench._trials.supervisor import Supervisor

_STATE = "training.pt"


class Checkpoints:
    def __init__(self, store: Store, key: str, scratch: Path, supervisor: Supervisor) -> None:
        self._store, self._key, self._scratch, self._supervisor = store, key, scratch, supervisor
        self._latest: Attempt | None = None
        self._saved, self._has_warned = time.monotonic(), False
        self._uploader = ThreadPoolExecutor(1)
        self._upload: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._uploader.shutdown()

    def restore(self, steps: Steps, up_to: int) -> None:
        """Go on from the latest checkpoint that is intact, and not beyond the step `up_to`."""
        ranks = self._supervisor.ranks
        self._latest, folder = ranks.by_leader(lambda: self._latest_intact(up_to))
        if self._latest and not ranks.is_leader:
            folder = self._store.local_copy(self._latest, self._scratch)
        if self._latest:
            assert folder, "the leader has checked it"
            steps.restore(folder / _STATE)

    def save_if_due(self, steps: Steps, step: int) -> None:
        interval = self._supervisor.checkpoint_seconds
        is_due = interval is not None and time.monotonic() >= self._saved + interval
        if is_due and (not self._upload or self._upload.done()):
            self.save(steps, step)

    def save(self, steps: Steps, step: int) -> None:
        """It is in the store once the `with` block has ended."""
        if not self._supervisor.ranks.is_leader:
            return
        if self._upload:
            self._upload.result()
        (folder := self._scratch / "checkpoint").mkdir(exist_ok=True)
        try:
            steps.save(folder / _STATE)
        except (OSError, RuntimeError) as error:  # torch raises RuntimeError when a write fails.
            self._warn(error)
        else:
            self._upload = self._uploader.submit(self._publish, folder, step)
        self._saved = time.monotonic()

    def _latest_intact(self, up_to: int) -> tuple[Attempt | None, Path | None]:
        while latest := self._store.checkpoint(self._key, up_to):
            if folder := self._store.local_copy(latest, self._scratch):
                return latest, folder
            self._store.remove(latest)
        return None, None

    def _publish(self, folder: Path, step: int) -> None:
        try:
            older, self._latest = self._latest, self._store.save_checkpoint(self._key, folder, step)
            if older:
                self._store.remove(older)
        except OSError as error:
            self._warn(error)
            if is_full(error):
                # The weights are smaller than a checkpoint, so stop only if nothing more fits.
                self._store.check_room()

    def _warn(self, error: Exception) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._supervisor.note(
                f"A checkpoint could not be saved ({error}). Training goes on, but if it is cut "
                "off it must repeat more steps."
            )
