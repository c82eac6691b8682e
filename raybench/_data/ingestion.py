"""From a data set's declaration to its Parquet parts, without holding it in memory."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from raybench._data import hub, sampling, typed, unlabelled
from raybench._data.accepted_calls import ID, with_accepted_calls
from raybench._data.columns import Column, Record, brief, joined, positional, wanted
from raybench._data.dictionary import write_dictionary
from raybench._data.files import File
from raybench._data.formats import conll, delimited, format_of
from raybench._data.overlap import overlap
from raybench._data.parts import write_parts
from raybench._data.retrieval import faq, queries
from raybench._data.retrieval.corpus import write_corpus
from raybench._data.retrieval.training_queries import write_practice
from raybench._data.sampling import Rows
from raybench._data.slices import write_slices
from raybench._data.source import SPLITS, Dataset, Source, Split
from raybench._data.staging import Staged, stage_records
from raybench._data.targets import labels, values
from raybench._data.targets.choices import choice_columns
from raybench._data.targets.conversations import as_messages
from raybench._data.targets.entities import entity_columns
from raybench._data.targets.label_notes import label_notes
from raybench._errors import InputError, suggest
from raybench._reading.solutions import extract
from raybench._tasks.roles import OR, TOOLS, Role

_PASSAGE = Column(
    Role("passage", "text", optional=True),
    ("passage", "context", "article", "paragraph", "story", "support"),
    required=False,
    extra=True,
)


def ingest(source: Source, folder: Path) -> Dataset:
    """Write `folder/train/part-00000.parquet` and so on, and likewise `folder/test`."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        # All the splits come from one commit, even if the Hub's copy changes meanwhile.
        commit = hub.commit_of(source)
        source = replace(source, revision=commit or source.revision)
        dataset = _first_reading(source, Path(scratch))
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
    return all(
        name in splits and splits[name].digest == split.digest
        for name, split in earlier.splits.items()
    )


def _first_reading(source: Source, folder: Path) -> Dataset:
    """Where none works, the error is that of the last one that the file has the signs of."""
    for reading in _readings(source):
        try:
            return _write(reading, folder)
        except InputError as error:
            failure = error
            for written in filter(Path.is_dir, folder.iterdir()):
                shutil.rmtree(written)
    raise failure


def _readings(source: Source) -> Iterator[Source]:
    """The data set as it was declared, and then what else it may be."""
    yield source
    target = source.shape.target.name
    if column := _column_of_messages(source):
        yield (source := replace(source, columns={**source.columns, "text": column}))
        if target not in source.columns and not source.unlabelled:
            yield replace(source, columns={**source.columns, target: column})
    elif not source.unlabelled and unlabelled.has_only_inputs(source):
        yield replace(source, unlabelled=True)
    elif table := faq.as_one_table(source):
        yield table


def _column_of_messages(source: Source) -> str | None:
    path, name = source.test or source.train, source.columns.get("text", "messages")
    if not path or source.shape.inputs[0].name != "text" or not isinstance(name, str):
        return None
    with suppress(InputError):
        columns = [Column(source.shape.inputs[0], (name,))]
        for _, record in _records(source, File.of(source, path), "", path.parent, columns):
            return name if as_messages(record["text"]) else None
    return None


def every_label(source: Source, folder: Path) -> tuple[str, ...]:
    """Those of all the test rows and all the training rows, whatever is tested or trained on."""
    folder.mkdir(parents=True, exist_ok=True)
    sides: list[tuple[Path | None, str]] = (
        [(source.train, source.train_split)] if source.train else []
    )
    if source.hub and hub.has_split(source, source.train_split):
        sides.append((None, source.train_split))
    if not (_one_file(source) or source.unlabelled or unlabelled.has_only_inputs(source)):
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

    train_rows, test_rows = _sides(source, staged)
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
        notes += (
            ()
            if source.unlabelled
            else queries.check_documents(source, test_rows(), set(source.documents))
        )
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
    shape = source.shape
    file = File.of(source, path) if path else None
    if source.unlabelled and is_tested:
        columns = unlabelled.input_columns(source)
        read = (
            unlabelled.read_inputs(file, columns)
            if file
            else _records(source, None, split, spool.parent, columns)
        )
        records = unlabelled.with_stand_ins(read, shape)
    elif source.answers and file and is_tested:
        columns = [one for one in _columns(source) if one.role != shape.target]
        read = _records(source, file, split, spool.parent, [*columns[:1], ID, *columns[1:]])
        records = with_accepted_calls(read, File(source.answers, source.encoding))
    elif shape.has_corpus and file:
        records = queries.judged_queries(source, file)
    else:
        records = _records(source, file, split, spool.parent, _columns(source))
    where = str(path) if path else _hub_split(source, split)
    records = joined(_noting_a_passage(records, file), values.text, where)
    return stage_records(records, shape, where, spool, file, with_places=bool(source.slices))


def _columns(source: Source) -> list[Column]:
    shape = source.shape
    if shape.target.kind == "tags":
        return entity_columns(source.name, source.columns, source.aliases)
    if shape.target.kind == "choice":
        columns = choice_columns(source.name, source.columns, source.aliases)
    elif shape.target.kind == "structure":
        aliases = {"text": ("question",), "tools": ("function", "functions")}
        columns = wanted(source.name, (*shape.inputs, shape.target, TOOLS), source.columns, aliases)
    else:
        columns = wanted(source.name, (*shape.inputs, shape.target), source.columns, source.aliases)
    is_a_question = shape.target.kind in ("choice", "solution") and not positional(columns)
    return [*columns, _PASSAGE] if is_a_question and not source.hub else columns


def _noting_a_passage(records: Iterator[Record], file: File | None) -> Iterator[Record]:
    for place, record in records:
        if record.pop(_PASSAGE.role.name, None) and file:
            file.note(
                "it has a passage that the model does not get. To put it before the question, give "
                "a list of columns for that role, as in `columns: {question: [passage, question]}`."
            )
        yield place, record


def _records(
    source: Source, file: File | None, split: str, scratch: Path, columns: list[Column]
) -> Iterator[Record]:
    if file:
        usual = conll if source.shape.file_format == "conll" else delimited
        records: Iterator[Record] = format_of(file, columns, usual).read(file, columns)
        return records
    if source.hub is None:
        raise InputError(f"{source.name}: fine-tuning needs training data. Give `train`.")
    return hub.read(source, split, columns, _hub_split(source, split), scratch)


def _hub_split(source: Source, split: str) -> str:
    return f"{source.hub}, split {split!r}"


def _write_slices(source: Source, staged: Staged, folder: Path) -> Split:
    path = source.test or source.train
    file = File.of(source, path) if path else None
    read = partial(_records, source, file, source.test_split, folder)
    try:
        return write_slices(source.slices, read, staged, folder)
    except InputError as error:
        # The advice for a missing column is about roles, and a slice has none.
        cause = str(error).partition(" Name the slice column")[0]
        raise InputError(f"{source.name}, `slices`: {cause}") from None


def _sides(source: Source, staged: Sequence[Staged]) -> tuple[Rows, Rows]:
    if _one_file(source):
        return sampling.split(staged[0], source.shape)
    return staged[0].batches, staged[-1].batches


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
        how = ", stratified by label" if shape.target.kind in sampling.STRATIFIED else ""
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
