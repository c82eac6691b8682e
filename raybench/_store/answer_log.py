"""The answer log: one system's replies, by a key of the request, in a few large files.

Each writer adds lines of JSON to a file of its own, so writers need no locks. A line is either
`[key, reply]`, or an object of facts about the system, such as the digests of the files it read.
"""

import json
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from raybench._errors import InputError
from raybench._store.files import Files
from raybench._store.retries import with_retries

Reply = dict[str, Any]
#: What can be seen of a system, by name. None marks something that the system itself changes.
Facts = Mapping[str, str | None]
#: An object store cannot append, so a file is written again as it grows, up to this many lines.
_LINES_AN_OBJECT = 500


class AnswerLog(dict[str, Reply]):
    def __init__(
        self, files: Files, name: str, *, is_read_only: bool, facts_only: bool = False
    ) -> None:
        """A log that is read-only keeps what is added to it in memory."""
        self._files, self._folder, self._is_read_only = files, f"answers/{name}", is_read_only
        self._wanted = b"{" if facts_only else b""
        self.facts: dict[str, str | None] = {}
        self._bytes_read: dict[str, int] = {}
        self._own_name, self._own_content = _new_name(), b""
        self.refresh()

    def refresh(self) -> None:
        """Read what other writers have added. A line that is damaged or unfinished is skipped."""
        for name, size in sorted(with_retries(self._files.sizes, self._folder).items()):
            if name.endswith(".jsonl") and size > (start := self._bytes_read.get(name, 0)):
                added = with_retries(self._files.read_bytes, f"{self._folder}/{name}", start)
                *lines, _unfinished = added.split(b"\n")
                self._bytes_read[name] = start + sum(len(line) + 1 for line in lines)
                for line in (line for line in lines if line.startswith(self._wanted)):
                    with suppress(ValueError, RecursionError):
                        self._take(json.loads(line))

    def add(self, replies: Mapping[str, Reply]) -> None:
        self._append([[key, reply] for key, reply in replies.items() if key not in self])

    def add_facts(self, facts: Facts) -> None:
        """Raises InputError if they show another system than the one that gave the replies."""
        if changed := changed_facts(self.facts, facts):
            raise InputError(
                f"{changed[0]} has changed since this run began. "
                "Run the job again to test it as it is now."
            )
        new = {
            name: value
            for name, value in facts.items()
            if name not in self.facts or (value is None and self.facts[name] is not None)
        }
        self._append([new] if new else [])

    def _take(self, entry: Any) -> None:
        match entry:
            case [str(key), dict(reply)]:
                self.setdefault(key, reply)
            case dict() if all(isinstance(value, str | None) for value in entry.values()):
                for name, value in entry.items():
                    self.facts[name] = None if value is None else self.facts.get(name, value)

    def _append(self, entries: list[Any]) -> None:
        if entries and not self._is_read_only:
            self._write("".join(f"{json.dumps(entry)}\n" for entry in entries).encode())
        for entry in entries:
            self._take(entry)

    def _write(self, lines: bytes) -> None:
        if self._own_content.count(b"\n") >= _LINES_AN_OBJECT:
            self._own_name, self._own_content = _new_name(), b""
        path = f"{self._folder}/{self._own_name}"
        if self._files.folder:
            with_retries(self._files.append_bytes, path, lines)
        else:
            self._own_content += lines
            with_retries(self._files.write_bytes, path, self._own_content)
        self._bytes_read[self._own_name] = self._bytes_read.get(self._own_name, 0) + len(lines)


def changed_facts(before: Facts, now: Facts) -> list[str]:
    return [name for name, value in now.items() if value and before.get(name) not in (None, value)]


def _new_name() -> str:
    """Names sort by time, so all readers take the same reply where a request has two."""
    return f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl"
