"""Copying a file with its texts edited, and its labels following them."""

import gzip
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any

from raybench._data.columns import Change, Record, blank
from raybench._data.files import File, extension, gzipped
from raybench._data.formats import TABLES, fasttext, parquet, plain, workbook
from raybench._data.parsing import values
from raybench._data.parsing.conversations import turns_in
from raybench._data.parsing.literals import parsed, spelled_like
from raybench._data.parsing.spans import is_in_pieces
from raybench._data.source import Format
from raybench._data.texts.offsets import Follower
from raybench._data.texts.reading import find_texts, running_text
from raybench._errors import InputError
from raybench._tasks.messages import retyped

if TYPE_CHECKING:
    from raybench._noise import Edited


def rewrite_texts(
    path: Path,
    column: str | None,
    edit: Callable[[list[str], bool, bool], "Edited"],
    out: Path | None,
    encoding: str | None = None,
    format: Format | None = None,
) -> list[str]:
    """Copy a file to `out`, or standard output, with its texts edited. Returns notes.

    `edit` is also told whether the texts are lists of tokens, which must stay as many, and
    whether offsets may point into them.
    """
    file = File(path, encoding, format or Format())
    module, columns = find_texts(file, [column], annotated=True)
    if out is None and module in (parquet, workbook) and sys.stdout.isatty():
        raise file.error("this format cannot be shown in a terminal. Name a file with -o.")
    if out and extension(out) != extension(path) and extension(out) in TABLES:
        raise InputError(
            f"{out}: the output has the format of {path.name}, so give it the same extension."
        )
    cells, annotations = _read(file, module.read(file, columns))
    # One text that happens to look like a list is still a text.
    lists = module not in (plain, fasttext) and all(map(_spells_texts, cells))
    contents = list(map(parsed, cells)) if lists else cells
    texts = list(map(_as_one_text, contents))
    are_tokens = any(isinstance(running_text(content), list) for content in contents)
    edited = edit(texts, are_tokens, bool(annotations) or any(map(is_in_pieces, contents)))

    def changes() -> Iterator[Change]:
        for index, (old, new) in enumerate(zip(texts, edited.texts.to_pylist(), strict=True)):
            if old == new:
                yield {}
                continue
            follower = Follower(old, new, edited, index, annotations.get(index, {}))
            change = _moved_annotations(file, follower)
            if isinstance(content := contents[index], list) and (turns := turns_in(content)):
                new = [retyped(turns, new)] if content == [turns] else retyped(turns, new)
            elif isinstance(content, list):
                new = follower.pieces(content)
            cell = spelled_like(cells[index], new) if isinstance(new, list) else new
            yield change | {"text": cell}

    with _output(out) as stream:
        module.rewrite(file, columns, changes(), stream)
    return file.notes


def _read(file: File, records: Iterable[Record]) -> tuple[list[Any], dict[int, dict[str, Any]]]:
    """Each record's text, and by index the other cells of those that hold a list or an object."""
    cells, annotations = list[Any](), {}
    for index, (place, record) in enumerate(records):
        cells.append(record.pop("text"))
        with file.cell(place, "text"):
            _as_one_text(cells[-1])
        if any(isinstance(parsed(cell), list | dict) for cell in record.values()):
            annotations[index] = record
    return cells, annotations


def _spells_texts(cell: Any) -> bool:
    return blank([cell]) or bool(turns_in(cell)) or isinstance(values.texts_in(cell), list)


def _as_one_text(content: Any) -> str:
    """A text, or its tokens or sentences joined by spaces."""
    if isinstance(content := running_text(content), list):
        content = " ".join(map(values.verbatim, content))
    return values.verbatim(content)


def _moved_annotations(file: File, follower: Follower) -> Change:
    change = {}
    for role, cell in follower.cells.items():
        if isinstance(value := parsed(cell), list | dict):
            try:
                moved = follower.moved(value)
            except RecursionError:
                raise file.error(f"the {role} is too deeply nested.") from None
            if moved != value:
                change[role] = spelled_like(cell, moved)
                file.note(f"the offsets in the {role} follow the typos.")
    return change


@contextmanager
def _output(out: Path | None) -> Iterator[IO[bytes]]:
    """A stream whose content reaches `out`, or standard output, only once it is complete."""
    try:
        # A link is followed. A pipe or a device is written to, never replaced.
        target = out.resolve() if out and (out.is_file() or not out.exists()) else None
        with TemporaryDirectory(dir=target and target.parent, prefix=".raybench-") as folder:
            draft = Path(folder, "draft")
            opener: Any = gzip.open if out and gzipped(out) else open
            with opener(draft, "wb") as stream:
                yield stream
            if target is None:
                sink = out.open("wb") if out else nullcontext(sys.stdout.buffer)
                with sink as destination, draft.open("rb") as done:
                    shutil.copyfileobj(done, destination)
                return
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{out or 'output'}: cannot be written: {error.strerror}.") from None
