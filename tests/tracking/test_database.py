"""The mirror's own SQLite file, when it is damaged, moved, or on an unusual disk."""

import errno
import os
import shutil
from pathlib import Path

import pytest
import sqlalchemy.engine.url

DAMAGE = {
    "truncated": lambda content: content[: len(content) // 2],
    "emptied": lambda content: b"",
    "zeroed": lambda content: bytes(len(content)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_database_is_kept_aside_and_rebuilt_with_a_note(mirror, damage, capsys):
    mirror.sync()
    database = mirror.folder / "mlflow.db"
    database.write_bytes(damaged := DAMAGE[damage](database.read_bytes()))
    assert mirror.sync() is None
    assert len(mirror.runs()) == 4
    assert "is rebuilt from the store" in capsys.readouterr().err
    assert (mirror.folder / "mlflow.db.damaged").read_bytes() == damaged


def test_a_moved_store_keeps_its_runs_and_reports_and_writes_nothing_at_its_old_place(mirror):
    mirror.sync()
    [before], old_place = mirror.runs("curve"), mirror.folder
    mirror.folder = old_place.rename(old_place.with_name("moved here"))
    assert mirror.sync(models=["big", "small"]) is None
    curves = mirror.runs("curve")
    assert before.info.run_id in [run.info.run_id for run in curves]
    assert [mirror.report(run) for run in curves] == ["0 unfinished"] * 2
    assert not old_place.exists()
    assert all(Path(run.data.tags["checkpoint"]).exists() for run in mirror.runs("fit"))


def test_a_disk_needs_no_hard_links(mirror, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    (mirror.folder / "mlflow.db").unlink()
    assert mirror.sync() is None
    assert len(mirror.runs()) == 4


@pytest.fixture
def sqlalchemy_2_0(monkeypatch):
    """Unlike 2.1, it neither encodes nor decodes the path in a URI."""
    for name in "quote", "unquote":
        monkeypatch.setattr(sqlalchemy.engine.url, name, lambda text, safe="": text)


@pytest.mark.usefixtures("sqlalchemy_2_0")
def test_a_path_with_a_space_works_under_sqlalchemy_2_0(mirror, tmp_path):
    mirror.folder = shutil.move(mirror.folder, tmp_path / "my störe")
    assert mirror.sync() is None
    assert list(tmp_path.iterdir()) == [mirror.folder]
    assert len(mirror.runs()) == 4


@pytest.mark.usefixtures("sqlalchemy_2_0")
def test_a_path_that_sqlalchemy_2_0_would_cut_short_is_reported(mirror, tmp_path):
    assert "needs SQLAlchemy 2.1" in mirror.sync()
    assert list(tmp_path.iterdir()) == [mirror.folder]
