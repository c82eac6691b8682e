"""Each kind of system has three parts: a spec for the job, a system for the plan, and a `Loaded`.

Only loading may import torch or the user's code.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import pyarrow as pa
from pydantic import Field, model_validator

from raybench._data import Dataset
from raybench._errors import AnswerError, InputError
from raybench._keys import Unresolved
from raybench._noise import Noise
from raybench._reading import READER_VERSION
from raybench._schema import Name, Section
from raybench._store import Store
from raybench._store.answer_log import Facts, Reply, changed_facts
from raybench._store.pins import Pins
from raybench._store.records import Hardware, SystemConditions
from raybench._systems.work import TextSize, Work
from raybench._systems.worker import LocalFiles, Worker
from raybench._tasks import Task
from raybench._tasks.base import Example
from raybench._training.recipe import Recipe

#: Reads a shard part by part, from the start each time that it is called.
Parts = Callable[[], Iterable[pa.Table]]
#: Replies by the index of their request, a few at a time.
Arrivals = Generator[dict[int, Reply], None, None]


def digest(parts: Parts) -> str:
    """Names some examples in a node's cache."""
    content = hashlib.sha256()
    for batch in (batch for part in parts() for batch in part.to_batches()):
        content.update(batch.serialize())
    return content.hexdigest()


class Needs(Enum):
    """What a trial must hold."""

    #: A GPU where the cluster has any, and as many workers as the job asks for.
    DEVICE = "device"
    #: Only CPU cores, in one worker.
    CORE = "core"
    #: One worker, with as many GPUs as the job gives a worker.
    INFERENCE = "inference"
    #: Almost nothing, since it only waits for a server.
    CONNECTION = "connection"


@dataclass(frozen=True)
class Request:
    """What a job asks of one model on one data set."""

    task: Task
    #: None if the data has not been read.
    dataset: Dataset | None
    #: The `training` keys that the catalogue, the job and the benchmark set.
    training: Mapping[str, Any]
    #: The folder that the job's paths are relative to.
    folder: Path
    #: The key of each clean shard that has been read, by its split.
    shards: Mapping[str, str] = field(default_factory=dict)
    #: Gives every label of the data set. It may have to read the training data.
    every_label: Callable[[], tuple[str, ...]] = tuple


class ModelSpec(Section):
    """One entry of a job's `models`. Each kind of system adds keys of its own."""

    name: Name
    """What to call it in the results."""
    finetune: bool = False
    """Always `false`: this kind is only tested."""
    labels: dict[str, str] = Field(default={})
    """The data's label for each of the model's own labels or ids, where their names differ."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        """Whether an entry with these keys is of this kind. `task` is None if it is invalid."""
        return False

    @property
    def reads_training_data(self) -> bool:
        return self.finetune

    @property
    def has_a_query_encoder(self) -> bool:
        """If so, it resolves to a `Trainable`, which can be hardened although never fine-tuned."""
        return False

    @abstractmethod
    def resolve(self, request: Request, pins: Pins) -> "System":
        """Find what the entry names, and raise InputError if that does not suit the request."""

    @abstractmethod
    def reference(self, task: Task) -> str:
        """What the entry names, in the same words on every machine."""

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if self.finetune and not type(self).model_fields["finetune"].default:
            raise InputError("this kind of model is only tested. Remove `finetune`.")
        return self


@dataclass(frozen=True)
class System(ABC):
    """A resolved entry. Its hashed fields are its identity in the key of a fit."""

    kind: ClassVar[str]
    spec: ClassVar[type[ModelSpec]]
    needs: ClassVar[Needs]
    #: Whether several workers may share a shard. Its `Loaded` must then name its own log.
    spreads: ClassVar[bool] = False

    @property
    @abstractmethod
    def source(self) -> str:
        """Where it comes from, such as a Hub id or a path."""

    @property
    @abstractmethod
    def revision(self) -> str | Unresolved:
        """A commit or a digest of what `source` held."""

    @abstractmethod
    def load(self, task: Task, worker: Worker) -> "Loaded":
        """The system as it is, ready to answer."""

    @property
    def parameters(self) -> dict[str, Any]:
        """Its settings, as people should see them."""
        return {}

    def answer_options(self, task: Task) -> dict[str, int]:
        """Settings that change its answers but not its weights. They are in a prediction's key."""
        return {"reader": READER_VERSION} if task.columns.target.kind == "solution" else {}

    def reads_alike(self, task: Task, examples: pa.Table, predictions: pa.Table) -> bool:
        """Whether today's reader is sure to give the answers that an earlier one gave."""
        return False

    @property
    def local_files(self) -> tuple[LocalFiles, ...]:
        """What other nodes need from the driver's disk."""
        return ()

    @property
    def size(self) -> int:
        """The bytes of its weights, if known. They tell how much memory it needs."""
        return 0

    @property
    def note(self) -> str | None:
        """What the user should know of it, as the rest of a sentence that starts with its name."""
        return None

    @property
    def class_names(self) -> Mapping[str, str]:
        """Its own name for each of the data's labels, where it has one."""
        return {}

    @property
    def index(self) -> "Index | None":
        """What it must store of a corpus before it can answer."""
        return None

    def work(self, task: Task, text: TextSize, *, training: bool) -> Work | None:
        """What it takes to train on a shard or to answer it, if that can be foreseen."""
        return None

    def prepare(self, task: Task, worker: Worker, parts: Parts) -> Path | None:
        """Do a shard's CPU work before any GPU is held, and return the file that was cached."""
        return None

    def export(
        self, task: Task, worker: Worker, weights: Path | None, folder: Path
    ) -> "Usage | None":
        """Write it into a folder, with the trained `weights` if it has any.

        None if it has no files to give: the user already runs it, or gets it elsewhere.
        """
        return None


