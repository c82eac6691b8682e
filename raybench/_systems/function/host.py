"""The process in which a user's function runs, so that it can be stopped and cannot harm a worker.

It runs as a script, and imports only the standard library. Each reply is an error, a value, and
the files that the function has used since the last reply.
"""

import importlib
import importlib.util
import inspect
import os
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial, reduce
from importlib import machinery
from multiprocessing.connection import Connection
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

#: These say where the function runs, and not what it is.
_THE_MACHINES = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/var/run/")
_ABOUT_CODE = ("/__pycache__/", ".dist-info/", ".egg-info/")
_PYTHONS_OWN = sysconfig.get_path("stdlib") + os.sep


def plain(value: Any) -> Any:
    """With plain lists, dicts and numbers in place of those of NumPy, torch or pydantic."""
    if value is None or type(value) in (str, float, int, bool):
        return value
    for convert in ("tolist", "to_pylist", "model_dump"):
        if hasattr(value, convert):
            value = getattr(value, convert)()
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, str):
        return str.__str__(value)
    if value is None or type(value) in (bool, int, float):
        return value
    # The parent may be unable to import the value's class, so it gets a description. That is in
    # bytes, to tell it from an answer that is a text.
    return f"{type(value).__name__} {value!r:.60}".encode()


def awaited(value: Any) -> Any:
    """The result of an `async def`. One loop serves all calls, so a client may outlive a call."""
    if not inspect.iscoroutine(value):
        return value
    import asyncio

    return asyncio.run_coroutine_threadsafe(value, _loop()).result()


@cache
def _loop() -> Any:
    """On a thread of its own, since a notebook's thread already runs a loop."""
    import asyncio

    threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever, daemon=True).start()
    return loop


def describe(error: BaseException) -> str:
    """The error, and the last line of Python code that it passed through."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    where = (
        "" if last.filename == __file__ else f" ({Path(last.filename).name}, line {last.lineno})"
    )
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{where}"


def _is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


class _FromSource(machinery.SourceFileLoader):
    """Cached bytecode can miss an edit that kept the file's size and time."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _users_folder(path: str) -> machinery.FileFinder:
    if _is_installed(path) or f"{path}{os.sep}".startswith(_PYTHONS_OWN) or not Path(path).is_dir():
        raise ImportError
    extensions = machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES
    bytecode = machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES
    return machinery.FileFinder(path, extensions, (_FromSource, [".py"]), bytecode)


class _Watcher:
    """Sees the modules that are imported, and the files that Python code opens."""

    def __init__(self) -> None:
        self._opened: dict[str, bool] = {}
        self._modules = set(sys.modules)
        sys.addaudithook(self._on_event)

    def take(self) -> dict[str, bool]:
        """For each file that was used since the last call, whether it was written."""
        for name in set(sys.modules.copy()) - self._modules:
            self._modules.add(name)
            # Not `isinstance`, since cffi's libraries pose as modules.
            if issubclass(type(module := sys.modules.get(name)), ModuleType):
                # Plain `getattr` would make a lazy module import all its parts.
                self._note(object.__getattribute__(module, "__dict__").get("__file__"), False)
        opened, self._opened = self._opened, {}
        return {path: is_written for path, is_written in opened.copy().items() if _counts(path)}

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._note(arguments[0], bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))

    def _note(self, file: Any, is_written: bool) -> None:
        if isinstance(file, str | bytes | os.PathLike):
            path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100 (a link may be repointed)
            self._opened[path] = is_written or self._opened.get(path, False)


def _counts(path: str) -> bool:
    is_pythons = path.startswith(_PYTHONS_OWN) and not _is_installed(path)
    is_about_code = path == __file__ or any(part in path for part in _ABOUT_CODE)
    return not (is_pythons or is_about_code or path.startswith(_THE_MACHINES))


def _load(file: str, name: str, attribute: str) -> Callable[..., Any]:
    sys.path_hooks.insert(0, _users_folder)
    sys.path_importer_cache.clear()
    if package := name.rpartition(".")[0]:
        importlib.import_module(package)
    if getattr(module := sys.modules.get(name), "__file__", None) != file:
        spec = importlib.util.spec_from_file_location(name, file, loader=_FromSource(name, file))
        assert spec
        assert spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    function: Any = reduce(getattr, attribute.split("."), module)
    if not callable(function):
        raise TypeError(f"{attribute} is a {type(function).__name__}, and cannot be called")
    return function


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _serve(connection: Connection, load: Callable[[], Callable[..., Any]]) -> None:
    watcher = _Watcher()
    try:
        function = load()
    except (Exception, SystemExit) as error:
        connection.send((describe(error), None, {}))
        return
    connection.send((None, None, watcher.take()))
    while True:
        arguments = connection.recv()
        try:
            connection.send((None, plain(awaited(function(*arguments))), watcher.take()))
        except (Exception, SystemExit) as error:
            connection.send((describe(error), None, watcher.take()))


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    _connection = Connection(int(sys.argv[1]))
    sys.path[:], *_target = _connection.recv()
    _serve(_connection, partial(_load, *_target))
