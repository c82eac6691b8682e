"""A few labels: the file that asks for them, and what they are used for."""

import csv
from pathlib import Path
from unicodedata import normalize

import openpyxl
import pytest

import raybench
from raybench import InputError
from raybench._analysis.reviews import read_reviews
from tests.planted import KEYS, TRUTH, cli, label, open_shop, read_review

#: Texts that a spreadsheet takes for a formula, a number or a date.
AWKWARD = ["=1+1 refundx ", "-5 cancelx now", 'a " refundx ",\nplease', "é invoicex 1/2"]


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    open_shop()


def live(texts):
    return [next((word for word in text.split() if word in KEYS), "other") for text in texts]


def audit(model=live, data="messages.txt", **options):
    return raybench.audit(model, data, **{"kind": "keyboard", "levels": [0, 5]} | options)


def expected_drop(found):
    return next((row for row in found.summary if row["figure"] == "expected_drop"), None)


def true_drop(model=live):
    rows = audit(model, "test.csv").rows
    clean, noisy = (row["value"] for row in rows if row["metric"] == "accuracy")
    return clean - noisy


def test_the_real_differences_come_first_and_no_column_tells_the_set_up():
    audit(defenses=["defenses.py:helps"], to_review="review.csv")
    rows = read_review("review.csv")
    assert len({row["text"] for row in rows}) == len(rows) == 200
    assert ["x " in row["text"] for row in rows] == [True] * 60 + [False] * 140
    assert {row["label"] for row in rows} == {""}
    assert all(row["answer 1"] < row["answer 2"] for row in rows)
    assert {row["answer 1"] == "other" for row in rows} == {True, False}


@pytest.mark.parametrize("rows", [slice(None), slice(50), slice(1, None, 2)], ids=str)
def test_a_file_may_be_partly_filled(rows):
    audit(to_review="review.csv")
    assert expected_drop(audit(reviewed="review.csv")) is None
    label("review.csv", rows=rows)
    found = audit(reviewed="review.csv")
    drop = expected_drop(found)
    assert drop["low"] <= true_drop() <= drop["high"] < drop["low"] + 0.12
    assert [row["value"] for row in found.rows if row["metric"] == "expected_drop"] == [
        0,
        drop["value"],
    ]


def test_labels_serve_after_a_retraining_and_are_never_asked_for_again():
    def retrained(texts):
        return [next((key for key in KEYS if key[:4] in text), "other") for text in texts]

    audit(to_review="first.csv")
    label("first.csv")
    drop = expected_drop(audit(retrained, reviewed="first.csv", to_review="second.csv"))
    assert drop["low"] <= true_drop(retrained) <= drop["high"]
    first, second = read_review("first.csv"), read_review("second.csv")
    assert [row["label"] for row in second[:200]] == [row["label"] for row in first]
    assert not {row["text"] for row in first} & {row["text"] for row in second[200:]}


def test_the_file_survives_a_spreadsheet():
    audit(data=[*AWKWARD, *TRUTH], defenses=["defenses.py:helps"], to_review="review.csv")
    rows = read_review("review.csv")
    assert not any(row["text"].startswith(("=", "-")) for row in rows)
    cells = [list(rows[0])[:3]]
    for row in rows:
        right = next(key for key in KEYS if key in row["text"])
        text = row["text"] if row["text"] in TRUTH else "#NAME? é"
        cells.append([row["id"], text, f" {right.upper()}"])
    cells[1:] = sorted(cells[1:], key=lambda row: row[2])
    with Path("saved.csv").open("w", newline="", encoding="cp1252") as file:
        csv.writer(file, delimiter=";").writerows(cells)
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(row)
    book.save("saved.xlsx")
    assert read_reviews(Path("saved.csv")) == read_reviews(Path("saved.xlsx"))
    found = audit(data=[*AWKWARD, *TRUTH], defenses=["defenses.py:helps"], reviewed="saved.csv")
    assert "mends 64 answers of live and breaks 0" in repr(found)


def test_accents_are_matched_in_either_form_and_never_guessed():
    for form in "NFC", "NFD":
        Path(f"{form}.csv").write_text(normalize(form, "text,label\ncafé fermé,a\n"), "utf-8")
    assert read_reviews(Path("NFC.csv")) == read_reviews(Path("NFD.csv"))
    Path("local.csv").write_text("id,text,label\nm0123456789ab,да,возврат\n", "cp1251")
    with pytest.raises(InputError, match="not UTF-8"):
        read_reviews(Path("local.csv"))


def test_a_review_with_labels_is_never_overwritten():
    for _ in range(2):
        audit(to_review="review.csv")
    label("review.csv", rows=slice(1))
    for name in "review.csv", "test.csv":
        with pytest.raises(InputError, match="never overwritten"):
            audit(to_review=name)


def test_bad_labels_are_named(capsys):
    text = next(iter(TRUTH))
    Path("r.csv").write_text(f"text,label\n{text},refund\n{text},cancel\n")
    with pytest.raises(InputError, match="has two labels"):
        audit(reviewed="r.csv")
    for row, warning in (f"{text},refnud", "ever gave: 'refnud'"), ("hi,refund", "None of the"):
        Path("r.csv").write_text(f"text,label\n{row}\n")
        audit(reviewed="r.csv")
        assert warning in " ".join(capsys.readouterr().err.split())
    with pytest.raises(InputError, match="nothing to review"):
        audit(data="test.csv", reviewed="r.csv")


def test_the_verdict_gives_the_command_that_writes_the_review():
    said = cli("audit bot.py:intent messages.txt --levels 0,5 --defense defenses.py:helps").stdout
    assert "Wrote 200 messages" in cli(said.rpartition("  raybench ")[2]).stdout
    assert all("x " in row["text"] for row in read_review("review.csv")[:60])
