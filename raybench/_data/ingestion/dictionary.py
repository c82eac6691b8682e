"""A user's dictionary for the spell-checker: a word on each line, with its count if known."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import pyarrow as pa

from raybench._data.files import File
from raybench._data.parts import write_parts
from raybench._data.source import Source, Split
from raybench._tasks.roles import Role
from raybench._wording import brief

_LINE = re.compile(r"\s*([^\s,;]+)(?:[\s,;]+([0-9]{1,18}))?\s*")


def write_dictionary(source: Source, folder: Path) -> Split | None:
    if not source.dictionary:
        return None
    file, counts = File(source.dictionary, source.encoding), Counter[str]()
    for number, line in enumerate(file.lines(), 1):
        if found := _LINE.fullmatch(line):
            counts[unicodedata.normalize("NFC", found[1]).lower()] += int(found[2] or 1)
        elif line.strip():
            message = f"{brief(line.strip())} is not a word, or a word and its count."
            raise file.error(message, f"line {number}")
    if not counts:
        raise file.error("there are no words in it.")
    batch = pa.RecordBatch.from_pylist([{"word": w, "count": n} for w, n in sorted(counts.items())])
    return write_parts([batch], [Role("word", "text")], Role("count", "number"), folder)
