"""Reading a data set, and writing its splits."""

import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from raybench._data.columns import brief, joined
from raybench._data.files import File
from raybench._data.ingestion import hub, sampling, typed
from raybench._data.ingestion.choosing import chosen_reading
from raybench._data.ingestion.dictionary import write_dictionary
from raybench._data.ingestion.overlap import overlap
from raybench._data.ingestion.records import raw_examples, read_columns
from raybench._data.ingestion.sampling import Rows
from raybench._data.ingestion.slices import write_slices
from raybench._data.ingestion.staging import Staged, stage_records
from raybench._data.parts import write_parts
from raybench._data.retrieval import faq, queries
from raybench._data.retrieval.corpus import write_corpus
from raybench._data.retrieval.training_queries import write_practice
from raybench._data.source import SPLITS, Dataset, Source, Split
from raybench._data.targets import labels, values
from raybench._data.targets.label_notes import label_notes
from raybench._errors import InputError, MissingColumn, suggest
from raybench._reading.solutions import extract
from raybench._tasks.roles import OR


def ingest(source: Source, folder: Path) -> Dataset:
    """Write `folder/train/part-00000.parquet` and so on, and likewise `folder/test`."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        # All the splits come from one commit, even if the Hub's copy changes meanwhile.
        commit = hub.commit_of(source)
        source = replace(source, revision=commit or source.revision)
        dataset = _write(chosen_reading(source), Path(scratch))
        for side in SPLITS:
            shutil.rmtree(folder / side, ignore_errors=True)
            if side in dataset.splits:
                Path(scratch, side).rename(folder / side)
    return replace(dataset, commit=commit)


def reads_alike(source: Source, earlier: Dataset, folder: Path) -> bool:
    """Whether the files still give the examples that an earlier version made of them."""
    try:
        splits = ingest(source, folder).splits
    except InputError:
        return False
    return {old.digest for old in earlier.splits.values()} <= {
        new.digest for new in splits.values()
    }


def every_label(source: Source, folder: Path) -> tuple[str, ...]:
    """Those of all the test rows and all the training rows, whatever is tested or trained on."""
    folder.mkdir(parents=True, exist_ok=True)
    source = chosen_reading(source)
    has_train = source.train or (source.hub and hub.has_split(source, source.train_split))
    sides = [(source.train, source.train_split)] if has_train else []
    if not (_one_file(source) or source.unlabelled):
        sides.append((source.test, source.test_split))
    staged = (_stage(source, path, split, folder / "labels.arrow") for path, split in sides)
    return labels.ordered({label for each in staged for label in each.labels})


def _write(source: Source, folder: Path) -> Dataset:
    if (source.corpus or source.is_faq) and source.with_train:
        return _write_with_practice(source, folder)
    corpus, corpus_notes = None, list[str]()
    if source.corpus:
        corpus, documents = write_corpus(source, folder / "corpus", corpus_notes)
        source = replace(source, documents=documents)
    staged = _stage_all(source, folder)
    inputs, target = staged[-1].inputs, source.shape.target
    counts = [Counter(source.spellings), *(each.labels for each in staged)]
    changes = labels.respellings(counts, target.kind)

    def write(side: str, rows: Rows, limit: int | None) -> Split:
        batches = sampling.sample(rows, limit, target)()
        respelled = (labels.respell(batch, target, changes) for batch in batches)
        if source.extract:
            respelled = (_with_pattern(batch, source) for batch in respelled)
        if staged[-1].has_decimal_commas:
            respelled = (_with_constant(batch, "decimal_comma", 1) for batch in respelled)
        return write_parts(respelled, inputs, target, folder / side)

    train_rows: Rows = staged[0].batches
    test_rows: Rows = staged[-1].batches
    if _one_file(source):
        train_rows, test_rows = sampling.split(staged[0], source.shape)
    test = write("test", test_rows, source.test_limit)
    if not test.rows:
        raise InputError(
            f"{staged[0].where}: {staged[0].rows} examples are too few to split, given their "
            "labels or contexts. Add examples, or give a `test` file."
        )
    if source.unlabelled:
        test = replace(test, labels=(), counts={})
    train = write("train", train_rows, source.train_limit) if source.with_train else None
    repeated = overlap(folder / "train", folder / "test", inputs) if train else 0
    notes = [note for each in staged for note in each.notes]
    notes += _remarks(source, train, test, changes, repeated)
    dataset = Dataset(
        train, test, tuple(role.name for role in inputs), (), unlabelled=source.unlabelled
    )
    if corpus:
        notes += corpus_notes
        if not source.unlabelled:
            notes += queries.check_documents(source, test_rows(), set(source.documents))
    elif source.shape.has_corpus and not source.unlabelled and not source.qrels:
        batches = (batch for each in staged for batch in each.batches())
        corpus = faq.write_answers(source, batches, folder / "corpus", notes)
    dataset = replace(dataset, corpus=corpus)
    if source.typed:
        retyped = _stage(
            source, source.typed, source.test_split, folder / "typed.arrow", is_tested=True
        )
        typed.check_match(retyped, staged[-1])
        batches = (labels.respell(batch, target, changes) for batch in retyped.batches())
        split, typing = typed.write_typed(retyped.where, batches, inputs, target, folder)
        dataset = replace(dataset, typed=split, typing=typing)
    if source.slices:
        dataset = replace(dataset, slices=_write_slices(source, staged[-1], folder))
    if source.dictionary:
        words = write_dictionary(File(source.dictionary, source.encoding), folder / "dictionary")
        dataset = replace(dataset, dictionary=words)
    return replace(dataset, notes=tuple(dict.fromkeys(notes)))


def _write_with_practice(source: Source, folder: Path) -> Dataset:
    """For retrieval, the training data is texts alone."""
    dataset = _write(replace(source, with_train=False), folder)
    own = queries.every_query(source)
    tested = pq.read_table(folder / "test", columns=["text"])["text"].to_pylist()
    train = write_practice(own, tested, folder / "corpus", source.train_limit, folder / "train")
    return replace(dataset, train=train)


def _with_pattern(batch: pa.RecordBatch, source: Source) -> pa.RecordBatch:
    assert source.extract
    for answer in pc.split_pattern(batch[source.shape.target.name], OR).flatten().to_pylist():
        if not (source.unlabelled or extract(source.extract, answer)):
            raise InputError(
                f"{source.name}: `extract` finds nothing in the gold answer {brief(answer)}. "
                "It is applied to the gold answers as well as to the replies."
            )
    return _with_constant(batch, "extract", source.extract)


def _with_constant(batch: pa.RecordBatch, name: str, value: object) -> pa.RecordBatch:
    """Each example carries what scoring it takes, so that this is part of the data's digest."""
    return batch.append_column(name, pa.repeat(value, len(batch)))


