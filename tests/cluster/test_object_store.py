"""A file of an S3 store changes after a reader has opened it, and before its bytes are fetched."""

import uuid

import pyarrow as pa
import pytest

from raybench._store import Files, Store
from tests.cluster.services import BUCKET

pytestmark = pytest.mark.cluster


class Interrupted:
    """A real file system, on which `change` runs just after the first file is opened."""

    def __init__(self, real, change):
        self.real, self.changes = real, [change]

    def __getattr__(self, name):
        def call(*arguments):
            result = getattr(self.real, name)(*arguments)
            if name.startswith("open_input") and self.changes:
                self.changes.pop()()
            return result

        return call


@pytest.fixture
def writer(services):
    return Files(f"s3://{BUCKET}/{uuid.uuid4().hex}")


def interrupted_reader(writer, change):
    reader = Store(writer.location).for_writing()
    reader.files._fs = Interrupted(reader.files._fs, change)
    return reader


def test_json_that_is_removed_reads_as_missing(writer):
    writer.write_json("manifest.json", {"step": 1})
    reader = interrupted_reader(writer, lambda: writer.remove_file("manifest.json"))
    assert reader.files.read_json("manifest.json") is None


@pytest.mark.parametrize("new", [{}, {"saved": "longer than before"}])
def test_json_that_is_replaced_reads_whole(writer, new):
    writer.write_json("plan.json", {"saved": 1})
    reader = interrupted_reader(writer, lambda: writer.write_json("plan.json", new))
    assert reader.files.read_json("plan.json") == new


@pytest.mark.parametrize("read", [Files.read_table, Files.read_bytes])
def test_a_table_that_is_removed_is_not_found(writer, read):
    writer.write_table("part.parquet", pa.table({"row": range(1000)}))
    reader = interrupted_reader(writer, lambda: writer.remove_file("part.parquet"))
    with pytest.raises(FileNotFoundError):
        read(reader.files, "part.parquet")


def test_a_checkpoint_that_is_removed_gives_no_copy(writer, tmp_path):
    (tmp_path / "training.pt").write_bytes(b"weights" * 1000)
    store = Store(writer.location).for_writing()
    checkpoint = store.save_checkpoint("fit", tmp_path, step=1)
    copy = store.local_copy(checkpoint, tmp_path / "first")
    assert (copy / "training.pt").read_bytes() == b"weights" * 1000

    reader = interrupted_reader(writer, lambda: store.remove(checkpoint))
    assert reader.local_copy(checkpoint, tmp_path / "second") is None
