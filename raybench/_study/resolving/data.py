"""Resolving a data set. A Hub set is read once, and a local file whenever its bytes change."""

from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from raybench._activity import stage
from raybench._data import Dataset, Source, every_label, in_one_spelling, ingest, reads_alike
from raybench._data.ingestion.holdout import with_validation
from raybench._errors import InputError
from raybench._estimate.traffic import estimated_level
from raybench._job import DatasetEntry
from raybench._keys import digest_files, make_key
from raybench._plan import Shard
from raybench._store import Pins, Purpose, Store
from raybench._study.resolving.earlier import EarlierRuns


class DataResolver:
    def __init__(self, store: Store, pins: Pins, earlier: EarlierRuns, scratch: Path) -> None:
        self._store, self._pins, self._earlier, self._scratch = store, pins, earlier, scratch
        #: The parts that were read, by the key of their shard.
        self._clean_shards: dict[str, Path] = {}

    def resolve(self, entry: DatasetEntry) -> Dataset | None:
        """None where the purpose lets the data stay unread."""
        purpose, paths = self._pins.purpose, local_files(entry.source)
        key = self._pin_key(entry)
        if paths is not None and not all(path.is_file() for path in paths):
            # Results can be read without the file. Otherwise, let the reader report that it is
            # missing.
            if purpose is Purpose.READ:
                return self._from_what_is_here(entry, key)
            return self._read(entry, key, paths=None)

        fingerprint = None if paths is None else self._pins.fingerprint(paths)
        pinned = self._pins.get_as(Dataset, key, fingerprint)
        # Another version may have read the same data in another way.
        may_differ = entry.task.has_free_answers or not _is_from_catalogue(entry)
        if pinned and may_differ and self._pins.is_from_an_earlier_version(key):
            if purpose is Purpose.RUN:
                return self._read(_at_commit(entry, pinned), key, paths)
            if purpose is Purpose.READ and paths and not entry.source.hub:
                stage(f"Reading {entry.spec.name}")
                is_alike = reads_alike(entry.source, pinned, self._scratch / key)
                return replace(pinned, misread=not is_alike)
        if pinned and (purpose is not Purpose.RUN or self._is_stored(entry, pinned)):
            return pinned
        if purpose is Purpose.READ and (paths is None or not self._pins.has_store):
            return self._earlier.dataset(entry)
        if purpose is Purpose.PLAN and _is_from_catalogue(entry):
            return None
        return self._read(entry, key, paths)

    def labels(self, entry: DatasetEntry, dataset: Dataset) -> tuple[str, ...]:
        """Every label of the data set, also those that no test row has. It opens `train`."""
        source, known = _at_commit(entry, dataset).source, dataset.test.labels
        if not (source.train or source.hub or source.test_limit):
            return known
        paths = local_files(replace(source, with_train=True))
        is_here = paths is not None and all(path.is_file() for path in paths)
        fingerprint = self._pins.fingerprint(paths) if paths and is_here else None
        key = make_key("labels", [self._pin_key(entry), dataset.commit])
        if (found := self._pins.get(key, fingerprint)) is None:
            if self._pins.purpose is Purpose.READ and not is_here:
                return known
            stage(f"Reading the labels of {entry.spec.name}")
            self._pins.add(key, found := every_label(source, self._scratch / key), fingerprint)
        return in_one_spelling([*known, *found])

    def examples(self, key: str) -> pa.Table | None:
        """Of a clean shard that has just been read, or that the store has."""
        if key in self._clean_shards:
            return pq.read_table(self._clean_shards[key])
        return self._store.examples(key) if self._pins.has_store else None

    def save(self) -> None:
        for key, parts in self._clean_shards.items():
            if not self._store.shard(key):
                self._store.save_shard(key, parts)

    def _pin_key(self, entry: DatasetEntry) -> str:
        key = make_key("data", [entry.spec.reading_keys, entry.source.with_train])
        if entry.source.with_validation:
            key = make_key("data", [key, "validation"])
        return key if _is_from_catalogue(entry) else make_key("data", [key, self._pins.job_name])

    def _is_stored(self, entry: DatasetEntry, dataset: Dataset) -> bool:
        return all(map(self._store.shard, shard_keys(entry, dataset).values()))

    def _read(self, entry: DatasetEntry, key: str, paths: list[Path] | None) -> Dataset:
        stage(f"Reading {entry.spec.name}")
        dataset = ingest(entry.source, folder := self._scratch / key)
        if entry.source.with_validation:
            dataset = with_validation(entry.source, dataset, folder)
        fingerprint = None if paths is None else self._pins.fingerprint(paths)
        if paths and digest_files(paths) != fingerprint:
            raise InputError(f"{entry.spec.name}: a file changed as it was read. Run again.")
        dataset = replace(dataset, file_digests=self._file_digests(entry.source))
        if dataset.unlabelled or not any(model.spec.finetune for model in entry.models):
            examples = pq.read_table(folder / "test")
            texts = entry.task.texts(examples, dataset.inputs[0]).to_pylist()
            level, level_range = estimated_level(texts)
            dataset = replace(dataset, level=level, level_range=level_range)
        for split, shard in shard_keys(entry, dataset).items():
            self._clean_shards[shard] = folder / split
        self._pins.add(key, asdict(dataset), fingerprint)
        return dataset

    def _file_digests(self, source: Source) -> dict[str, str]:
        """Files that are read together cannot be checked one by one, except by their bytes."""
        if not source.side_files:
            return {}
        paths = {"train": source.train, "test": source.test, **source.side_files}
        return {k: digest_files([path]) for k, path in paths.items() if path and path.is_file()}

    def _from_what_is_here(self, entry: DatasetEntry, key: str) -> Dataset | None:
        """The data as it last ran, provided that each file that is present still holds it."""
        source, known = (
            entry.source,
            self._pins.get_as(Dataset, key) or self._earlier.dataset(entry),
        )
        if known and known.file_digests:
            here = self._file_digests(source).items()
            return known if here <= known.file_digests.items() else None
        if not known or not known.train or not source.test:
            return known
        alone = replace(
            source, train=None, with_train=False, slices=(), spellings=known.train.labels
        )
        for path, limit, split in (
            (source.train, source.train_limit, known.train),
            (source.test, source.test_limit, known.test),
        ):
            if path and path.is_file():
                stage(f"Reading {path.name}")
                now = ingest(replace(alone, test=path, test_limit=limit), self._scratch / key).test
                if now.digest != split.digest:
                    return None
        return known


def _at_commit(entry: DatasetEntry, dataset: Dataset) -> DatasetEntry:
    revision = dataset.commit or entry.source.revision
    return replace(entry, source=replace(entry.source, revision=revision))


def _is_from_catalogue(entry: DatasetEntry) -> bool:
    spec = entry.spec
    return not (spec.train or spec.test or spec.hub or entry.source.side_files)


def local_files(source: Source) -> list[Path] | None:
    """The files that are read. None for a data set that is all on the Hub."""
    if source.hub:
        folder = Path(source.hub)
        if not folder.is_absolute():
            return list(source.side_files.values()) or None
        return [*sorted(p for p in folder.rglob("*") if p.is_file()), *source.side_files.values()]
    # With a test file and nothing to train, the training file is never opened.
    needs_train = source.with_train or not source.test
    paths = source.train if needs_train else None, source.test, *source.side_files.values()
    return [path for path in paths if path]


def shard_keys(entry: DatasetEntry, dataset: Dataset) -> dict[str, str]:
    task = entry.task.name
    return {name: Shard(name, task, split.digest).key for name, split in dataset.splits.items()}
