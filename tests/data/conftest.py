import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from raybench._cli import app
from raybench._data import Dataset, Source, ingest
from raybench._tasks.roles import CLASSIFICATION


@dataclass(frozen=True)
class Loaded:
    """What `ingest` reported, and the rows that it wrote."""

    dataset: Dataset
    folder: Path

    def rows(self, side="test"):
        parts = sorted((self.folder / side).iterdir())
        return [row for part in parts for row in pq.ParquetFile(part).read().to_pylist()]

    def column(self, name, side="test"):
        return [row[name] for row in self.rows(side)]

    def examples(self, side="test"):
        """Each row's inputs and target."""
        return [
            tuple(r[name] for name in r if name not in ("row", "group")) for r in self.rows(side)
        ]

    @property
    def notes(self):
        return "\n".join(self.dataset.notes)


def noisy_copy(path):
    copy = path.with_stem("noisy")
    done = CliRunner().invoke(app, ["noise", str(path), "--level", "30", "-o", str(copy)])
    assert done.exit_code == 0, done.exception
    return copy


@pytest.fixture
def cases():
    return Path(__file__).parents[1] / "cases"


@pytest.fixture
def write(tmp_path):
    """Saves text, bytes, or a list of records as JSON Lines."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (path := tmp_path / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    return write


@pytest.fixture
def load(tmp_path):
    """Ingests a source. With only a test file, nothing is trained on."""
    numbers = count()

    def load(test=None, shape=CLASSIFICATION, **settings):
        settings.setdefault("with_train", "train" in settings or "hub" in settings)
        folder = tmp_path / f"ingested-{next(numbers)}"
        return Loaded(ingest(Source("mine", shape, test=test, **settings), folder), folder)

    return load
