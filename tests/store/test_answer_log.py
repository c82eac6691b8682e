import pytest

from raybench._answers import claims
from raybench._store import AnswerLog, Files, Store


@pytest.fixture(params=["folder", "object store"])
def files(request, tmp_path):
    files = Files(tmp_path)
    if request.param == "object store":
        (tmp_path / "answers" / "log").mkdir(parents=True)
        files.folder = None
    return files


def test_a_reader_sees_each_reply_as_it_is_added_and_the_files_stay_few(files):
    writer, reader = (AnswerLog(files, "log", is_read_only=False) for _ in "ab")
    for number in range(1200):
        writer.add({f"k{number}": {"text": f"a\n\u2028{number}"}})
        if number % 99 == 0:
            reader.refresh()
            assert reader[f"k{number}"] == {"text": f"a\n\u2028{number}"}
    assert len(AnswerLog(files, "log", is_read_only=True)) == 1200
    assert len(files.sizes("answers")) <= 3


def test_only_a_damaged_or_unfinished_line_is_lost(tmp_path):
    AnswerLog(Files(tmp_path), "log", is_read_only=False).add({key: {"a": 1} for key in "wxyz"})
    [path] = tmp_path.glob("answers/log/*")
    path.write_bytes(path.read_bytes().replace(b'"x"', b"\0\xff\0")[:-4])
    log = AnswerLog(Files(tmp_path), "log", is_read_only=True)
    assert [key for key in "wxyz" if key in log] == ["w", "y"]


def test_the_claim_of_a_killed_run_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "EXPIRY_SECONDS", 0.3)
    (files := Files(tmp_path)).write_json("claims/work.killed.json", 0)
    waits = []
    with claims.claimed(files, "work", lambda: waits.append(1)):
        assert waits
    assert not files.sizes("claims")


def test_a_stray_file_or_line_is_skipped(tmp_path):
    (store := Store(tmp_path).for_writing()).answer_log("system").add({"key": {"text": "yes"}})
    lines = ["3", "null", "[1, 2]", '["other", 3]', '{"size": 3}', "[" * 10**5, ""]
    (tmp_path / "answers/system/0.jsonl").write_text("\n".join(lines))
    (tmp_path / "answers/system/notes.txt").write_text('["key", {"text": "no"}]\n')
    (tmp_path / "answers/.DS_Store").write_text("")
    assert (log := store.answer_log("system"), log.facts) == ({"key": {"text": "yes"}}, {})
