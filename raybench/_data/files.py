"""A user's file as lines of text, within the limits, with failures that name their cause."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any

from raybench._data import limits
from raybench._data.source import Format, Source
from raybench._errors import InputError

BOM = "\ufeff"


def extension(path: Path) -> str:
    """The extension that gives a file's format, behind any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@dataclass(kw_only=True)
class Origin:
    """A file or a Hub split, and what has been learned from reading it. `str` gives its name."""

    notes: list[str] = field(default_factory=list)
    #: Set when its form shows that 1,234 is a fraction.
    decimal_commas: bool = False
    #: Set for a format whose cells cannot hold a list, except by spelling it.
    has_only_text: bool = False

    def error(self, message: str, place: str | None = None) -> InputError:
        return InputError(f"{self}, {place}: {message}" if place else f"{self}: {message}")

    @contextmanager
    def cell(self, place: str, role: str) -> Iterator[None]:
        """Say where it is if a function of `values` refuses a cell."""
        try:
            yield
        except ValueError as error:
            raise self.error(f"{role!r} {error}", place) from None

    def note(self, message: str) -> None:
        if (note := f"{self}: {message}") not in self.notes:
            self.notes.append(note)


@dataclass
class File(Origin):
    path: Path
    encoding: str | None = None
    format: Format = field(default_factory=Format)

    @classmethod
    def of(cls, source: Source, path: Path) -> "File":
        """One of a data set's files, which share an encoding and a format."""
        return cls(path, source.encoding, source.format or Format())

    def __post_init__(self) -> None:
        if not self.path.is_file():
            raise self.error("this is not a file." if self.path.exists() else "no such file.")

    def __str__(self) -> str:
        return str(self.path)

    def lines(self) -> Iterator[str]:
        """The lines, with their endings as they are and without a byte-order mark."""
        number = 0
        with self._open() as stream:
            try:
                while line := stream.readline(limits.LINE + 1):
                    number += 1
                    if len(line) > limits.LINE:
                        raise self.error(
                            f"the line is over the limit of {limits.LINE:,} characters. "
                            "Put each example on a line of its own, and shorten very long texts.",
                            f"line {number}",
                        )
                    # UTF-16 without a byte-order mark is often valid UTF-8, but half of it is NUL.
                    if number == 1 and line.count("\0") > len(line) / 4:
                        raise self._not_text("it is full of zero bytes", number)
                    # Files that were joined end to end have a mark at the start of each.
                    yield line.removeprefix(BOM)
            except UnicodeDecodeError as error:
                raise self._undecodable(error, number) from None

    def head(self, count: int, characters: int = limits.TEXT) -> list[str]:
        """The first `count` lines, or as many of them as start within `characters`."""
        head, size = [], 0
        for line in islice(self.lines(), count):
            head.append(line)
            if (size := size + len(line)) > characters:
                break
        return head

    def start(self, characters: int) -> str:
        """The file's first characters, with any byte-order mark."""
        with self._open() as stream:
            try:
                return stream.read(characters)
            except UnicodeDecodeError as error:
                raise self._undecodable(error, 0) from None

    def write_like(self, pieces: Iterable[str], out: IO[bytes]) -> None:
        """Write text in this file's encoding, with a byte-order mark if it has one."""
        stream = io.TextIOWrapper(out, self.encoding or "utf-8", newline="")
        try:
            stream.write(BOM if self.start(1) == BOM else "")
            stream.writelines(pieces)
        except UnicodeEncodeError as error:
            raise self.error(
                f"{error.object[error.start]!r} cannot be written as {stream.encoding}. "
                "Save the file as valid UTF-8."
            ) from None
        finally:
            stream.detach()

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        opener: Any = gzip.open if gzipped(self.path) else open
        try:
            with opener(self.path, "rt", encoding=self.encoding or "utf-8", newline="") as stream:
                yield stream
        except LookupError:
            raise self.error(
                f"{self.encoding!r} is not a text encoding. Try utf-8, cp1252 or utf-16."
            ) from None
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            raise self.error(f"the file cannot be read: {error}.") from None

    def _undecodable(self, error: UnicodeDecodeError, lines_read: int) -> InputError:
        # Bytes are decoded a block ahead of the lines that have been read.
        line = lines_read + error.object.count(b"\n", 0, error.start) + 1
        near = error.object[max(error.start - 12, 0) : error.start + 8]
        return self._not_text(f"see {near!r}", line)

    def _not_text(self, evidence: str, line: int) -> InputError:
        return self.error(
            f"the file is not {self.encoding or 'UTF-8'} text ({evidence}). Save it as UTF-8, or "
            "give its `encoding`: Excel writes cp1252 for CSV in Western Europe and the Americas, "
            "and utf-16 for Unicode Text.",
            f"line {line}",
        )
