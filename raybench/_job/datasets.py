"""A benchmark's `dataset` section."""

import codecs
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from raybench._data import FORMATS, Format, Source
from raybench._errors import InputError, suggest
from raybench._job import catalogue
from raybench._noise import check_language
from raybench._plugins import MetricSpec
from raybench._schema import Distinct, Name, Section, Several, locate, one_of
from raybench._tasks import TASKS, is_a_metric


class Limit(Section):
    train: PositiveInt | None = None
    """The size of a seeded random sample of the training examples."""
    test: PositiveInt | None = None
    """The same for the test examples."""


class Splits(Section):
    train: Name | None = "train"
    """The Hub split to train on, or null if there is none."""
    test: Name | None = None
    """The Hub split to test on. By default `test`, or the catalogue's choice."""


class FormatSpec(Section):
    name: Annotated[str, one_of(FORMATS)] | None = None
    """`csv`, `tsv`, `json`, `jsonl`, `yaml`, `parquet`, `xlsx`, `conll`, `fasttext` or `text`."""
    separator: str | None = None
    """The character between cells."""
    quoted: bool | None = None
    """False if quotes are part of the text, true if they enclose cells."""
    skip: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """The lines above the header, or above the first row if there is no header."""
    records: Name | None = None
    """The keys that lead to the records in a JSON document, joined by dots."""
    sheet: Name | None = None
    """The name of the sheet to read in a workbook."""

    def load(self) -> Format:
        return Format(**self.model_dump())

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        separator = "\t" if separator == r"\t" else separator
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(f"{separator!r:.60} cannot separate cells. Give one character.")
        return separator