def _one_file(source: Source) -> bool:
    return source.hub is None and source.test is None


def _stage_all(source: Source, folder: Path) -> list[Staged]:
    """The one file, or the training data if it is needed and then the test data."""
    staged = []
    if source.with_train or _one_file(source):
        staged.append(_stage(source, source.train, source.train_split, folder / "train.arrow"))
    if not _one_file(source):
        staged.append(
            _stage(source, source.test, source.test_split, folder / "test.arrow", is_tested=True)
        )
    first, last = staged[0], staged[-1]
    if last.hidden:
        raise InputError(
            f"{last.where}: every label is -1, so the labels are hidden. "
            "Test on the dev (validation) split instead, or give `unlabelled: true`."
        )
    if odd := set(first.inputs) ^ set(last.inputs):
        raise InputError(
            f"{source.name}: only one of {first.where} and {last.where} has a column for "
            f"{odd.pop().name!r}. Give both the same columns."
        )
    return staged


def _stage(
    source: Source, path: Path | None, split: str, spool: Path, *, is_tested: bool = False
) -> Staged:
    file = File.of(source, path) if path else None
    records = raw_examples(source, file, split, spool.parent, is_tested=is_tested)
    where = str(path) if path else hub.name_of(source, split)
    return stage_records(joined(records, values.text, where), source, where, spool, file)


def _write_slices(source: Source, staged: Staged, folder: Path) -> Split:
    path = source.test or source.train
    file = File.of(source, path) if path else None
    read = partial(read_columns, source, file, source.test_split, folder)
    try:
        return write_slices(source.slices, read, staged, folder)
    except MissingColumn as error:
        # The advice is about roles, and a slice has none.
        raise InputError(f"{source.name}, `slices`: {error.cause}") from None


def _remarks(
    source: Source, train: Split | None, test: Split, changes: dict[str, str], repeated: int
) -> Iterator[str]:
    name, shape = source.name, source.shape
    if changes:
        yield (
            f"{name}: labels that differ only in case are one label: "
            f"{labels.listed(changes)} became {labels.listed(changes.values())}."
        )
    counts = Counter(test.counts) + Counter(train.counts if train else {})
    yield from (f"{name}: {note}" for note in label_notes(counts, shape.target.kind))
    if _one_file(source):
        how = ", stratified by label" if shape.target.is_stratified else ""
        how += f", keeping each {shape.grouped_by} on one side" if shape.grouped_by else ""
        used = f"{train.rows:,} training and " if train else ""
        yield (
            f"{name}: there is no test file, so the training file was split 80/20 with a fixed "
            f"seed{how}. Using {used}{test.rows:,} test examples."
        )
    if source.fallback and test.labels and source.fallback not in test.labels:
        yield (
            f"{name}: no test example has the `fallback` label {source.fallback!r}, so there are "
            f"no false accepts to count. {suggest(source.fallback, test.labels)}"
        )
    if repeated:
        yield (
            f"{name}: {repeated:,} of {test.rows:,} test examples also appear in the training "
            "data, which flatters the scores."
        )
    if train and (unseen := set(test.labels) - {*train.labels, source.fallback}):
        yield (
            f"{name}: a model cannot learn test labels that never appear in the training data: "
            f"{labels.listed(labels.ordered(unseen))}."
        )
