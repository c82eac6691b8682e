"""The examples that a search of recipes chooses on: a file of their own, or a tenth of `train`."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from raybench._data.ingestion.ingest import ingest
from raybench._data.ingestion.overlap import overlap
from raybench._data.parts import texts, write_parts
from raybench._data.source import Dataset, Source
from raybench._errors import InputError
from raybench._tasks.roles import Role


def held_out(rows: int) -> int:
    """The most that are held out of so many training examples."""
    return min(round(rows / 10), 2000)


def with_validation(source: Source, dataset: Dataset, folder: Path) -> Dataset:
    """Add to what `ingest` wrote into `folder`."""
    inputs = [role for role in source.shape.inputs if role.name in dataset.inputs]
    if source.validation:
        return _read_file(source, dataset, inputs, folder)
    return _hold_out(source, dataset, inputs, folder)


def _read_file(source: Source, dataset: Dataset, inputs: list[Role], folder: Path) -> Dataset:
    assert dataset.train
    alone = Source(source.name, source.shape, test=source.validation, with_train=False)
    alone = replace(alone, columns=source.columns, aliases=source.aliases, format=source.format)
    alone = replace(alone, encoding=source.encoding, spellings=dataset.train.labels)
    read = ingest(alone, folder / "validation-file")
    (folder / "validation-file" / "test").rename(folder / "validation")
    if read.unlabelled or read.inputs != dataset.inputs:
        raise InputError(f"{source.validation}: give it the columns of `train`, labels included.")
    notes, rows = [*read.notes], read.test.rows
    if dataset.train.labels and not {*read.test.labels} & {*dataset.train.labels}:
        raise InputError(f"{source.validation}: none of its labels is in the training data.")
    tested = overlap(folder / "validation", folder / "test", inputs)
    if 2 * tested > min(rows, dataset.test.rows):
        raise InputError(
            f"{source.name}: {tested:,} test examples are also in `validation`, so the recipe "
            "would be chosen on the test data. Give another file, or none."
        )
    if trained := overlap(folder / "train", folder / "validation", inputs):
        notes.append(
            f"{source.name}: {trained:,} of {rows:,} validation examples also appear in the "
            "training data, which favours a recipe that overfits."
        )
    return replace(dataset, validation=read.test, notes=(*dataset.notes, *notes))


def _hold_out(source: Source, dataset: Dataset, inputs: list[Role], folder: Path) -> Dataset:
    def batches() -> Iterator[pa.RecordBatch]:
        for part in sorted((folder / "train").iterdir()):
            yield from pq.read_table(part).to_batches()

    # Retrieval trains on texts alone.
    target = inputs[0] if source.shape.has_corpus else source.shape.target
    shared = [role for role in inputs if source.shape.grouped_by in (None, role.name)]
    groups = np.concatenate([_groups(batch, shared) for batch in batches()])
    # One group of each label is never held out, so that the candidates can learn every label.
    staying: dict[str, int] = {}
    if target.is_stratified:
        golds = (gold for batch in batches() for gold in batch[target.name].to_pylist())
        for gold, group in zip(golds, groups.tolist(), strict=True):
            for label in [gold] if isinstance(gold, str) else gold:
                staying[label] = max(group, staying.get(label, group))
    is_held = np.isin(groups, _choose(groups, list(staying.values()) or [groups.max()]))
    if not is_held.any():
        raise InputError(
            f"{source.name}: `train` has too few distinct examples to hold some out for choosing "
            "a recipe. Give `validation`, or one value for each `training` key."
        )

    def chosen() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in batches():
            yield batch.filter(is_held[start : (start := start + len(batch))])

    return replace(dataset, validation=write_parts(chosen(), inputs, target, folder / "validation"))


def _groups(batch: pa.RecordBatch, roles: Sequence[Role]) -> np.ndarray:
    """A hash for each example, which copies share whatever their case and spacing."""
    rows = zip(*(column.to_pylist() for column in texts(batch, roles)), strict=True)
    plain = ("\n".join(" ".join(text.casefold().split()) for text in row) for row in rows)
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in plain)
    return np.frombuffer(b"".join(digests), "<i8")


def _choose(groups: np.ndarray, staying: list[int]) -> list[int]:
    """Whole groups, in the order of their hashes, as far as they fit into the held-out share."""
    room, chosen = held_out(len(groups)), []
    others, sizes = np.unique(groups[~np.isin(groups, staying)], return_counts=True)
    for group, size in zip(others.tolist(), sizes.tolist(), strict=True):
        if size <= room:
            chosen.append(group)
            room -= size
    return chosen
