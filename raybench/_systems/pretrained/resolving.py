"""A pretrained model that a job names. One from the Hub is resolved once, and then pinned."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import model_validator

from raybench._activity import stage
from raybench._errors import InputError, nearest
from raybench._keys import NOT_HASHED, Unresolved, make_key
from raybench._schema import Name, is_uri, locate
from raybench._secrets import redact
from raybench._store import Pins, Purpose, with_retries
from raybench._systems.base import About, ModelSpec, Request
from raybench._systems.pretrained import files
from raybench._systems.pretrained.advice import refuse_other_kinds
from raybench._systems.pretrained.catalogue import MODELS, model_name, repository
from raybench._systems.pretrained.facts import ModelFacts, adapted, describe
from raybench._systems.training_spec import TrainingSpec
from raybench._systems.worker import LocalFiles, Worker
from raybench._tasks import Task


@dataclass(frozen=True)
class Pretrained:
    """A model's files."""

    #: A commit on the Hub, or a digest of a folder's files.
    revision: str | Unresolved
    #: A Hub id, or an absolute path if the model is `local`.
    path: str = field(metadata=NOT_HASHED)
    local: bool = field(metadata=NOT_HASHED)
    files: tuple[str, ...] = field(metadata=NOT_HASHED)
    size: int = field(metadata=NOT_HASHED)
    #: For an adapter: the model that it is merged into, and the facts of the result.
    base: "Pretrained | None" = None
    merged: ModelFacts | None = field(default=None, metadata=NOT_HASHED)

    def about(self, parameters: Mapping[str, Any], **more: Any) -> About:
        """For a system that is this model."""
        local = tuple(part._local_files for part in (self, self.base) if part and part.local)
        return About(
            self.path, self.revision, parameters, local_files=local, size=self.size, **more
        )

    def fetch(self, worker: Worker) -> Path:
        """A folder on the worker's machine that holds exactly this revision."""
        if not (self.base and self.merged):
            return self._folder(worker)
        if not (folder := worker.scratch / make_key("merged", [self, self.merged.files])).exists():
            from raybench._systems.pretrained.merging import merge

            merge(self.base._paths(worker), self._paths(worker), self.merged, folder)
        return folder

    def _paths(self, worker: Worker) -> dict[str, Path]:
        folder = self._folder(worker)
        return {name: folder / name for name in self.files}

    def _folder(self, worker: Worker) -> Path:
        if self.local:
            return worker.copy_of(self._local_files)
        return files.download(self.path, str(self.revision), self.files)

    @property
    def _local_files(self) -> LocalFiles:
        return LocalFiles(str(self.revision), self.path, self.files)


class PretrainedSpec(ModelSpec):
    path: Name
    """A name from the catalogue, a Hub id, a folder relative to the job file, or its URI."""
    name: Name
    """What to call it in the results. By default, its path."""
    revision: Name | None = None
    """On the Hub: a branch, a tag or a commit. By default, `main` as the store first met it."""
    training: TrainingSpec = TrainingSpec()
    """Overrides its benchmark's."""

    def reference(self, task: Task) -> str:
        return repository(self.path, task.name)

    @model_validator(mode="before")
    @classmethod
    def _name_and_path_stand_for_each_other(cls, entry: Any) -> Any:
        if isinstance(entry, dict) and (either := entry.get("path") or entry.get("name")):
            entry = {"name": either, "path": either} | entry
            if is_uri(str(entry["name"])):
                entry["name"] = redact(entry["name"])
        return entry


def find_pretrained(
    name: str, revision: str | None, request: Request, also: tuple[str, ...] = ()
) -> tuple[Pretrained, ModelFacts | None]:
    """`also` has patterns for files that the system reads beyond the config, tokenizer and weights.

    The facts are None if the command need not fetch the model, as when it only reads results.
    """
    model, facts = _find(name, revision, request, also)
    if not facts or not (adapter := facts.adapter):
        return model, facts
    if not (base_name := adapter.base):
        base, facts = model, adapted(facts, facts)
    else:
        try:
            base, base_facts = _find(base_name, adapter.base_revision, request, also)
        except InputError as error:
            raise InputError(f"its adapter needs the base {base_name}: {error}") from None
        if not base_facts:
            return replace(model, base=base), None
        if base_facts.adapter:
            raise InputError(f"its base {base_name} has an adapter too. Merge that one first.")
        model, facts = replace(model, size=model.size + base.size), adapted(base_facts, facts)
    return replace(model, base=base, merged=facts), facts


def _find(
    name: str, revision: str | None, request: Request, also: tuple[str, ...]
) -> tuple[Pretrained, ModelFacts | None]:
    folder = locate(request.folder, path := repository(name, request.task.name))
    location, pins = (str(folder) if folder.is_dir() else redact(path)), request.pins
    known_as = None if also else model_name(path, request.task.name)
    may_skip = pins.purpose is Purpose.READ or (pins.purpose is Purpose.PLAN and bool(known_as))
    if facts := _facts(path, revision, folder, pins, also, may_skip):
        return Pretrained(facts.revision, location, folder.is_dir(), facts.files, facts.size), facts
    size = MODELS[known_as].megabytes * 10**6 if known_as else 0
    return Pretrained(Unresolved(location), location, False, (), size), None


def _facts(
    path: str, revision: str | None, folder: Path, pins: Pins, also: tuple[str, ...], may_skip: bool
) -> ModelFacts | None:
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
    if facts := pins.get_as(ModelFacts, key, fingerprint):
        # Which files and facts are read depends on the version. Offline, the pin must do.
        if pins.purpose is Purpose.RUN and pins.is_from_an_earlier_version(key):
            with suppress(InputError):
                pins.add(key, asdict(facts := _from_hub(path, facts.revision, also)))
        return facts
    if may_skip and not fingerprint:
        return None
    refuse_other_kinds(path, folder)
    facts = describe(folder, fingerprint, names) if fingerprint else _from_hub(path, revision, also)
    pins.add(key, asdict(facts), fingerprint)
    return facts


def _from_hub(path: str, wanted: str | None, also: tuple[str, ...]) -> ModelFacts:
    stage(f"Fetching {path}")
    try:
        revision, names = files.latest(path, also, wanted)
    except InputError as error:
        if "/" not in path and (near := nearest(path, MODELS)):
            raise InputError(f"{error} Did you mean {near!r}?") from None
        raise
    if not files.has_weights(names):
        return describe(Path(), revision, names)
    try:
        folder = with_retries(files.download, path, revision, names)
    except OSError as error:
        raise InputError(f"its files could not be downloaded ({error}).") from None
    return describe(folder, revision, names)
