"""The process in which a user's function runs, so that it can be stopped and cannot harm a worker.

It runs as a script, and imports only the standard library. Each reply is `(error, value)`.
"""

import importlib
import importlib.util
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any


def plain(value: Any) -> Any:
    """With Python's own lists, dicts and numbers in place of those of NumPy, pandas and torch."""
    for convert in ("tolist", "to_pylist"):
        if hasattr(value, convert):
            value = getattr(value, convert)()
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return frozenset(map(plain, value))
    if isinstance(value, str):
        return str.__str__(value)
    if value is None or type(value) in (bool, int, float):
        return value
    # The parent may be unable to import the value's class, so send a description of it instead. It
    # is wrapped in a tuple, to tell it from an answer that is a string.
    return (f"{type(value).__name__} {value!r:.60}",)


def describe(error: BaseException) -> str:
    """The error, and the last line of Python code that it passed through."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    where = (
        "" if last.filename == __file__ else f" ({Path(last.filename).name}, line {last.lineno})"
    )
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{where}"


def _load(file: str, name: str, attribute: str) -> Callable[..., Any]:
    if package := name.rpartition(".")[0]:
        importlib.import_module(package)
    if getattr(module := sys.modules.get(name), "__file__", None) != file:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        # From the source, since cached bytecode can miss an edit that kept the size and the time.
        exec(compile(Path(file).read_bytes(), file, "exec"), vars(module))
    function: Any = reduce(getattr, attribute.split("."), module)
    if not callable(function):
        raise TypeError(f"{attribute} is a {type(function).__name__}, and cannot be called")
    return function


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _serve(connection: Connection, load: Callable[[], Callable[..., Any]]) -> None:
    try:
        function = load()
    except (Exception, SystemExit) as error:
        connection.send((describe(error), None))
        return
    connection.send((None, None))
    while True:
        arguments = connection.recv()
        try:
            connection.send((None, plain(function(*arguments))))
        except (Exception, SystemExit) as error:
            connection.send((describe(error), None))


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    _connection = Connection(int(sys.argv[1]))
    sys.path[:], *_target = _connection.recv()
    _serve(_connection, partial(_load, *_target))
