"""What the user should know of the splits, such as labels that may not mean what was read."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from raybench._data.parsing.labels import listed, ordered
from raybench._data.source import Source, Split
from raybench._errors import suggest
from raybench._tasks.roles import Kind

_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+")
#: On a scale of -1, 0 and 1, a -1 that is rarer than this may mean "no label".
_RARE = 0.05


def notes_on_splits(
    source: Source, train: Split | None, test: Split, respellings: dict[str, str], repeated: int
) -> list[str]:
    """`repeated` counts the test examples that are in the training data too."""
    notes, shape = list[str](), source.shape
    if respellings:
        notes.append(
            "labels that differ only in case are one label: "
            f"{listed(respellings)} became {listed(respellings.values())}."
        )
    # For `ner`, these count the entities of each type.
    counts = Counter(test.counts) + Counter(train.counts if train else {})
    if shape.target.kind != "tags":
        notes += _joined(counts, shape.target.kind)
    if shape.target.kind == "label":
        notes += _unlabelled(counts)
    notes += _look_alikes(counts)
    if source.is_one_file:
        how = ", stratified by label" if shape.target.is_stratified else ""
        how += f", keeping each {shape.grouped_by} on one side" if shape.grouped_by else ""
        used = f"{train.rows:,} training and " if train else ""
        notes.append(
            "there is no test file, so the training file was split 80/20 with a fixed "
            f"seed{how}. Using {used}{test.rows:,} test examples."
        )
    if source.fallback and test.labels and source.fallback not in test.labels:
        notes.append(
            f"no test example has the `fallback` label {source.fallback!r}, so there are no false "
            f"accepts to count. {suggest(source.fallback, test.labels)}"
        )
    if repeated:
        notes.append(
            f"{repeated:,} of {test.rows:,} test examples also appear in the training data, which "
            "flatters the scores."
        )
    if train and (unseen := set(test.labels) - {*train.labels, source.fallback}):
        notes.append(
            "a model cannot learn test labels that never appear in the training data: "
            f"{listed(ordered(unseen))}."
        )
    return [f"{source.name}: {note}" for note in notes]


def _joined(labels: Collection[str], kind: Kind) -> Iterator[str]:
    """Labels such as "joy,anger", where each part is also in another label or is one itself."""
    for mark in ",;|":
        parts = {label: {part.strip(" []") for part in label.split(mark)} for label in labels}
        uses = Counter(part for own in parts.values() for part in own)
        joined = [
            label
            for label, own in parts.items()
            if len(own) > 1 and all(uses[part] > 1 for part in own)
        ]
        if joined:
            fixes = ["give `task: multilabel`"] if kind == "label" else []
            fixes += ["join them with commas"] if mark != "," else []
            yield (
                f"cells such as {listed(joined[:2])} look like several labels each, {len(uses):,} "
                f"labels in all, but were read as {len(labels):,} classes. If an example may have "
                f"several labels, {' and '.join(fixes)}."
            )


def _unlabelled(counts: Counter[str]) -> Iterator[str]:
    """SNLI and others give -1, or a dash, to the rows that their annotators did not agree on."""
    scale = "-2" in counts or counts.keys() <= {"-1", "1"}
    scale |= counts.keys() <= {"-1", "0", "1"} and counts["-1"] >= _RARE * counts.total()
    for mark, meant in ("-1", scale), ("-", "+" in counts):
        if counts[mark] and not meant:
            yield (
                f"the label {mark!r}, on {counts[mark]:,} of {counts.total():,} examples, was read "
                "as a class. It often marks a row that has no label: if so, delete those rows."
            )


def _look_alikes(labels: Collection[str]) -> Iterator[str]:
    groups = defaultdict(list)
    for label in ordered(labels):
        groups[_skeleton(label)].append(label)
    if alike := [group for group in groups.values() if len(group) > 1]:
        more = f"; and {len(alike) - 3:,} more such sets" if len(alike) > 3 else ""
        yield (
            "labels that differ only in punctuation, spacing or letter width were kept apart: "
            f"{'; '.join(map(listed, alike[:3]))}{more}. If they mean the same, spell them alike."
        )


def _skeleton(label: str) -> str:
    """The label without what a reader overlooks. A number keeps its sign and its decimal mark."""
    narrow = unicodedata.normalize("NFKC", label).casefold()
    if _NUMBER.fullmatch(narrow):
        return narrow
    return "".join(c for c in narrow if unicodedata.category(c)[0] not in "PZC") or narrow
