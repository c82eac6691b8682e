"""What all the trials of one sweep have in common."""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from raybench._engine.placement import Nodes, Placement
from raybench._engine.scratch import remove_scratch, scratch_folder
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
    cluster: Sequence[Nodes]
    #: Whether raybench started Ray, on this machine alone.
    is_embedded: bool
    #: The ids of the nodes that the preflight found unfit for any work.
    bad_nodes: tuple[str, ...] = ()
    checkpoint_seconds: float = field(default_factory=_checkpoint_seconds)
    #: For trying things out: Ray counts GPUs that do not exist, and CPUs train as those would.
    gpus_are_logical: bool = field(default_factory=_gpus_are_logical)
    name: str = field(default_factory=lambda: f"raybench-{uuid.uuid4().hex}")

    def placement(self, trial: Trial) -> Placement:
        return self.placements[trial.fit.needs]

    def uses_gpu(self, trial: Trial) -> bool:
        return bool(self.placement(trial).gpus) and not self.gpus_are_logical

    def most_nodes(self, trial: Trial) -> int:
        """How many that can run it the cluster has at its largest."""
        return sum(nodes.count for nodes in self.cluster if self.placement(trial).room_on(nodes))

    @property
    def cores_for_text(self) -> int:
        """For noise and tokenising. More than the CPU nodes have would start GPU nodes."""
        cores = int(sum(nodes.count * nodes.cpus for nodes in self.cluster))
        no_gpu = int(sum(nodes.count * nodes.cpus for nodes in self.cluster if not nodes.gpus))
        # Whatever its limit, Ray Data asks the autoscaler for one core more than it is using.
        return max(no_gpu - 1, 1) if 0 < no_gpu < cores else cores

    def scratch(self) -> Path:
        """A folder on this node, which lasts as long as the sweep."""
        return scratch_folder(self.name)

    def remove_scratch(self) -> None:
        remove_scratch(self.name)
