"""Notes on labels that were read as written, but that the user may not mean."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from raybench._data.targets.labels import listed, ordered
from raybench._tasks.roles import Kind

_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+")
#: On a scale of -1, 0 and 1, a -1 that is rarer than this may mean "no label".
_RARE = 0.05


def label_notes(counts: Counter[str], kind: Kind) -> Iterator[str]:
    """`counts` has each class, or each entity type, of all the splits."""
    if kind != "tags":
        yield from _joined(counts, kind)
    if kind == "label":
        yield from _unlabelled(counts)
    yield from _look_alikes(counts)


def _joined(labels: Collection[str], kind: Kind) -> Iterator[str]:
    """Labels such as "joy,anger", where each part is also in another label or is one itself."""
    for mark in ",;|":
        parts = {label: {part.strip(" []") for part in label.split(mark)} for label in labels}
        uses = Counter(part for each in parts.values() for part in each)
        joined = [
            label
            for label, each in parts.items()
            if len(each) > 1 and all(uses[part] > 1 for part in each)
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
