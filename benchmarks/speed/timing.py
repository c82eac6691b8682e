"""What every row is given, how it times a program, and the figure that it yields."""

import io
import json
import os
import pkgutil
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from raybench._keys import digest_files
from raybench._systems.pretrained import files

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
HEADER = "| Work | Seconds | Peer | Its seconds | Speed-up | Notes |\n|---|--:|---|--:|--:|---|"


@dataclass(frozen=True)
class Figure:
    work: str
    seconds: float
    notes: str = ""
    peer: str | None = None
    peer_seconds: float = 0

    def __str__(self) -> str:
        ratio = self.peer_seconds / self.seconds
        peer = f"{self.peer} | {self.peer_seconds:.1f} | {ratio:.2f}" if self.peer else "| |"
        return f"| {self.work} | {self.seconds:.1f} | {peer} | {self.notes} |"


class Timed(NamedTuple):
    seconds: float
    printed: str
    #: The peak of its largest process.
    memory: str


@dataclass(frozen=True)
class Bench:
    #: The real data sets, and an empty folder to work in.
    data: Path
    folder: Path
    is_tiny: bool

    def size(self, usual: int) -> int:
        return max(usual // 50, 2) if self.is_tiny else usual

    def write(self, name: str, records: Iterable[object]) -> None:
        """As JSON lines. A job is one record, since JSON is also YAML."""
        (self.folder / name).write_text("".join(f"{json.dumps(row)}\n" for row in records))

    def raybench(self, *arguments: object, exit_code: int = 0) -> Timed:
        return self.python("-m", "raybench", *arguments, exit_code=exit_code)

    def python(self, *arguments: object, exit_code: int = 0) -> Timed:
        """From the start of the process to its end. It uses only models that are downloaded."""
        command = [sys.executable, *map(str, arguments)]
        variables = os.environ | {"HF_HUB_OFFLINE": "1"}
        with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
            started = time.monotonic()
            child = subprocess.Popen(
                command, cwd=self.folder, env=variables, stdout=out, stderr=errors
            )
            _, status, used = os.wait4(child.pid, 0)
            seconds, child.returncode = (
                time.monotonic() - started,
                os.waitstatus_to_exitcode(status),
            )
            out.seek(0)
            errors.seek(0)
            if child.returncode != exit_code:
                raise RuntimeError(f"{command} ended with {child.returncode}:\n{errors.read()}")
            return Timed(seconds, out.read(), f"{used.ru_maxrss / 1e6:.2f} GB")


def measure(function: str, bench: Bench) -> None:
    # Bars and warnings would bury the table.
    with redirect_stderr(io.StringIO()):
        for figure in pkgutil.resolve_name(f"benchmarks.speed.{function}")(bench):
            print(figure, flush=True)


def downloaded(model: str, also: Sequence[str] = ()) -> Path:
    """A model's folder, read once, so that no contender pays for a download or a cold disk."""
    folder = files.download(model, *files.latest(model, also))
    digest_files(folder.glob("*.safetensors"))
    return folder


def scores(printed: str, metric: str) -> list[float]:
    """From the output of `--format json`."""
    return [row["value"] for row in json.loads(printed) if row["metric"] == metric]


def listed(values: Iterable[float]) -> str:
    return " ".join(f"{value:.3f}" for value in values)
