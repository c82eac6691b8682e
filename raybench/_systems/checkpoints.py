"""A checkpoint that a job names. A Hub model is resolved once, and then pinned."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from raybench._activity import stage
from raybench._errors import InputError, suggest
from raybench._keys import NOT_HASHED, Unresolved, make_key
from raybench._models import files
from raybench._models.advice import refuse_other_kinds
from raybench._models.catalogue import MODELS
from raybench._models.facts import ModelFacts, describe
from raybench._store.pins import Pins, Purpose
from raybench._store.retries import with_retries
from raybench._systems.worker import LocalFiles, Worker


@dataclass(frozen=True)
class Checkpoint:
    """A transformers model's files."""

    #: A commit on the Hub, or a digest of a folder's files.
    revision: str | Unresolved
    #: A Hub id, or an absolute path if the model is `local`.
    path: str = field(metadata=NOT_HASHED)
    local: bool = field(metadata=NOT_HASHED)
    files: tuple[str, ...] = field(metadata=NOT_HASHED)
    size: int = field(metadata=NOT_HASHED)
    matrix_weights: int = field(default=0, metadata=NOT_HASHED)

    @classmethod
    def of(
        cls, path: str, folder: Path, facts: ModelFacts | None, known_as: str | None
    ) -> "Checkpoint":
        local = folder.is_dir()
        located = str(folder) if local else path
        if facts is None:
            weights, matrices = MODELS[known_as].weights if known_as else (0, 0)
            return cls(Unresolved(path), located, local, (), 4 * weights * 10**6, matrices * 10**6)
        return cls(facts.revision, located, local, facts.files, facts.size, facts.matrix_weights)

    @property
    def local_files(self) -> tuple[LocalFiles, ...]:
        return (LocalFiles(str(self.revision), self.path, self.files),) if self.local else ()

    def fetch(self, worker: Worker) -> Path:
        """A folder on the worker's machine that holds exactly this revision."""
        if self.local:
            return worker.copy_of(*self.local_files)
        return files.download(self.path, str(self.revision), self.files)


class FromCheckpoint:
    """The properties of a `System` that is one checkpoint."""

    model: Checkpoint

    @property
    def source(self) -> str:
        return self.model.path

    @property
    def revision(self) -> str | Unresolved:
        return self.model.revision

    @property
    def local_files(self) -> tuple[LocalFiles, ...]:
        return self.model.local_files

    @property
    def size(self) -> int:
        return self.model.size


def with_name_and_path(entry: Any) -> Any:
    """In a job, either of a model's `name` and `path` stands for the other."""
    if isinstance(entry, dict) and (either := entry.get("path") or entry.get("name")):
        return {"name": either, "path": either} | entry
    return entry


def checkpoint_facts(
    path: str,
    revision: str | None,
    folder: Path,
    pins: Pins,
    *,
    trusted: bool,
    also: tuple[str, ...] = (),
) -> ModelFacts | None:
    """`folder` is where `path` points if it is local. None where the purpose lets it stay unread.

    `trusted` marks a model of the catalogue, which `plan` does not fetch. `also` has patterns for
    further files that the system reads.
    """
    local_key = make_key("model", [path, pins.job_name, *also])
    on_hub = f"{path}@{revision}" if revision else path
    key, fingerprint = make_key("model", [on_hub, *also] if also else on_hub), None
    if folder.is_dir():
        if revision:
            raise InputError(f"{path} is a folder, and `revision` is for the Hub. Remove it.")
        names = files.in_folder(folder, also)
        key, fingerprint = local_key, pins.fingerprint([folder / name for name in names])
    elif pins.purpose is Purpose.READ and pins.get(local_key):
        key = local_key

    if pinned := pins.get(key, fingerprint):
        facts = _with_multilabel(TypeAdapter(ModelFacts).validate_python(pinned))
        # Earlier versions noted less of language models and retrievers. Offline, that must do.
        if also and pins.is_from_an_earlier_version(key):
            with suppress(InputError):
                pins.add(key, asdict(facts := _from_hub(path, facts.revision, also)))
        return facts
    if not fingerprint and (
        pins.purpose is Purpose.READ or (pins.purpose is Purpose.PLAN and trusted)
    ):
        return None
    refuse_other_kinds(path, folder)
    facts = describe(folder, fingerprint, names) if fingerprint else _from_hub(path, revision, also)
    pins.add(key, asdict(facts), fingerprint)
    return facts


def _with_multilabel(facts: ModelFacts) -> ModelFacts:
    """The first release pinned a multi-label model as having named outputs but no trained head."""
    is_old = "class" in facts.heads and "multilabel" not in facts.heads
    if is_old and not facts.trained_heads and facts.outputs not in ((), ("LABEL_0", "LABEL_1")):
        return replace(facts, trained_heads=("multilabel",))
    return facts


def _from_hub(repository: str, wanted: str | None, also: tuple[str, ...]) -> ModelFacts:
    stage(f"Fetching {repository}")
    try:
        revision, names = files.latest(repository, also, wanted)
    except InputError as error:
        hint = suggest(repository, MODELS)
        is_near_a_name = "/" not in repository and hint.startswith("Did")
        raise InputError(f"{error} {hint}" if is_near_a_name else str(error)) from None
    if not files.has_weights(names):
        return describe(Path(), revision, names)
    try:
        folder = with_retries(lambda: files.download(repository, revision, names))
    except OSError as error:
        raise InputError(f"its files could not be downloaded ({error}).") from None
    return describe(folder, revision, names)
