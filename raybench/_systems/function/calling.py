"""Calling a function: in a process of its own if a job names it, or directly if it is in memory."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Protocol, Self

from raybench._errors import AnswerError
from raybench._systems.function import host
from raybench._systems.function.files_used import FilesUsed

#: Importing the function's file may load a large model.
_IMPORT_SECONDS = 600


class CallFailed(Exception):
    """Its message is the rest of a sentence that starts with "the function"."""


class Hung(CallFailed):
    pass


class Caller(Protocol):
    files: FilesUsed

    def call(self, arguments: list[Any], seconds: float | None = None) -> Any:
        """What the function returns. `seconds` may shorten the time that it is given."""

    def close(self) -> None: ...


class CallInProcess:
    def __init__(self, function: Callable[..., Any]) -> None:
        # Its results are never reused, so its files are not watched.
        self._function, self.files = function, FilesUsed(Path())

    def call(self, arguments: list[Any], seconds: float | None = None) -> Any:
        try:
            return host.plain(host.awaited(self._function(*arguments)))
        except Exception as error:
            raise CallFailed(f"raised {host.describe(error)}") from error

    def close(self) -> None:
        pass


class CallInSubprocess:
    def __init__(
        self,
        file: Path,
        module: str,
        attribute: str,
        folder: Path,
        threads: int | None = None,
        *,
        variables: Mapping[str, str] | None = None,
        watch_files: bool = True,
    ) -> None:
        """It begins to import the function, with `variables` added to its environment."""
        self._file, self._folder = file, folder
        # A file imports its neighbours, as it would if it were run as a script.
        beside = [str(file.parent)] if module == file.stem else []
        self._target = [*beside, str(folder), *sys.path], str(file), module, attribute
        self._variables = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
        self._variables |= variables or {}
        self.files, self._watch_files = FilesUsed(folder), watch_files
        self._start()

    def once_imported(self, timeout: float) -> Self:
        """Call this first, with the seconds that each call may take."""
        self._timeout = timeout
        try:
            self._ask(None, max(self._timeout, _IMPORT_SECONDS))
        except CallFailed as failure:
            self.close()
            raise AnswerError(f"importing {self._file.name} {failure}.") from None
        return self

    def call(self, arguments: list[Any], seconds: float | None = None) -> Any:
        if self._process.poll() is not None:
            self._start()
            self.once_imported(self._timeout)
        return self._ask(arguments, min(seconds or self._timeout, self._timeout))

    def close(self) -> None:
        # The whole group, since the function may have started processes of its own.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", host.__file__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                cwd=self._folder,
                env=self._variables,
                stdin=subprocess.DEVNULL,
                # Standard output is for results.
                stdout=2,
                start_new_session=True,
            )
        with suppress(ConnectionError):  # Waiting for its reply then shows that it crashed.
            self._connection.send(self._target)

    def _ask(self, arguments: list[Any] | None, seconds: float) -> Any:
        """Without arguments, it only waits for a reply."""
        try:
            if arguments is not None:
                self._connection.send(arguments)
            if not self._connection.poll(seconds):
                self.close()
                raise Hung(f"gave no answer in {seconds:g} seconds")
            error, value, opened = self._connection.recv()
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            self.close()
            raise CallFailed(f"crashed with exit code {self._process.returncode}") from None
        self.files.note(opened if self._watch_files else {})
        if error:
            raise CallFailed(f"raised {error}")
        return value
