"""Reading a data set, and writing its splits."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from raybench._data.files import File
from raybench._data.ingestion import hub, sampling
from raybench._data.ingestion.choosing import chosen_reading
from raybench._data.ingestion.dictionary import write_dictionary
from raybench._data.ingestion.notes import notes_on_splits
from raybench._data.ingestion.overlap import overlap
from raybench._data.ingestion.records import origin_of, raw_examples
from raybench._data.ingestion.sampling import Rows
from raybench._data.ingestion.slices import write_slices
from raybench._data.ingestion.staging import Staged, stage_records
from raybench._data.ingestion.typed import write_typed
from raybench._data.parsing import labels
from raybench._data.parts import write_parts
from raybench._data.retrieval import faq, queries
from raybench._data.retrieval.corpus import write_corpus
from raybench._data.retrieval.training_queries import write_training_queries
from raybench._data.source import SPLITS, Dataset, Source, Split
from raybench._errors import InputError
from raybench._reading.solutions import extract
from raybench._tasks.roles import OR
from raybench._wording import brief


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
    digests = {split.digest for split in splits.values()}
    return all(split.digest in digests for split in earlier.splits.values())


def every_label(source: Source, folder: Path) -> tuple[str, ...]:
    """Those of all the test rows and all the training rows, whatever is tested or trained on."""
    folder.mkdir(parents=True, exist_ok=True)
    source = chosen_reading(source)
    has_train = source.train or (source.hub and hub.has_split(source, source.train_split))
    sides = [(source.train, source.train_split)] if has_train else []
    if not (source.is_one_file or source.unlabelled):
        sides.append((source.test, source.test_split))
    staged = (_stage(source, path, split, folder / "labels.arrow") for path, split in sides)
    return labels.ordered({label for side in staged for label in side.labels})


def _write(source: Source, folder: Path) -> Dataset:
    if (source.corpus or source.is_faq) and source.with_train:
        return _write_with_training_queries(source, folder)
    corpus, corpus_file = None, source.corpus and File.of(source, source.corpus)
    if corpus_file:
        corpus, documents = write_corpus(source, corpus_file, folder / "corpus")
        source = replace(source, documents=documents)
    staged = _stage_sides(source, folder)
    tested, target = staged[-1], source.shape.target
    counts = [Counter(source.spellings), *(side.labels for side in staged)]
    changes = labels.respellings(counts, target.kind)

    def write(side: str, rows: Rows, limit: int | None) -> Split:
        sampled = sampling.sample(rows, limit, target)()
        batches = (labels.respell(batch, target, changes) for batch in sampled)
        if source.extract:
            batches = (_with_pattern(batch, source) for batch in batches)
        if tested.has_decimal_commas:
            batches = (_with_constant(batch, "decimal_comma", 1) for batch in batches)
        unlabelled = source.unlabelled and side == "test"
        return write_parts(batches, tested.inputs, target, folder / side, unlabelled=unlabelled)

    train_rows: Rows = staged[0].batches
    test_rows: Rows = tested.batches
    if source.is_one_file:
        train_rows, test_rows = sampling.split(tested, source.shape)
    test = write("test", test_rows, source.test_limit)
    if not test.rows:
        raise tested.origin.error(
            f"{tested.rows} examples are too few to split, given their labels or contexts. "
            "Add examples, or give a `test` file."
        )
    train = write("train", train_rows, source.train_limit) if source.with_train else None
    repeated = overlap(folder / "train", folder / "test", tested.inputs) if train else 0
    notes = [note for side in staged for note in side.origin.notes]
    notes += notes_on_splits(source, train, test, changes, repeated)
    if corpus_file:
        notes += corpus_file.notes
        if not source.unlabelled:
            notes += queries.check_documents(source, set(queries.judged_documents(test_rows())))
    elif source.shape.has_corpus and not source.unlabelled and not source.qrels:
        answers = queries.judged_documents(batch for side in staged for batch in side.batches())
        if corpus := faq.write_answers(source, answers, folder / "corpus"):
            notes.append(
                f"{source.name}: read as an FAQ, with its {corpus.rows:,} distinct answers as the "
                "corpus."
            )
    typed, typing = None, None
    if source.typed:
        retyped = _stage(source, source.typed, "", folder / "typed.arrow", is_tested=True)
        typed, typing = write_typed(source, retyped, tested, changes, folder)
    return Dataset(
        train=train,
        test=test,
        inputs=tuple(role.name for role in tested.inputs),
        notes=tuple(dict.fromkeys(notes)),
        corpus=corpus,
        typed=typed,
        typing=typing,
        slices=write_slices(source, tested, folder) if source.slices else None,
        dictionary=write_dictionary(source, folder / "dictionary"),
        unlabelled=source.unlabelled,
    )


def _write_with_training_queries(source: Source, folder: Path) -> Dataset:
    """For retrieval, the training data is queries without judgements."""
    dataset = _write(replace(source, with_train=False), folder)
    tested = pq.read_table(folder / "test", columns=["text"])["text"].to_pylist()
    train = write_training_queries(
        queries.every_query(source), tested, folder / "corpus", source.train_limit, folder / "train"
    )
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


def _stage_sides(source: Source, folder: Path) -> list[Staged]:
    """The one file, or else the training data if it is needed and then the test data."""
    staged = []
    if source.with_train or source.is_one_file:
        staged.append(_stage(source, source.train, source.train_split, folder / "train.arrow"))
    if not source.is_one_file:
        spool = folder / "test.arrow"
        staged.append(_stage(source, source.test, source.test_split, spool, is_tested=True))
    first, last = staged[0], staged[-1]
    if last.hidden:
        raise last.origin.error(
            "every label is -1, so the labels are hidden. "
            "Test on the dev (validation) split instead, or give `unlabelled: true`."
        )
    if odd := set(first.inputs) ^ set(last.inputs):
        raise InputError(
            f"{source.name}: only one of {first.origin} and {last.origin} has a column for "
            f"{odd.pop().name!r}. Give both the same columns."
        )
    return staged


def _stage(
    source: Source, path: Path | None, split: str, spool: Path, *, is_tested: bool = False
) -> Staged:
    origin = origin_of(source, path, split, spool.parent)
    return stage_records(raw_examples(source, origin, is_tested=is_tested), source, origin, spool)
