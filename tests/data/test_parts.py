"""What ingestion leaves on disk, and the digest that keys everything made from it."""

import subprocess
import sys

import pytest

from raybench._data import Source, ingest, parts
from raybench._data.ingestion import staging
from raybench._errors import InputError
from raybench._tasks.roles import CLASSIFICATION, NER


def test_the_digest_follows_every_change_of_content(write, load):
    bodies = ["ab,x\nc,y", "a,x\nbc,y", "c,y\nab,x", "ab,y\nc,x", "ab,x\nC,y", "ab,x"]
    splits = [load(write("a.csv", f"text,label\n{body}")).dataset.test for body in bodies]
    assert len({split.digest for split in splits}) == len(bodies)


def test_how_rows_fall_into_parts_changes_nothing_else(write, load, monkeypatch):
    path = write("a.conll", "Zoë B-PER\nleft O\n\n" * 10)
    whole = load(path, NER)
    monkeypatch.setattr(staging, "_BATCH_ROWS", 3)
    monkeypatch.setattr(parts, "PART_BYTES", 1)
    cut = load(path, NER)
    assert (whole.dataset.test.parts, cut.dataset.test.parts) == (1, 4)
    assert cut.rows() == whole.rows()
    assert cut.dataset.test.digest == whole.dataset.test.digest
    assert cut.dataset.test.characters == 10 * len("Zoë left")


def test_a_refused_file_leaves_the_folder_as_it_was(tmp_path, write):
    def run(content):
        path = write("a.csv", content)
        ingest(Source("mine", CLASSIFICATION, test=path, with_train=False), folder)

    folder = tmp_path / "out"
    run("text,label\none,a\n")
    before = (part := folder / "test" / "part-00000.parquet").read_bytes()
    with pytest.raises(InputError):
        run("text,label\ntwo,b\nthree,\n")
    assert sorted(folder.rglob("*")) == [folder / "test", part]
    assert part.read_bytes() == before


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, raybench._data; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"datasets", "openpyxl", "pandas", "ray", "torch"} & set(loaded)