@dataclass(frozen=True)
class Changeable(System):
    """A system that can change while its key stays the same, such as a function or a server."""

    #: None for the first that the store met. Each change that is found counts on from 2.
    edition: int | None = field(default=None, kw_only=True)

    @abstractmethod
    def answers_key(self, task: Task) -> str:
        """A key of all that a reply is known to depend on, besides its request."""

    def as_edition(self, number: int) -> Self:
        return replace(self, edition=number if number > 1 else None)

    def log(self, task: Task) -> str:
        """The name of this edition's answer log."""
        return self.answers_key(task) + (f"-{self.edition}" if self.edition else "")


@dataclass(frozen=True)
class Usage:
    """How to use an exported system without raybench."""

    packages: tuple[str, ...]
    #: Python that loads it from `FOLDER`, and defines a function that takes one example's inputs.
    code: str
    function: str = "predict"
    #: What the user must know, as sentences.
    notes: tuple[str, ...] = ()


class Index(Protocol):
    """Built part by part, on any node. A trial builds whatever parts it finds missing."""

    @property
    def key(self) -> str: ...
    @property
    def work(self) -> Work: ...
    def missing_parts(self, store: Store) -> list[str]: ...
    def builder(self, worker: Worker) -> Callable[[str], object]:
        """Load what it takes, and return a function that builds and stores one part."""


@dataclass(frozen=True)
class TrainingData:
    examples: Parts
    seed: int
    #: Only for hardening: the examples with each epoch's typos, and the noise that made those.
    noisy: Sequence[Parts] = ()
    noise: Noise | None = None


@dataclass(frozen=True)
class Trainable(System):
    """A system that can be fine-tuned."""

    #: Raise this when a change alters only the hardened fits of one kind of system.
    hardening_version: ClassVar[int] = 1

    @property
    @abstractmethod
    def training_recipe(self) -> Recipe: ...

    @abstractmethod
    def start_training(self, task: Task, worker: Worker, data: TrainingData) -> "Trainer": ...

    @abstractmethod
    def load_trained(self, task: Task, worker: Worker, weights: Path) -> "Loaded":
        """`weights` is a folder that `Trainer.save_weights` wrote."""


class BatchFailed(AnswerError):
    """Each half of the batch may yet succeed. The message is for a batch of one."""


class Loaded(ABC):
    """A system in memory. It is asked only for the replies that its answer log lacks."""

    #: The name of its log, where other fits share its replies. By default each fit has its own.
    log: str | None = None
    #: How many requests it gets at once, or None for all. A batch grows for as long as it is quick.
    first_batch: ClassVar[int | None] = None
    #: Whether each reply may be paid for. It is then tried on a few examples before all the others.
    is_paid: bool = False
    #: A system that is slow to give its first reply calls this with the share that it has done.
    on_progress: Callable[[float], None] = staticmethod(lambda done: None)

    def requests(self, example: Example) -> list[Any]:
        """What it must be asked about one example's inputs."""
        return [example]

    @abstractmethod
    def ask(self, requests: Sequence[Any]) -> Arrivals:
        """Each reply is checked already, and holds only what JSON can."""

    def read(self, example: Example, replies: list[Reply]) -> dict[str, Any]:
        """The example's answer, as a row with a `prediction`.

        A system with scores adds `confidence`, and one whose replies may be unusable adds `fault`.
        """
        return replies[0]

    def facts(self) -> Facts:
        """What has been seen of it so far that its key does not hold."""
        return {}

    def changed_since(self, before: Facts) -> list[str]:
        """The names of the facts that no longer hold."""
        return changed_facts(before, self.facts())

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        """How it took a whole shard, given also that shard without typos."""
        return SystemConditions(token_ratio=None, truncated_share=None, precision=None)

    def hardware(self) -> Hardware:
        return Hardware(
            device=None, precision=None, on_gpu=False, workers=1, threads=None, versions={}
        )

    def close(self) -> None:  # noqa: B027 (most systems hold nothing that needs closing)
        """Free whatever would outlive the trial in a warm worker."""


class Tabular(Loaded):
    """A system that maps a table of inputs to a table of answers."""

    #: Whether it gets each shard in one call and past the log, as its text is tokenised ahead.
    takes_whole_shards: ClassVar[bool] = False

    @abstractmethod
    def answer(self, inputs: pa.Table) -> pa.Table:
        """A row for each input, as `read` describes it."""

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        yield dict(enumerate(self.answer(pa.Table.from_pylist(requests)).to_pylist()))


class Steps(Protocol):
    """The steps of one fine-tune. Iterating takes those that remain, and yields the count done."""

    steps: int

    @property
    def losses(self) -> list[float]: ...
    def __iter__(self) -> Iterator[int]: ...
    def save(self, path: Path) -> None: ...
    def restore(self, path: Path) -> None: ...


@dataclass(frozen=True)
class Trainer:
    #: The system that the steps change.
    loaded: Loaded
    steps: Steps
    save_weights: Callable[[Path], None]
