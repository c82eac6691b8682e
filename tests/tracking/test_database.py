"""The mirror's own SQLite file, when it is damaged or moved."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.long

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
    mirror.client.set_tag(before.info.run_id, "owner", "search team")
    mirror.folder = old_place.rename(old_place.with_name("moved here"))
    assert mirror.sync(models=["big", "small"]) is None
    curves = mirror.runs("curve")
    assert [run.data.tags.get("owner") for run in curves].count("search team") == 1
    assert [mirror.report(run) for run in curves] == ["0 unfinished"] * 2
    assert before.info.run_id in {run.info.run_id for run in curves}
    assert not old_place.exists()
    assert all(Path(run.data.tags["checkpoint"]).exists() for run in mirror.runs("fit"))


@pytest.mark.parametrize("name", ["my störe", "50%20off?"])
def test_a_store_may_have_any_name(mirror, tmp_path, name):
    mirror.folder = shutil.move(mirror.folder, tmp_path / name)
    assert mirror.sync() is None
    assert list(tmp_path.iterdir()) == [mirror.folder]
    assert len(mirror.runs()) == 4
