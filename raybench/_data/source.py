"""What `ingest` is asked to read, and what it reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from raybench._tasks.roles import Columns

SPLITS = "train", "test", "corpus", "typed", "dictionary", "slices", "validation"


@dataclass(frozen=True)
class Format:
    """What the user says of a file's format. Whatever is None is found from the file."""

    #: A key of `FORMATS`.
    name: str | None = None
    separator: str | None = None
    #: False if quotes are part of the text.
    quoted: bool | None = None
    #: Lines above the header, or above the first row where there is no header.
    skip: int | None = None
    #: The keys that lead to the records in a JSON document, joined by dots.
    records: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Source:
    """Where a data set's examples are, and which of them to take."""

    name: str
    shape: Columns
    #: Local files. `train` alone is one file, to be split.
    train: Path | None = None
    test: Path | None = None
    validation: Path | None = None
    #: For retrieval: the documents, and which of them answer each query.
    corpus: Path | None = None
    qrels: Path | None = None
    #: The test file's examples as people really typed them.
    typed: Path | None = None
    #: For `structured`: BFCL's file of accepted answers.
    answers: Path | None = None
    #: Words for the spell-checker.
    dictionary: Path | None = None
    #: What `datasets.load_dataset` takes. `hub` may be a local folder.
    hub: str | None = None
    config: str | None = None
    revision: str | None = None
    train_split: str = "train"
    test_split: str = "test"
    #: Each role's column: a name, or a position from 0 in a file that has no header. The
    #: choices of a question may have a list of them.
    columns: Mapping[str, Any] = field(default_factory=dict)
    #: Further names to try, after its own, for a role that `columns` leaves out.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    encoding: str | None = None
    format: Format | None = None
    #: A regular expression whose last match in a text is its answer.
    extract: str | None = None
    #: Columns of the test data to break the results down by.
    slices: tuple[str | int, ...] = ()
    train_limit: int | None = None
    test_limit: int | None = None
    #: Whether to ignore the test examples' labels. A file that has none needs no telling.
    unlabelled: bool = False
    #: The label that means "none of these", which a model need not learn.
    fallback: str | None = None
    #: False when nothing will be trained. One file is still split.
    with_train: bool = True
    #: Whether some fit chooses among recipes, and so needs examples to choose on.
    with_validation: bool = False
    #: For retrieval: whether the `document` column is known to hold the answers' texts.
    is_faq: bool = False
    #: For BFCL's `irrelevance`, which has no file of answers: whether each gold is no call.
    expects_no_calls: bool = False
    #: Once the corpus is read: a hash of each document's text, by its id.
    documents: Mapping[str, int] = field(default_factory=dict)
    #: The labels as the training data spells them, for reading the test file without it.
    spellings: tuple[str, ...] = ()

    @property
    def is_one_file(self) -> bool:
        """Whether `train` must be split, for want of test data."""
        return self.hub is None and self.test is None

    @property
    def side_files(self) -> dict[str, Path]:
        """The files besides `train` and `test`, by their keys in a job."""
        keys = "corpus", "qrels", "typed", "dictionary", "answers", "validation"
        return {key: path for key in keys if (path := getattr(self, key))}


@dataclass(frozen=True)
class Split:
    """The examples that were written for one split."""

    rows: int
    #: Of the input roles. Tokens count as a sentence, joined by spaces.
    characters: int
    #: SHA-256 of the parsed content, whatever the file's format.
    digest: str
    parts: int
    #: The labels or tags present, in an order that does not depend on their case.
    labels: tuple[str, ...]
    #: The examples of each class, or the entities of each type, in the order of `labels`.
    counts: dict[str, int] = field(default_factory=dict, hash=False)
    #: The tokens that have no visible character, such as a zero-width space.
    invisible_words: int = 0
    #: Of a corpus: the documents in a script that has no spaces, or whose vowels are marks.
    in_other_scripts: int = 0


@dataclass(frozen=True)
class Typing:
    """How the typed examples differ from the test examples."""

    #: Edits per 100 characters, to one decimal, in the inputs that were retyped.
    level: float
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Dataset:
    """A data set as it was read."""

    train: Split | None
    test: Split
    #: The input roles that the data has.
    inputs: tuple[str, ...]
    #: What the user should know about how the data was read.
    notes: tuple[str, ...]
    #: The documents that retrieval searches.
    corpus: Split | None = None
    typed: Split | None = None
    typing: Typing | None = None
    dictionary: Split | None = None
    slices: Split | None = None
    #: What a search of recipes chooses on.
    validation: Split | None = None
    #: If so, the test examples' gold is null.
    unlabelled: bool = False
    #: An estimate and its plausible range, where the test examples' unknown words show them.
    level: float | None = None
    level_range: tuple[float, float] | None = None
    #: The commit of a Hub data set that was read.
    commit: str | None = None
    #: If it has side files: the digest of the bytes of each of its files, by its key in the job.
    file_digests: dict[str, str] = field(default_factory=dict, hash=False)
    #: Whether an earlier version read it, and this one makes other examples of the same files.
    misread: bool = False

    @property
    def splits(self) -> dict[str, Split]:
        """Those that it has."""
        return {name: split for name in SPLITS if (split := getattr(self, name))}
