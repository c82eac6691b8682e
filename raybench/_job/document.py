"""Reading a job file, within limits."""

from pathlib import Path
from typing import Any

from raybench._errors import InputError
from raybench._yaml import load_yaml

MAX_BYTES = 250_000
#: Keys and values, with every alias written out.
MAX_NODES = 100_000


def read_document(path: Path) -> dict[Any, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the job file's path.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"a job file may hold at most {MAX_BYTES:,} bytes. Split the job.")
    if not isinstance(document := load_yaml(content, MAX_NODES), dict):
        raise InputError("this is not a job. A job has keys such as `name:` and `benchmarks:`.")
    return document