class DatasetSpec(Section):
    name: Name
    """Free text. A name from the catalogue brings that data set's task, columns and recipe."""
    task: Annotated[str, one_of(TASKS)] | None = None
    """`classification`, `multilabel`, `regression`, `ner`, `qa`, `summarization`,
    `multiple_choice`, `generation`, `structured` or `retrieval`."""
    train: Name | None = None
    """The training file, relative to the job file or as a URI. Given alone, it is split 80/20."""
    validation: Name | None = None
    """The file that a list in `training` is chosen on. By default, a tenth of `train`."""
    test: Name | None = None
    """The test file. For `retrieval`, the queries."""
    corpus: Name | None = None
    """For `retrieval`: the file of documents. A function that searches its own needs none."""
    qrels: Name | None = None
    """For `retrieval`: the relevance judgements, unless each query's row names its `document`."""
    answers: Name | None = None
    """For `structured`: BFCL's file of accepted answers. One in its usual place is found."""
    typed: Name | None = None
    """The test file's examples in the same order, with the typos that people really made."""
    unlabelled: bool = False
    """Ignore the test labels, and measure how many answers change. A file of only text needs no
    such key."""
    reviewed: Name | None = None
    """For unlabelled data: the file from `--to-review`, with some labels filled in."""
    fallback: Name | None = None
    """For `classification`: the label that means "none of these"."""
    metrics: Several[MetricSpec] | None = None
    """Metrics of your own, which are reported after the task's."""
    hub: Name | None = None
    """A data set on the Hugging Face Hub, or a folder laid out like one, in place of files."""
    config: Name | None = None
    """The Hub data set's configuration."""
    revision: Name | None = None
    """The Hub data set's commit or branch."""
    splits: Splits = Splits()
    """The Hub data set's splits."""
    columns: dict[str, int | str | list[int | str]] = Field(default={})
    """The column for each role: a name, or a position from 0 in a file with no header.
    A dot leads into a nested value. A list of columns gives `choices`, or joins a text. After a
    column that holds lists, `:each` makes each item an example, and `:joined` makes them one text.
    """
    slices: Distinct[int | Name] | None = None
    """Columns of the test data to break the results down by, such as a channel or a country."""
    extract: Name | None = None
    """For `generation`: a regular expression whose last match, in a reply and in the gold, is the
    answer."""
    language: Name | None = None
    """The texts' language for the spell-checker, as a code such as `de`. By default, English."""
    dictionary: Name | None = None
    """In place of `language`: a file with a word on each line, and its count if that is known."""
    encoding: Name | None = None
    """The files' encoding, if it is not UTF-8."""
    format: FormatSpec | None = None
    """The files' format, as a name or a mapping, where the extension or a guess gets it wrong."""
    limit: Limit = Limit()
    """Use only a sample."""

    @property
    def named(self) -> catalogue.NamedDataset | None:
        entry = catalogue.DATASETS.get(self.name)
        return entry if entry and self.task in (None, entry.task) else None

    @property
    def task_name(self) -> str:
        return self.task or catalogue.DATASETS[self.name].task

    @property
    def reading_keys(self) -> dict[str, Any]:
        """The keys that say which examples are read, and how. The others only score answers."""
        return self.model_dump(exclude={"reviewed", "metrics"}, exclude_defaults=True)

    @property
    def has_train(self) -> bool:
        return bool(self.train if self.train or self.test else self.splits.train)

    def source(self, folder: Path, *, with_train: bool, with_validation: bool = False) -> Source:
        """What to read, for a job that lies in `folder`."""
        hub, config, revision, test_split = self.hub, self.config, self.revision, self.splits.test
        if hub and locate(folder, hub).is_dir():
            hub = str(locate(folder, hub))
        if self.named and not (self.train or self.test):
            config, test_split = config or self.named.config, test_split or self.named.test_split
            if not hub:
                hub, revision = self.named.hub, revision or self.named.revision
        validation = self.validation if with_validation else None
        return Source(
            name=self.name,
            shape=TASKS[self.task_name].columns,
            train=locate(folder, self.train) if self.train else None,
            validation=locate(folder, validation) if validation else None,
            test=locate(folder, self.test) if self.test else None,
            corpus=locate(folder, self.corpus) if self.corpus else None,
            qrels=locate(folder, self.qrels) if self.qrels else None,
            typed=locate(folder, self.typed) if self.typed else None,
            answers=self._answers(folder),
            dictionary=locate(folder, self.dictionary) if self.dictionary else None,
            hub=hub,
            config=config,
            revision=revision,
            train_split=self.splits.train or "train",
            test_split=test_split or "test",
            columns={**(self.named.columns if self.named else {}), **self.columns},
            extract=self.extract,
            aliases=self.named.aliases if self.named else {},
            encoding=self.encoding,
            format=self.format.load() if self.format else None,
            slices=tuple(self.slices or ()),
            train_limit=self.limit.train,
            test_limit=self.limit.test,
            unlabelled=self.unlabelled,
            fallback=self.fallback,
            with_train=with_train,
            with_validation=with_validation,
        )

    def _answers(self, folder: Path) -> Path | None:
        if self.answers or not TASKS[self.task_name].columns.calls_tools or not self.test:
            return locate(folder, self.answers) if self.answers else None
        test = locate(folder, self.test)
        usual = test.parent / "possible_answer" / test.name, test.with_stem(f"{test.stem}-answers")
        return next(filter(Path.is_file, usual), None)

    @field_validator("extract")
    @classmethod
    def _valid_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise InputError(f"{pattern!r} is not a regular expression: {error}.") from None
        return pattern

    @field_validator("metrics")
    @classmethod
    def _have_their_own_names(cls, metrics: list[MetricSpec] | None) -> list[MetricSpec] | None:
        names = [metric.name for metric in metrics or ()]
        for name in names:
            if is_a_metric(name) or names.count(name) > 1:
                raise InputError(f"{name!r} is already a metric's name. Give yours another `name`.")
        return metrics

    @field_validator("language")
    @classmethod
    def _known_language(cls, language: str | None) -> str | None:
        return language and check_language(language)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(codecs.lookup(encoding or "utf-8").name)
        except LookupError:
            raise InputError(f"{encoding!r} is unknown. Try cp1252, latin-1 or utf-16.") from None
        return encoding

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        has_files = self.train or self.test
        if not self.named and not (has_files or self.hub):
            raise InputError(
                f"{self.name!r} is not in the catalogue. {suggest(self.name, catalogue.DATASETS)} "
                "For your own data, give `task` and a `train` or `test` file."
            )
        if not self.named and not self.task:
            raise InputError(f"`task` is required. Choose from: {', '.join(TASKS)}.")
        if has_files and (keys := {"hub", "config", "revision", "splits"} & self.model_fields_set):
            raise InputError(f"`{min(keys)}` is for Hub data. Give either it or files, not both.")
        if self.language and self.dictionary:
            raise InputError("give either `language` or `dictionary`, not both.")
        if self.format and not has_files:
            raise InputError("`format` is for `train` and `test` files. Remove it.")
        shape = (task := TASKS[self.task_name]).columns
        if self.answers and not shape.calls_tools:
            raise InputError("`answers` is for `task: structured`. Remove it.")
        if shape.has_corpus and not has_files:
            raise InputError("retrieval reads files only. Give the queries as `test`.")
        if not shape.has_corpus and (self.corpus or self.qrels):
            raise InputError("`corpus` and `qrels` are for `task: retrieval`. Remove them.")
        if shape.has_corpus and self.validation:
            raise InputError("retrieval holds out some of its training texts. Remove `validation`.")
        if self.fallback and not task.has_one_label:
            raise InputError("`fallback` is for `task: classification`. Remove it.")
        if self.extract and not task.has_free_answers:
            raise InputError("`extract` is for `task: generation`. Remove it.")
        # Answers and tags point into a context and into tokens, so those cannot be joined.
        joinable = "choices", "text", "text_pair", "question", "query"
        if lists := [
            r
            for r, column in self.columns.items()
            if isinstance(column, list) and r not in joinable
        ]:
            raise InputError(f"`columns` has a list for {lists[0]!r}. Give it one column.")
        if unknown := [role for role in self.columns if role not in shape.role_names]:
            raise InputError(
                f"`columns` has {unknown[0]!r}, which is not a role in {self.task_name}. "
                + suggest(unknown[0], shape.role_names)
            )
        return self
