import json

import pytest
import typer
import yaml
from typer.testing import CliRunner

from raybench._cli.estimate import estimate
from raybench._errors import InputError

FILES = {
    "pairs.csv": "text,fixed\nteh café,the cafe\u0301\nmy cardd,my card\nhello,hello\n",
    "chats.csv": "body\nmy revolut accuont\nanother revolut transfer\n",
    "chats.txt": "my revolut accuont\nanother revolut transfer\n",
    "clean.csv": "body\nRevolut is a bank\n",
    "clean.txt": "Revolut is a bank\n",
    "short.txt": "hi\nok\n",
    "empty.txt": "\n",
    "gaps.csv": "text,fixed\nteh,the\nfine,\n",
    "escape.csv": "text,fixed\nred\x1b[31m,red\n",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        (tmp_path / name).write_text(content, "utf-8")
    app = typer.Typer()
    app.command()(estimate)
    return lambda line: CliRunner().invoke(app, line, catch_exceptions=False)


def test_corrections_give_the_exact_level_and_the_mix(run):
    result = json.loads(run("pairs.csv --corrected fixed --format json").stdout)
    assert result["level"] == 10  # Two edits in 20 characters; the two forms of é are one letter.
    assert result["mix"] == {"delete": 0, "insert": 0.5, "keyboard": 0, "swap": 0.5}
    assert result["low"] < 10 < result["high"]


def test_the_last_line_can_be_pasted_into_a_job(run):
    lines = run("pairs.csv --corrected fixed").stdout.splitlines()
    assert lines[0].startswith("Level 10.0")
    assert "Edits: 0% replaced, 0% left out, 50% added, 50% swapped." in lines
    assert "      1  'teh' -> 'the'" in lines
    noise = {"kind": "learned", "profile": "typos.json", "levels": [0, 10]}
    assert yaml.safe_load(lines[-1]) == {"noise": noise}


def test_two_files_give_the_profile_that_two_columns_do(run, tmp_path):
    (tmp_path / "typed.txt").write_text("teh café\nmy cardd\nhello\n")
    (tmp_path / "meant.txt").write_bytes("the café\r\nmy card\r\nhello".encode())
    run("pairs.csv --corrected fixed --save a.json")
    result = run("typed.txt --corrected meant.txt --save 'b: c.json'")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b: c.json").read_bytes()
    assert yaml.safe_load(result.stdout.splitlines()[-1])["noise"]["profile"] == "b: c.json"
    assert "only 2 edits" in result.stderr
    with pytest.raises(InputError, match=r"has 3 texts and chats\.txt has 2"):
        run("typed.txt --corrected chats.txt")


def test_saving_never_replaces_another_file(run, tmp_path):
    with pytest.raises(InputError, match="exists and is no profile"):
        run("pairs.csv --corrected fixed --save pairs.csv")
    assert (tmp_path / "pairs.csv").read_text() == FILES["pairs.csv"]


def test_clean_text_may_have_a_column_of_its_own(run):
    assert "revolut" not in run("chats.txt --clean clean.csv --clean-column body").stdout


def test_without_clean_text_jargon_is_suspected_and_a_note_says_so(run):
    result = run("chats.txt --format json")
    assert [suspect["typed"] for suspect in json.loads(result.stdout)["suspects"]] == [
        "revolut",
        "accuont",
    ]
    assert "--clean" in result.stderr


@pytest.mark.parametrize("clean", ["clean.csv", "clean.txt"])
def test_clean_text_supplies_the_jargon(run, clean):
    result = run(f"chats.csv --column body --clean {clean}")
    assert "'accuont' -> 'account'" in result.stdout
    assert "Plausible range" in result.stdout
    assert "revolut" not in result.stdout
    assert not result.stderr


def test_another_encoding_gives_the_same_result(run, tmp_path):
    (tmp_path / "wide.txt").write_text(FILES["chats.txt"], "utf-16")
    assert run("wide.txt --encoding utf-16").stdout == run("chats.txt").stdout


def test_control_characters_are_shown_escaped(run):
    assert r"'\x1b[31m' -> ''" in run("escape.csv --corrected fixed").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.txt", "absent.txt: no such file"),
        ("chats.csv", "no column 'text'"),
        ("pairs.csv --corrected right", "no column 'right'"),
        ("empty.txt", "empty.txt: there is no text"),
        ("chats.txt --clean empty.txt", "empty.txt: there is no text"),
        ("short.txt", "short.txt: no text has a word of 4 or more letters"),
        ("gaps.csv --corrected fixed", "gaps.csv: text 2"),
        ("chats.txt --clean chats.txt", "its typos would count as known"),
        ("pairs.csv --corrected fixed --clean clean.txt", "Drop --clean"),
    ],
)
def test_bad_input_is_explained(run, line, message):
    with pytest.raises(InputError, match=message):
        run(line)
