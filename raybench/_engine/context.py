"""What all the trials of one sweep have in common."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from raybench._engine.placement import Placement
from raybench._errors import InputError
from raybench._plan import Trial
from raybench._store import Store
from raybench._systems.base import Needs


def _checkpoint_seconds() -> float:
    try:
        return float(given := os.environ.get("RAYBENCH_CHECKPOINT_SECONDS", "300"))
    except ValueError:
        raise InputError(f"RAYBENCH_CHECKPOINT_SECONDS is {given!r}. Give a number.") from None


def _gpus_are_logical() -> bool:
    return os.environ.get("RAYBENCH_LOGICAL_GPUS") == "1"


@dataclass(frozen=True)
class SweepContext:
    store: Store
    plan_key: str
    placements: Mapping[Needs, Placement]
    checkpoint_seconds: float = field(default_factory=_checkpoint_seconds)
    #: For trying things out: Ray counts GPUs that do not exist, and CPUs train as those would.
    gpus_are_logical: bool = field(default_factory=_gpus_are_logical)
    name: str = field(default_factory=lambda: f"raybench-{uuid.uuid4().hex}")

    def placement(self, trial: Trial) -> Placement:
        return self.placements[trial.fit.needs]

    def uses_gpu(self, trial: Trial) -> bool:
        return bool(self.placement(trial).gpus) and not self.gpus_are_logical

    def scratch(self) -> Path:
        """A folder on this node, which lasts as long as the sweep."""
        (folder := Path(tempfile.gettempdir(), self.name)).mkdir(mode=0o700, exist_ok=True)
        return folder

    def remove_scratch(self) -> None:
        shutil.rmtree(self.scratch(), ignore_errors=True)
