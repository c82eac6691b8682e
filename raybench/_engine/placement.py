"""What a trial gets, given the job and the nodes that the cluster has or can start."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from raybench._errors import InputError
from raybench._job import Resources
from raybench._plan import Plan
from raybench._systems.base import Needs

#: A worker's memory, before its model. Training holds the weights about six times over.
_BASE_BYTES, _COPIES = 2**30, 6


@dataclass(frozen=True)
class Nodes:
    """Some nodes that are alike."""

    count: int
    cpus: float
    gpus: float = 0
    #: In bytes, or 0 if it is not known.
    memory: float = 0

    @classmethod
    def offering(cls, resources: Mapping[str, float], count: int = 1) -> "Nodes":
        return cls(count, *(resources.get(name, 0) for name in ("CPU", "GPU", "memory")))


@dataclass(frozen=True)
class Placement:
    workers: int
    #: For each worker.
    threads: int
    gpus: float
    #: The most trials that the cluster can ever hold at once.
    trials: int

    def __str__(self) -> str:
        if not self.threads:
            return "only a connection"
        amount, unit = (self.gpus, "GPU") if self.gpus else (self.threads, "CPU")
        each = f"{amount:g} {unit}s" if amount > 1 else f"{amount:g} {unit}"
        return each if self.workers == 1 else f"{self.workers} workers with {each} each"

    def room_on(self, nodes: Nodes) -> int:
        """How many such workers some nodes hold. One that only waits counts once on each."""
        return _room(nodes, self.threads, self.gpus) if self.threads else nodes.count

    @property
    def bundle(self) -> dict[str, float]:
        if not self.threads:
            # Tune refuses a trial that holds nothing at all.
            return {"memory": _BASE_BYTES / 4}
        return {"CPU": self.threads} | ({"GPU": self.gpus} if self.gpus else {})


def placements(plan: Plan, resources: Resources, cluster: list[Nodes]) -> dict[Needs, Placement]:
    """One for each need that the plan's systems have."""
    gpus = resources.gpus_per_worker
    asked = {
        # Training spreads over workers, and never over the cards of one.
        Needs.DEVICE: resources.model_copy(update={"gpus_per_worker": gpus and min(gpus, 1)}),
        Needs.INFERENCE: Resources(gpus_per_worker=gpus),
        Needs.CORE: Resources(gpus_per_worker=0),
    }
    needs = Counter(fit.needs for fit in plan.fits.values())
    sizes = [
        fit.system.about.size
        for fit in plan.fits.values()
        if fit.needs in asked
        for _ in (fit.tuning.recipes if fit.tuning else [None])
    ]
    # A trial that only waits holds no core, so all such trials run at once.
    waiting = Placement(workers=1, threads=0, gpus=0, trials=needs[Needs.CONNECTION])
    return {
        need: place(sizes, asked[need], cluster) if need in asked else waiting for need in needs
    }


def place(sizes: Sequence[int], resources: Resources, cluster: list[Nodes]) -> Placement:
    """`sizes` has the bytes of every fit, done or not, so that a rerun gives the same numbers."""
    workers, gpus = resources.workers_per_trial, resources.gpus_per_worker
    if gpus is None:
        gpus = int(any(nodes.gpus for nodes in cluster))
    usable = [nodes for nodes in cluster if _room(nodes, 1, gpus)]
    if (room := sum(_room(nodes, 1, gpus) for nodes in usable)) < workers:
        raise InputError(_refusal(workers, gpus, room, cluster))

    def trials(threads: int) -> int:
        return sum(_room(nodes, threads, gpus) for nodes in usable) // workers

    threads = 1
    if not gpus:
        # One thread for each trial is fastest, while there are fits and memory for every core.
        memory = _BASE_BYTES + _COPIES * max(sizes)
        thrifty = max(math.ceil(n.cpus * memory / n.memory) if n.memory else 1 for n in usable)
        choices = range(1, int(min(nodes.cpus for nodes in usable)) + 1)
        threads = max(t for t in choices if trials(t) >= (1 if t <= thrifty else len(sizes)))
    return Placement(workers, threads, gpus, trials(threads))


def _room(nodes: Nodes, threads: int, gpus: float) -> int:
    """How many workers these nodes hold. A worker's share of a card cannot span two cards."""
    each = int(nodes.cpus // threads)
    if gpus > 1:
        each = min(each, int(nodes.gpus // gpus))
    elif gpus:
        each = min(each, int(nodes.gpus) * int(1 / gpus))
    return nodes.count * each


def _refusal(workers: int, gpus: float, room: int, cluster: list[Nodes]) -> str:
    if gpus and not any(nodes.gpus for nodes in cluster):
        return (
            f"resources.gpus_per_worker is {gpus:g}, but no node or node type of this cluster has "
            "a GPU, so the trials would wait for ever. Set it to 0, or add GPU nodes."
        )
    if gpus > (most := max(nodes.gpus for nodes in cluster)):
        return (
            f"resources.gpus_per_worker is {gpus:g}, but no node has more than {most:g}. Lower it."
        )
    return (
        f"resources.workers_per_trial is {workers}, but at its largest this cluster has room for "
        f"{room} workers with a CPU and {gpus:g} GPUs each, so the trials would wait for ever. "
        "Lower it, or add nodes."
    )
